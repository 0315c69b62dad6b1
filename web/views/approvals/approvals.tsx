import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { Approval } from '../../../src/operations/shapes.js';
import type { Query } from '../../api/query.js';
import { useDirectory } from '../../ui/agent.js';
import { Empty, Loaded, Page } from '../../ui/page.js';
import { Request } from './request.js';

const REQUESTS_AT_ONCE = 25;

export function Approvals({ approvals }: { approvals: Query<Approval[]> }): VNode {
  const { self } = useDirectory();
  const [outcome, setOutcome] = useState('');
  const [shown, setShown] = useState(REQUESTS_AT_ONCE);
  const isOthers = ({ approvers }: Approval): number => Number(!self || !approvers.includes(self.did));
  const inOrder = (all: Approval[]): Approval[] =>
    all.toSorted((a, b) => isOthers(a) - isOthers(b) || a.asked_at - b.asked_at);

  return (
    <Page title="Approvals">
      <p role="status" class={outcome && 'note good'} hidden={!outcome}>
        {outcome}
      </p>
      <Loaded query={approvals}>
        {(all) => (
          <>
            {all.length === 0 && (
              <Empty title="Nothing is waiting for approval">
                <p>A step with a gated action, such as publish, stops here before it runs.</p>
                <p>
                  See the <Link href="/chains">chains</Link> and <Link href="/missions">missions</Link> meanwhile.
                </p>
              </Empty>
            )}
            {inOrder(all)
              .slice(0, shown)
              .map((approval) => (
                <Request key={approval.id} approval={approval} onAnswered={setOutcome} />
              ))}
            {all.length > shown && (
              <button type="button" onClick={() => setShown(shown + REQUESTS_AT_ONCE)}>
                Show more ({all.length - shown} left)
              </button>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
