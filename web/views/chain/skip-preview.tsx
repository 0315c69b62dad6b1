import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { SkipPreview as Preview } from '../../../src/operations/steering.js';
import { useAction } from '../../api/action.js';
import { call } from '../../api/client.js';
import { useQuery } from '../../api/query.js';
import { Loaded, Problem } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import './skip-preview.css';

const AT_FIRST = 8;

const ENDINGS: Partial<Record<Preview['status'], string>> = {
  completed: 'The chain then ends, without this step’s result.',
  failed: 'The chain is then failed, until its other failed steps are retried or skipped.',
};

interface ListProps<One> {
  title: string;
  steps: One[];
  children(step: One): ComponentChildren;
}

/** Steps with actions come first, since they reach the outside world. */
function Steps<One extends { step_id: string; actions: string[] }>({ title, steps, children }: ListProps<One>) {
  const [shown, setShown] = useState(AT_FIRST);
  if (steps.length === 0) return null;
  const sorted = steps.toSorted((a, b) => b.actions.length - a.actions.length);
  const hidden = sorted.slice(shown);
  const withActions = hidden.filter(({ actions }) => actions.length > 0).length;
  return (
    <div>
      <strong>{title}</strong>
      <ul aria-label={title}>
        {sorted.slice(0, shown).map((step) => (
          <li key={step.step_id}>
            <code>{spelt(step.step_id)}</code> {children(step)}
          </li>
        ))}
      </ul>
      {hidden.length > 0 && (
        <button type="button" onClick={() => setShown(shown * 10)}>
          {hidden.length.toLocaleString('en')} more{withActions > 0 && `, ${withActions} with actions`}…
        </button>
      )}
    </div>
  );
}

function Consequences({ preview: { status, continuing, skipped, failed } }: { preview: Preview }): VNode {
  const why = ({ reason, actions }: Preview['skipped'][number]) => (
    <span class="muted">
      {spelt(`(${reason}${actions.length > 0 ? `; ${actions.join(', ')} will not happen` : ''})`)}
    </span>
  );
  return (
    <>
      <Steps title="These go on without its result" steps={continuing}>
        {({ actions, gated, when }) => (
          <>
            {actions.map((action) => (
              <strong key={action}>
                does {spelt(action)}, {gated.includes(action) ? 'once it is approved' : 'with no approval'}{' '}
              </strong>
            ))}
            {when !== undefined && <span class="muted">if {spelt(when)}</span>}
          </>
        )}
      </Steps>
      <Steps title="These are skipped too" steps={skipped}>
        {why}
      </Steps>
      <Steps title="These fail" steps={failed}>
        {why}
      </Steps>
      {continuing.length + skipped.length + failed.length === 0 && <p>No other step depends on it.</p>}
      {ENDINGS[status] && <p>{ENDINGS[status]}</p>}
    </>
  );
}

/** What the rules say will follow from a skip, above the button that does it. */
export function SkipPreview({
  chain_id,
  step_id,
  onClose,
}: {
  chain_id: string;
  step_id: string;
  onClose(): void;
}): VNode {
  const preview = useQuery(
    'previewSkip',
    { chain_id, step_id },
    { on: (event) => 'chain_id' in event && event.chain_id === chain_id },
  );
  const skip = useAction(() => call('skipStep', { chain_id, step_id, maxMemoBytes: 0 }).then(onClose));
  return (
    <section class="note wait stack skip-preview" aria-label="What a skip does">
      <Loaded query={preview}>
        {(data) => (
          <>
            <Consequences preview={data} />
            <div class="row">
              {/* Other consequences get a new button, so that it refuses a click that was meant for the earlier ones. */}
              <button
                key={JSON.stringify(data)}
                type="button"
                class="primary"
                disabled={skip.isBusy}
                onClick={() => skip.run()}
              >
                Skip for good
              </button>
              <button type="button" onClick={onClose}>
                Keep the step
              </button>
            </div>
          </>
        )}
      </Loaded>
      <Problem error={skip.error} />
    </section>
  );
}
