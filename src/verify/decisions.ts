/** What a leader decided in one commit, read from the doc and placed among the commit's acts. */
import { shortDid } from '../identity/did.js';
import type { Commit } from '../protocol/commit.js';
import type { ChainDoc } from './doc.js';
import { accountOf } from './flow/account.js';
import type { Decided, Step } from './plan.js';
import { keyOf, ONLY, parseKey } from './records.js';

export interface Decision {
  /** Acts are at 0, 1, 2…, and decisions fall between them. Equal positions keep the order in which they are listed. */
  readonly position: number;
  readonly type: string;
  readonly step?: string;
  readonly detail?: string;
}

export const BEFORE_ACTS = -1;
const BETWEEN = 0.5;
const ENDING_ACTS = ['submit', 'review', 'retry', 'skip'];

class Positions {
  readonly end: number;
  readonly ofAct = new Map<string, number>();
  /** By grant key: the first and the last act that names it. */
  readonly firstUse = new Map<string, number>();
  readonly lastUse = new Map<string, number>();
  /** By step ID: the last act that may have ended it or let it go on. */
  readonly lastResult = new Map<string, number>();
  /** By the name of the signal. */
  readonly firstSignal = new Map<string, number>();
  readonly lastVerdict: number;

  constructor({ acts }: Commit, name: string) {
    this.end = acts.length;
    this.lastVerdict = acts.findLastIndex(({ doc, intent }) => doc === name && intent.type === 'review');
    for (const [at, { id, doc, intent, refused }] of acts.entries()) {
      const { step, grant } = intent;
      this.ofAct.set(id, at);
      if (refused || doc !== name) continue;
      if (intent.type === 'signal' && !this.firstSignal.has(String(intent.name)))
        this.firstSignal.set(String(intent.name), at);
      if (typeof step !== 'string' || typeof grant !== 'number') continue;
      const key = keyOf({ step, grant });
      if (!this.firstUse.has(key)) this.firstUse.set(key, at);
      this.lastUse.set(key, at);
      if (ENDING_ACTS.includes(intent.type)) this.lastResult.set(step, at);
    }
  }
}

function* setbacks(doc: ChainDoc, { lastUse }: Positions): Generator<Decision> {
  const lost = new Set<string | undefined>();
  for (const [key, { before, after }] of doc.attempts.changes) {
    const { outcome, detail } = after;
    const step = parseKey(key)?.step;
    const position = (lastUse.get(key) ?? BEFORE_ACTS) + BETWEEN;
    if (outcome === before?.outcome) continue;
    if (outcome === 'timed_out') yield { position, type: 'timeout', step, detail };
    if (outcome === 'lost' || (outcome === 'superseded' && before?.outcome !== 'lost')) {
      lost.add(step);
      yield { position, type: 'lease_lost', step, detail };
    }
  }
  // A loss that was over again within the commit leaves only its count.
  for (const [step, { before, after }] of doc.steps.changes) {
    if ((after.losses ?? 0) > (before?.losses ?? 0) && !lost.has(step))
      yield { position: BEFORE_ACTS, type: 'lease_lost', step };
  }
}

function* stepEndings(doc: ChainDoc, { ofAct, lastVerdict, end }: Positions): Generator<Decision> {
  for (const [step, { before, after }] of doc.steps.changes) {
    const { status, grant, reason } = after;
    if (status === before?.status) continue;
    if (status === 'completed') {
      const result = doc.results.get(keyOf({ step, grant }));
      yield { position: (ofAct.get(result?.act ?? '') ?? lastVerdict) + BETWEEN, type: 'step_completed', step };
    } else if (status === 'skipped' || status === 'failed' || status === 'rejected') {
      yield { position: end - BETWEEN, type: `step_${status}`, step, detail: reason };
    }
  }
}

/** Apart from its needs. `roundsLeft` is how many rounds the commit adds to its step from this decision on. */
function awaitedBy({ step, type }: Decided, roundsLeft: number): readonly Step[] {
  if (type === 'start') return step.form === 'agent' ? [step] : [];
  if (step.form === 'repeat') return [step.children.at(-1 - roundsLeft) ?? []].flat();
  return type === 'finish' || type === 'stop' ? step.children : [];
}

/** A commit gives their order, and not their places among its acts. Each is put after the acts that it waited for. */
function* planDecisions(doc: ChainDoc, decisions: readonly Decided[], positions: Positions): Generator<Decision> {
  const { lastResult, firstSignal } = positions;
  const groupEnds = new Map<ReadonlySet<Step>, number>();
  const endOf = ({ group }: Step): number => {
    const end =
      groupEnds.get(group) ?? [...group].reduce((at, { id }) => Math.max(at, lastResult.get(id) ?? at), BEFORE_ACTS);
    groupEnds.set(group, end);
    return end;
  };
  const rounds = new Map<Step, number>();
  for (const { step, type } of decisions) if (type === 'round') rounds.set(step, (rounds.get(step) ?? 0) + 1);

  let after = BEFORE_ACTS;
  const placed = new Set<Step>();
  for (const decided of decisions) {
    const { step, type } = decided;
    for (const need of placed.has(step) ? [] : step.needs)
      after = Math.max(after, step.isJudgedWith(need) ? (lastResult.get(need.id) ?? after) : endOf(need));
    placed.add(step);
    const roundsLeft = rounds.get(step) ?? 0;
    if (type === 'round') rounds.set(step, roundsLeft - 1);
    for (const other of awaitedBy(decided, roundsLeft)) after = Math.max(after, endOf(other));
    if (type === 'finish' && step.form === 'signal')
      after = Math.max(after, firstSignal.get(step.spec.wait_for ?? '') ?? after);
    const detail = accountOf(decided, doc.step(step.id).reason);
    yield { position: after + BETWEEN, type: 'decision', step: step.id, detail };
  }
}

/** A step that a decision ended, or whose result was kept, has that decision for its entry. */
function* stepsMoved(doc: ChainDoc, decisions: readonly Decided[], positions: Positions): Generator<Decision> {
  const kept = new Set(decisions.flatMap(({ step, type }) => (type === 'keep' ? step.id : [])));
  const ended = new Set(
    decisions.flatMap(({ step, type }) =>
      type === 'skip' || (step.form !== 'agent' && type === 'finish') ? step.id : [],
    ),
  );
  for (const line of stepEndings(doc, positions)) {
    const step = line.step ?? '';
    if (!ended.has(step) && !(kept.has(step) && line.type === 'step_completed')) yield line;
  }
  yield* planDecisions(doc, decisions, positions);
  yield* grants(doc, positions, kept);
}

function* grants(doc: ChainDoc, { ofAct, firstUse, end }: Positions, kept: ReadonlySet<string>): Generator<Decision> {
  for (const [key, { before, after }] of doc.attempts.changes) {
    const named = parseKey(key);
    if (before || !named || (named.grant === 1 && kept.has(named.step))) continue;
    const claimedAt = after.standing ? undefined : ofAct.get(after.claim);
    const position = claimedAt === undefined ? (firstUse.get(key) ?? end) - BETWEEN : claimedAt + BETWEEN;
    yield { position, type: 'grant', step: named.step, detail: `grant ${named.grant} to ${shortDid(after.agent)}` };
  }
}

export function* decisionsOf(commit: Commit, doc: ChainDoc, decisions: readonly Decided[]): Generator<Decision> {
  const positions = new Positions(commit, doc.name);
  const header = doc.header.changes.get(ONLY);
  if (header && !header.before) yield { position: BEFORE_ACTS, type: 'summon', detail: header.after.goal };
  yield* setbacks(doc, positions);
  yield* stepsMoved(doc, decisions, positions);
  for (const { before, after } of doc.approvals.changes.values()) {
    const isAsked = !before || (before.status === 'withdrawn' && after.status !== 'withdrawn');
    // A handler's request is in the trail already, as its `ask`.
    if (!isAsked || after.occurrence > 0) continue;
    const position = (positions.ofAct.get(after.act ?? '') ?? positions.end) - BETWEEN;
    yield { position, type: 'approval_asked', step: after.step, detail: after.action };
  }
  const { status = 'open', reason } = doc.progress.changes.get(ONLY)?.after ?? {};
  if (status !== 'open' && status !== 'running')
    yield { position: positions.end, type: `chain_${status}`, detail: reason };
}
