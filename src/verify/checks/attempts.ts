/** Attributable: the doc says of an attempt what its agent signed, no more and no less. */

import { isDeepStrictEqual } from 'node:util';
import { shortDid } from '../../identity/did.js';
import { type Hash, safeParse } from '../../protocol/codec.js';
import { type Intent, intentSchema, type Usage } from '../../protocol/intents.js';
import { keptKeyOf, keyOf, type Outcome, parseKey, type RecordOf } from '../records.js';
import type { Chain, Check, Turn } from '../turn.js';
import type { Works } from '../works.js';
import { retriedByApproval } from './retries.js';

function resultIn(intent: Intent): Partial<RecordOf<'results'>> {
  if (intent.type === 'review') return { memo: intent.feedback, artifacts: [], decision: intent.decision };
  if (intent.type === 'signal') return { memo: '', artifacts: [], output: intent.data };
  if (intent.type !== 'submit') return {};
  const { memo, artifacts, findings, output, steps } = intent;
  return { memo, artifacts, findings, output, steps };
}

const SIGNED_FIELDS = ['act', 'memo', 'artifacts', 'decision', 'findings', 'output', 'steps'] as const;

export function isCopyOf(result: RecordOf<'results'> | undefined, act: Hash, intent: Intent, usage: Usage): boolean {
  if (!result || result.cost !== usage.cost || result.tokens !== usage.tokens) return false;
  const signed = { ...resultIn(intent), act };
  return SIGNED_FIELDS.every((field) => isDeepStrictEqual(result[field], signed[field]));
}

function checkResults({ doc }: Chain, turn: Turn): void {
  const deliveries = turn.all('submit', 'review');
  for (const deed of deliveries) {
    if (isCopyOf(doc.results.get(keyOf(deed.intent)), deed.id, deed.intent, deed.intent)) continue;
    turn.report('Attributable', `the doc does not hold the result that ${shortDid(deed.by)} signed`, deed.intent.step);
  }
  const delivered = new Set(deliveries.map(({ intent }) => keyOf(intent)));
  // These are compared with their acts where their decisions are checked.
  for (const { step, type } of turn.decisions) {
    const hasResult = type === 'keep' ? step.form !== 'sleep' : type === 'finish' && step.form === 'signal';
    if (hasResult) delivered.add(keptKeyOf(step));
  }
  for (const [key, { before }] of doc.results.changes) {
    if (!before && !delivered.has(key))
      turn.report('Attributable', 'it has a result that nobody signed', parseKey(key)?.step);
  }
}

/** The outcome that each failure and each verdict against the work dictates for its own attempt. */
function dictatedOutcomes(turn: Turn): Map<string, Outcome> {
  const outcomes = new Map<string, Outcome>();
  for (const { intent } of turn.all('submit', 'review')) {
    if (intent.type === 'submit' && intent.status !== 'completed') outcomes.set(keyOf(intent), intent.status);
    if (intent.type === 'review' && intent.decision !== 'approve') outcomes.set(keyOf(intent), 'accepted');
  }
  return outcomes;
}

/** A release does nothing to an attempt that is lost, and the loss may be over again by the end of the commit. */
function checkEffects(chain: Chain, turn: Turn): void {
  const { doc } = chain;
  const retried = new Set([...turn.all('retry').map(({ intent }) => intent.step), ...retriedByApproval(chain, turn)]);
  const crashed = new Set(
    turn
      .all('release')
      .flatMap(({ intent }) => (intent.cause === 'restarted' || intent.cause === 'lost' ? keyOf(intent) : [])),
  );
  for (const { by, intent } of turn.all('start', 'release')) {
    const key = keyOf(intent);
    const { status, grant, losses } = doc.step(intent.step);
    const outcome = doc.attempts.get(key)?.outcome;
    // Not every loss is counted, and one that is over again leaves the step executing.
    const wasLost =
      outcome === 'lost' ||
      (crashed.has(key) && !(status === 'claimed' && grant === intent.grant)) ||
      doc.attempts.before(key)?.outcome === 'lost' ||
      losses !== doc.stepBefore(intent.step).losses ||
      retried.has(intent.step);
    const isIgnored =
      intent.type === 'start'
        ? status === 'claimed' && grant === intent.grant
        : !wasLost && outcome !== 'released' && outcome !== 'handed_back';
    if (isIgnored)
      turn.report('Attributable', `a ${intent.type} by ${shortDid(by)} was left without its effect`, intent.step);
  }
}

function lateResultsOf({ doc }: Chain, turn: Turn): string[] {
  return turn.refused.flatMap(({ by, intent: unread }) => {
    const intent = safeParse(intentSchema, unread).data;
    if (intent?.type !== 'submit' && intent?.type !== 'review') return [];
    return doc.attempts.get(keyOf(intent))?.agent === by ? keyOf(intent) : [];
  });
}

export function attempts(chain: Chain, works: Works): Check {
  const { doc } = chain;
  const started = new Set<string>();
  return (turn) => {
    checkResults(chain, turn);
    checkEffects(chain, turn);
    for (const { intent } of turn.all('start', 'ask', 'question')) started.add(keyOf(intent));
    const causes = new Map(turn.all('release').map(({ intent }) => [keyOf(intent), intent.cause]));
    const late = new Set(lateResultsOf(chain, turn));
    const dictated = dictatedOutcomes(turn);

    const isBacked = (key: string, outcome: Outcome | undefined): boolean => {
      const work = works.under(key);
      if (dictated.has(key)) return outcome === dictated.get(key);
      if (work?.fate) return outcome === work.fate;
      if (work && works.standing(work.step) !== work) return outcome === 'withdrawn';
      if (work) return outcome === (doc.step(work.step.id).status === 'completed' ? 'accepted' : 'submitted');
      if (outcome === 'released') return causes.has(key);
      if (outcome === 'handed_back') return causes.get(key) === 'unwanted' && !started.has(key);
      if (outcome === 'superseded') return late.has(key);
      return outcome === 'running' || outcome === 'lost' || outcome === 'timed_out' || outcome === 'withdrawn';
    };
    const moved = [...doc.attempts.changes].filter(([, { before, after }]) => before?.outcome !== after.outcome);
    const answered = turn.all('submit', 'review').map(({ intent }) => keyOf(intent));
    for (const key of new Set([...moved.map(([key]) => key), ...answered])) {
      const attempt = doc.attempts.get(key);
      const named = parseKey(key);
      if (!attempt || !named || isBacked(key, attempt.outcome)) continue;
      turn.report(
        'Attributable',
        `grant ${named.grant} is shown as ${attempt.outcome}, which the signed acts do not bear out`,
        named.step,
      );
    }
  };
}
