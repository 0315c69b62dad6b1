/** What has happened to a step: its attempts, each with its work and the verdicts on it. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Step } from '../../../src/operations/shapes.js';
import type { Attempt } from '../../../src/operations/steering.js';
import { type Query, useQuery } from '../../api/query.js';
import { Agent } from '../../ui/agent.js';
import { Loaded } from '../../ui/page.js';
import { Prose, spelt } from '../../ui/prose.js';
import { Result } from '../../ui/result.js';
import { Status } from '../../ui/status.js';
import { duration, Time } from '../../ui/time.js';

const AT_ONCE = 10;
const NOTABLE_MS = 1_000;
const maxMemoBytes = 16 * 1024;
const VERDICTS = new Map([
  ['approve', 'approved'],
  ['reject', 'rejected_the_work'],
  ['request_revision', 'asked_for_a_revision'],
]);

/** A later release's decision is shown as it is. */
const statusOf = (decision: string): string => VERDICTS.get(decision) ?? decision;

type Delivered = NonNullable<Attempt['result']>;

const wasSentBack = ({ outcome }: Attempt): boolean => outcome === 'rejected' || outcome === 'revision_requested';

/** A verdict moves its review, which is not always a move of the step that it is about. */
function useAttempts(chain_id: string, step_id: string, reviews: readonly string[] = []): Query<Attempt[]> {
  return useQuery(
    'listAttempts',
    { chain_id, step_id, maxMemoBytes },
    {
      on: (event) =>
        'chain_id' in event &&
        event.chain_id === chain_id &&
        (event.type === 'chain' || (event.type === 'step' && [step_id, ...reviews].includes(event.step_id))),
    },
  );
}

function Feedback({ result }: { result: Delivered }): VNode | null {
  if (result.omitted_memo) return <Result result={{ ...result, decision: undefined }} />;
  return result.memo === '' ? null : <Prose text={result.memo} />;
}

function Entry({ attempt, number, isOpen }: { attempt: Attempt; number: number; isOpen: boolean }): VNode {
  const { agent, outcome, started_at, ended_at, detail, result, verdicts } = attempt;
  const tookMs = (ended_at ?? started_at) - started_at;
  // The work that stands is shown as the step's result, and a failure's memo is its detail.
  const didNotStand = result && !result.decision && !['accepted', 'submitted', 'failed'].includes(outcome);
  const isExplained = verdicts.some(({ decision }) => decision !== 'approve');
  return (
    <li class="attempt">
      <div class="row">
        <strong>Attempt {number}</strong>
        {/* A review's attempt is `accepted` once its verdict counts, whichever verdict that is. */}
        <Status status={result?.decision && outcome === 'accepted' ? statusOf(result.decision) : outcome} />{' '}
        <Agent did={agent} />
        <span class="muted">
          <Time at={started_at} />
          {tookMs >= NOTABLE_MS && `, for ${duration(tookMs)}`}
        </span>
      </div>
      {didNotStand && (
        <details open={isOpen}>
          <summary>{wasSentBack(attempt) ? 'The work that was sent back' : 'What it delivered'}</summary>
          <Result result={result} name={`attempt-${number}`} />
        </details>
      )}
      {result?.decision && <Feedback result={result} />}
      {verdicts.length > 0 && (
        <ul class="entries" aria-label="Verdicts">
          {verdicts.map((verdict, at) => (
            <li key={at}>
              <div class="row">
                <Status status={statusOf(verdict.decision)} /> <Agent did={verdict.agent} />
                <span class="muted">
                  in <code>{spelt(verdict.step_id)}</code>
                </span>
              </div>
              <Feedback result={verdict.result} />
            </li>
          ))}
        </ul>
      )}
      {detail && !isExplained && <Prose text={detail} />}
    </li>
  );
}

function Entries({ label, attempts }: { label: string; attempts: [at: number, Attempt][] }): VNode {
  const [shown, setShown] = useState(AT_ONCE);
  const latestSentBack = attempts.findLast(([, attempt]) => wasSentBack(attempt))?.[0];
  return (
    <>
      {attempts.length > shown && (
        <button type="button" onClick={() => setShown(shown * 10)}>
          Show earlier ({attempts.length - shown} left)
        </button>
      )}
      <ol class="entries" aria-label={label}>
        {attempts.slice(-shown).map(([at, attempt]) => (
          <Entry key={at} attempt={attempt} number={at + 1} isOpen={at === latestSentBack} />
        ))}
      </ol>
    </>
  );
}

export function Attempts({ chain_id, step, reviews }: { chain_id: string; step: Step; reviews: Step[] }): VNode {
  const attempts = useAttempts(
    chain_id,
    step.step_id,
    reviews.map(({ step_id }) => step_id),
  );
  return (
    <>
      <h3>Attempts</h3>
      <Loaded query={attempts}>
        {(all) => (
          <>
            {/* Work from a branch that lost a fork is in the history, and was no attempt on this one. */}
            {step.history.slice(0, Math.max(0, step.history.length - all.length)).map(
              ({ agent, outcome, started_at, detail = '' }) =>
                outcome === 'superseded' && (
                  <p key={`${agent} ${started_at}`}>
                    <Status status={outcome} /> <Agent did={agent} /> {spelt(detail)}
                  </p>
                ),
            )}
            <Entries label="Attempts" attempts={[...all.entries()]} />
          </>
        )}
      </Loaded>
    </>
  );
}

/** For a reviewer: what was sent back before, and why. */
export function EarlierDrafts({ chain_id, step_id }: { chain_id: string; step_id: string }): VNode | null {
  const { data = [] } = useAttempts(chain_id, step_id);
  const earlier = [...data.entries()].filter(([, attempt]) => wasSentBack(attempt));
  if (earlier.length === 0) return null;
  return (
    <>
      <h3>
        Earlier drafts of <code>{spelt(step_id)}</code>
      </h3>
      <Entries label="Earlier drafts" attempts={earlier} />
    </>
  );
}
