import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Link } from 'wouter-preact';
import type { InboxEntry } from '../../../src/operations/inbox.js';
import { onEvent } from '../../api/live.js';
import { useQuery } from '../../api/query.js';
import { useParam } from '../../state/address.js';
import { type SteadyRow, useSteadyList } from '../../state/steady-list.js';
import { Outcome } from '../../ui/actions.js';
import { Empty, Loaded, Page } from '../../ui/page.js';
import { changesInbox } from './freshness.js';
import { QuestionCard } from './question.js';
import { Request } from './request.js';
import { StepCard } from './step.js';

const ENTRIES_AT_ONCE = 25;
/** No event tells of a worker that has started or stopped. */
const REFRESH_MS = 10_000;
const OUTCOMES = {
  approved: 'Approved.',
  denied: 'Denied.',
  answered: 'Answered.',
  withdrawn: 'Withdrawn. It no longer waits.',
};

/** What became of the requests and questions among these rows, by key, as far as events have told. */
function useOutcomes(rows: SteadyRow<InboxEntry>[]): Record<string, string> {
  const [outcomes, setOutcomes] = useState<Record<string, string>>({});
  const latest = useRef(rows);
  latest.current = rows;
  useEffect(
    () =>
      onEvent((event) => {
        if ((event.type !== 'approval' && event.type !== 'question') || event.status === 'open') return;
        // A request that is withdrawn and made again keeps its ID.
        const row = latest.current.findLast(({ item }) => 'id' in item && item.id === event.id);
        const outcome = OUTCOMES[event.status];
        if (row) setOutcomes((known) => ({ [row.key]: outcome, ...known }));
      }),
    [],
  );
  return outcomes;
}

function Entry({ entry, onAnswered }: { entry: InboxEntry; onAnswered(): void }): VNode {
  if (entry.kind === 'approval') return <Request approval={entry} onAnswered={onAnswered} />;
  if (entry.kind === 'question') return <QuestionCard question={entry} onAnswered={onAnswered} />;
  return <StepCard step={entry} />;
}

export function Inbox(): VNode {
  const [shown, setShown] = useParam('shown');
  const limit = Math.max(ENTRIES_AT_ONCE, Number.parseInt(shown, 10) || 0);
  const inbox = useQuery('getInbox', { limit }, { on: changesInbox, everyMs: REFRESH_MS });
  const { rows, clear } = useSteadyList(inbox.data?.entries, inbox.data?.more);
  const outcomes = useOutcomes(rows);
  const left = inbox.data?.more.length ?? 0;
  const actions = (
    <>
      <button type="button" disabled={!rows.some(({ isGone }) => isGone)} onClick={clear}>
        Clear finished
      </button>
      <Link class="button" href="/approvals">
        History
      </Link>
    </>
  );

  return (
    <Page title="Inbox" actions={actions}>
      {rows.map(({ key, item, isGone }) => (
        <Outcome.Provider key={key} value={isGone ? (outcomes[key] ?? 'It no longer waits for you.') : undefined}>
          <Entry entry={item} onAnswered={inbox.refresh} />
        </Outcome.Provider>
      ))}
      <Loaded query={inbox}>
        {() =>
          rows.length === 0 && (
            <Empty title="Nothing is waiting for you">
              <p>Requests for approval, questions, escalated steps and reviews that no worker can take appear here.</p>
              <p>
                See the <Link href="/chains">chains</Link> and <Link href="/missions">missions</Link> meanwhile.
              </p>
            </Empty>
          )
        }
      </Loaded>
      {left > 0 && (
        <button type="button" onClick={() => setShown(String(limit + ENTRIES_AT_ONCE), { replace: true })}>
          Show more ({left.toLocaleString('en')} left)
        </button>
      )}
    </Page>
  );
}
