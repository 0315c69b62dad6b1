import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Finished } from '../../../src/views/final-steps.js';
import { Empty } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { Result } from '../../ui/result.js';

const AT_ONCE = 20;

/** What a chain has come to: the results on which none of its other work builds. */
export function ChainResult({ finals, onOpen }: { finals: Finished[]; onOpen(stepId: string): void }): VNode {
  const [shown, setShown] = useState(AT_ONCE);
  if (finals.length === 0) return <Empty title="No step has delivered a result" />;
  return (
    <section class="stack" aria-label="Result">
      {finals.slice(0, shown).map(({ step_id, result }) => (
        <article key={step_id} class="card">
          <header class="page-head">
            <h2>
              From <code>{spelt(step_id)}</code>
            </h2>
            <button type="button" class="chip" onClick={() => onOpen(step_id)}>
              Open the step
            </button>
          </header>
          <Result result={result} name={step_id} />
        </article>
      ))}
      {finals.length > shown && (
        <button type="button" onClick={() => setShown(shown + AT_ONCE)}>
          Show more ({(finals.length - shown).toLocaleString('en')} results left)
        </button>
      )}
    </section>
  );
}
