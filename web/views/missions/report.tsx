import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { useQuery } from '../../api/query.js';
import { ordinalIn, setParams, useParam } from '../../state/address.js';
import { Loaded } from '../../ui/page.js';
import { Prose } from '../../ui/prose.js';
import { Markdown } from './markdown.js';
import { WithPassages } from './passage.js';
import { useReport } from './use-report.js';
import './report.css';

const LATEST = 'latest';
/** A mission can have thousands of cycles, so the list holds only those near the chosen one, and the first. */
const CYCLES_EACH_WAY = 50;

const show = (report: string | undefined): void => setParams({ report, citation: undefined });

function CyclePicker({ id, cycle }: { id: string; cycle?: number }): VNode {
  const { data } = useQuery('getMission', { id }, { on: (event) => event.type === 'mission' && event.id === id });
  const numbers = data?.cycles.map((one) => one.cycle) ?? [];
  const middle = cycle ?? numbers.at(-1) ?? 0;
  const near = numbers.filter((number) => number === 1 || Math.abs(number - middle) <= CYCLES_EACH_WAY);
  return (
    <select
      aria-label="Report as of"
      value={cycle ?? LATEST}
      onChange={({ currentTarget }) => show(currentTarget.value)}
    >
      <option value={LATEST}>As it stands</option>
      {near.toReversed().map((number) => (
        <option key={number} value={number}>
          As of cycle {number}
        </option>
      ))}
    </select>
  );
}

function FetchedReport({ id, cycle }: { id: string; cycle?: number }): VNode {
  const report = useReport(id, cycle);
  return (
    <Loaded query={report}>
      {({ markdown, bibtex, data }) => (
        <WithPassages data={data} param="citation">
          <Markdown text={markdown} />
          {bibtex.trim() !== '' && (
            <details>
              <summary>References as BibTeX</summary>
              <Prose text={bibtex} />
            </details>
          )}
        </WithPassages>
      )}
    </Loaded>
  );
}

/** A report draws on every cycle that made a card, so it is asked for only while it is open. */
export function Report({ id }: { id: string }): VNode {
  const [shown] = useParam('report');
  const isOpen = shown !== '';
  const cycle = ordinalIn(shown);
  const section = useRef<HTMLElement>(null);
  // It is the last thing on the page, where someone who follows a link to it would not see it.
  useEffect(() => {
    if (isOpen) section.current?.scrollIntoView();
  }, [isOpen]);
  return (
    <section ref={section} class={isOpen ? 'card report-open' : 'card'} aria-label="Report">
      <div class="page-head">
        <h2>Report</h2>
        <div class="row">
          {isOpen && <CyclePicker id={id} cycle={cycle} />}
          <button type="button" aria-expanded={isOpen} onClick={() => show(isOpen ? undefined : LATEST)}>
            {isOpen ? 'Hide the report' : 'Read the report'}
          </button>
        </div>
      </div>
      {isOpen && <FetchedReport id={id} cycle={cycle} />}
    </section>
  );
}
