import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { Question } from '../../../src/operations/questions.js';
import type { Approval } from '../../../src/operations/shapes.js';
import type { Query } from '../../api/query.js';
import { useDirectory } from '../../ui/agent.js';
import { Empty, Loaded, Page } from '../../ui/page.js';
import { QuestionCard } from './question.js';
import { Request } from './request.js';

const REQUESTS_AT_ONCE = 25;

type Asked = Approval | Question;

export function Approvals({ requests }: { requests: Query<Asked[]> }): VNode {
  const { self } = useDirectory();
  // An object, so that the same text twice in a row still counts as a change of state.
  const [outcome, setOutcome] = useState<{ text: string }>();
  const note = useRef<HTMLParagraphElement>(null);
  // The focused button disappears with its request, so the focus has to be moved.
  useEffect(() => {
    if (outcome) note.current?.focus({ preventScroll: true });
  }, [outcome]);
  const [shown, setShown] = useState(REQUESTS_AT_ONCE);
  const onAnswered = (text: string): void => setOutcome({ text });
  const isOthers = ({ approvers }: Asked): number => Number(!self || !approvers.includes(self.did));
  const inOrder = (all: Asked[]): Asked[] =>
    all.toSorted((a, b) => isOthers(a) - isOthers(b) || a.asked_at - b.asked_at);

  return (
    <Page title="Approvals">
      <p ref={note} tabIndex={-1} role="status" class={outcome && 'note good'} hidden={!outcome}>
        {outcome?.text}
      </p>
      <Loaded query={requests}>
        {(all) => (
          <>
            {all.length === 0 && (
              <Empty title="Nothing is waiting for approval">
                <p>
                  A step with a gated action, such as publish, stops here before it runs. So does one with a question
                  for you.
                </p>
                <p>
                  See the <Link href="/chains">chains</Link> and <Link href="/missions">missions</Link> meanwhile.
                </p>
              </Empty>
            )}
            {inOrder(all)
              .slice(0, shown)
              .map((one) =>
                'action' in one ? (
                  <Request key={one.id} approval={one} onAnswered={onAnswered} />
                ) : (
                  <QuestionCard key={one.id} question={one} onAnswered={onAnswered} />
                ),
              )}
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
