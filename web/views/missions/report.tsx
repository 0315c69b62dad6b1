import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useQuery } from '../../api/query.js';
import { Loaded } from '../../ui/page.js';
import { Prose } from '../../ui/prose.js';
import { Markdown } from './markdown.js';

function FetchedReport({ id }: { id: string }): VNode {
  const report = useQuery('getMissionReport', { id }, { on: (event) => event.type === 'mission' && event.id === id });
  return (
    <Loaded query={report}>
      {({ markdown, bibtex }) => (
        <>
          <Markdown text={markdown} />
          {bibtex.trim() !== '' && (
            <details>
              <summary>References as BibTeX</summary>
              <Prose text={bibtex} />
            </details>
          )}
        </>
      )}
    </Loaded>
  );
}

/** A report draws on every cycle that made a card, so it is asked for only while it is open. */
export function Report({ id }: { id: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <section class="card" aria-label="Report">
      <div class="page-head">
        <h2>Report</h2>
        <button type="button" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          {isOpen ? 'Hide the report' : 'Read the report'}
        </button>
      </div>
      {isOpen && <FetchedReport id={id} />}
    </section>
  );
}
