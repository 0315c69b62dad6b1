import type { VNode } from 'preact';
import { Link } from 'wouter-preact';
import type { DecidedApproval } from '../../../src/operations/inbox.js';
import { useQuery } from '../../api/query.js';
import { setParams, useParam, withParams } from '../../state/address.js';
import { Agent } from '../../ui/agent.js';
import { Empty, Loaded, Page } from '../../ui/page.js';
import { spelt } from '../../ui/prose.js';
import { Time } from '../../ui/time.js';
import { Origin } from './parts.js';
import './history.css';

const PAGE_SIZE = 25;
const STATUSES = ['approved', 'denied'] as const;

function Decision({ decided }: { decided: DecidedApproval }): VNode {
  const { status, action, step_id, decided_by, decided_at, reason } = decided;
  return (
    <li>
      <p>
        <span class={`badge ${status === 'approved' ? 'good' : 'bad'}`}>{status}</span> <strong>{spelt(action)}</strong>{' '}
        {step_id !== undefined && <code>{spelt(step_id)}</code>}
      </p>
      <p class="muted">
        By <Agent did={decided_by} /> {decided_at !== undefined && <Time at={decided_at} />}, for{' '}
        <Origin of={decided} />
      </p>
      {reason && <p>Reason: {spelt(reason)}</p>}
    </li>
  );
}

export function ApprovalHistory(): VNode {
  const [text] = useParam('q');
  const [chosen] = useParam('status');
  const [after] = useParam('after');
  const status = STATUSES.find((one) => one === chosen);
  const history = useQuery(
    'listApprovalHistory',
    // One more than is shown tells whether there is a next page.
    { text: text.trim() || undefined, status, after: after || undefined, order: 'newest', limit: PAGE_SIZE + 1 },
    { on: ({ type }) => type === 'approval' || type === 'room' },
  );
  const last = history.data?.[PAGE_SIZE] && history.data[PAGE_SIZE - 1];
  const pageAfter = (id?: string): string => withParams('/approvals', { q: text, status, after: id });
  const back = (
    <Link class="button" href="/">
      Inbox
    </Link>
  );

  return (
    <Page title="History of approvals" actions={back}>
      <search class="row decision-filters">
        <input
          type="search"
          aria-label="Search the history"
          placeholder="Action, goal, reason or approver"
          value={text}
          onInput={({ currentTarget }) => setParams({ q: currentTarget.value, after: undefined }, { replace: true })}
        />
        <select
          aria-label="Verdict"
          value={status ?? ''}
          onChange={({ currentTarget }) => setParams({ status: currentTarget.value, after: undefined })}
        >
          <option value="">Any verdict</option>
          {STATUSES.map((one) => (
            <option key={one}>{one}</option>
          ))}
        </select>
      </search>
      <Loaded query={history}>
        {(page) =>
          page.length === 0 ? (
            <Empty title={text || status || after ? 'Nothing matches' : 'Nothing has been approved or denied'} />
          ) : (
            <ol class="card decisions" aria-label="Verdicts, newest first">
              {page.slice(0, PAGE_SIZE).map((one) => (
                <Decision key={one.id} decided={one} />
              ))}
            </ol>
          )
        }
      </Loaded>
      <div class="row">
        {after && (
          <Link class="button" href={pageAfter()}>
            Newest
          </Link>
        )}
        {last && (
          <Link class="button" href={pageAfter(last.id)}>
            Older
          </Link>
        )}
      </div>
    </Page>
  );
}
