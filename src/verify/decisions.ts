/** What a leader decided in one commit, read from the doc and placed among the commit's acts. */
import { shortDid } from '../identity/did.js';
import type { Commit } from '../protocol/commit.js';
import type { ChainDoc } from './doc.js';
import { keyOf, ONLY, parseKey } from './records.js';

export interface Decision {
  /** Acts are at 0, 1, 2…, and decisions fall between them. Equal positions keep the order in which they are listed. */
  readonly position: number;
  readonly type: string;
  readonly step?: string;
  readonly detail?: string;
}

const BEFORE_ACTS = -1;
const BETWEEN = 0.5;

class Positions {
  readonly end: number;
  readonly ofAct = new Map<string, number>();
  /** By grant key: the first and the last act that names it. */
  readonly firstUse = new Map<string, number>();
  readonly lastUse = new Map<string, number>();
  readonly lastVerdict: number;

  constructor({ acts }: Commit, name: string) {
    this.end = acts.length;
    this.lastVerdict = acts.findLastIndex(({ doc, intent }) => doc === name && intent.type === 'review');
    for (const [at, { id, doc, intent, refused }] of acts.entries()) {
      const { step, grant } = intent;
      this.ofAct.set(id, at);
      if (refused || doc !== name || typeof step !== 'string' || typeof grant !== 'number') continue;
      const key = keyOf({ step, grant });
      if (!this.firstUse.has(key)) this.firstUse.set(key, at);
      this.lastUse.set(key, at);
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

function* grants(doc: ChainDoc, { ofAct, firstUse, end }: Positions): Generator<Decision> {
  for (const [key, { before, after }] of doc.attempts.changes) {
    const named = parseKey(key);
    if (before || !named) continue;
    const claimedAt = after.standing ? undefined : ofAct.get(after.claim);
    const position = claimedAt === undefined ? (firstUse.get(key) ?? end) - BETWEEN : claimedAt + BETWEEN;
    yield { position, type: 'grant', step: named.step, detail: `grant ${named.grant} to ${shortDid(after.agent)}` };
  }
}

export function* decisionsOf(commit: Commit, doc: ChainDoc): Generator<Decision> {
  const positions = new Positions(commit, doc.name);
  const header = doc.header.changes.get(ONLY);
  if (header && !header.before) yield { position: BEFORE_ACTS, type: 'summon', detail: header.after.goal };
  yield* setbacks(doc, positions);
  yield* stepEndings(doc, positions);
  yield* grants(doc, positions);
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
