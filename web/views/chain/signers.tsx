import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Step } from '../../../src/operations/shapes.js';
import { useQuery } from '../../api/query.js';
import { Agent } from '../../ui/agent.js';
import { Loaded } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';

const MAX_ENTRIES = 200;

interface Props {
  chainId: string;
  step: Step;
}

function Entries({ chainId, step: { step_id } }: Props): VNode {
  const log = useQuery(
    'auditLog',
    { id: chainId },
    { on: (event) => 'step_id' in event && event.chain_id === chainId && event.step_id === step_id },
  );
  return (
    <Loaded query={log}>
      {(all) => {
        const own = all.filter((entry) => entry.step_id === step_id);
        if (own.length === 0) return <p class="muted">Nothing has been signed about this step yet.</p>;
        return (
          <ol class="entries" aria-label="Signers">
            {own.length > MAX_ENTRIES && (
              <li class="muted">
                The latest {MAX_ENTRIES} of {own.length}:
              </li>
            )}
            {own.slice(-MAX_ENTRIES).map(({ seq, type, by, commit, act }) => (
              <li key={`${commit} ${act} ${type}`} class="row" title={`Commit ${commit}`}>
                <code class="muted">#{seq}</code> <strong>{spelt(type)}</strong> <Agent did={by} />
              </li>
            ))}
          </ol>
        );
      }}
    </Loaded>
  );
}

/** The audit log replays the whole chain, so it is asked for only while this is open. */
export function Signers(props: Props): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Signers</summary>
      {isOpen && <Entries {...props} />}
    </details>
  );
}
