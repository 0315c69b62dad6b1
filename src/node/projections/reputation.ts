import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import { type AttemptRecord, parseGrantKey } from '../../rules/chain/records.js';
import type { Reputations } from '../../rules/swarm/eligibility.js';
import { type Failing, failingOf, type Streak, streakAfter } from '../../rules/swarm/failing.js';
import {
  EVIDENCE_PER_LEADER,
  type Evidence,
  isSilence,
  requiring,
  tally,
  type Weighed,
  weigh,
  withEvidence,
} from '../../rules/swarm/reputation.js';
import { CHAIN_DOC, type ChainDoc, chainEdit } from '../../state/doc.js';
import type { Store, Table } from '../../state/store.js';
import type { Applied, LedgerView } from '../log/ledger.js';
import type { Time } from '../ports/index.js';
import type { Self } from '../shared/self.js';
import { Corroboration } from './corroboration.js';

/** Scores decay over months, so one can be cached for a minute. */
const SCORE_LIFETIME_MS = 60_000;
/** One success barely moves the score of an agent with a long record, so it is recomputed only after this many. */
const SUCCESSES_PER_SCORE = EVIDENCE_PER_LEADER / 4;

interface Standing {
  evidence: Evidence[];
  /** Outcomes that have not been checked and saved yet. When thousands come at once, only the latest ever are. */
  readonly recent: Evidence[];
  readonly scores: Map<string | undefined, { value: number; at: number }>;
}

function settled(standing: Standing): Evidence[] {
  if (standing.recent.length > 0) standing.evidence = withEvidence(standing.evidence, standing.recent.splice(0));
  return standing.evidence;
}

/** Each agent's latest attempts, up to the number that is kept. A wide chain has too many to check them all again. */
function latestAttempts({ state }: ChainDoc): [string, AttemptRecord][] {
  const counts = new Map<Did, number>();
  return [...state.attempts]
    .sort(([, a], [, b]) => (b.ended_at ?? 0) - (a.ended_at ?? 0))
    .filter(([, { agent }]) => {
      const count = (counts.get(agent) ?? 0) + 1;
      counts.set(agent, count);
      return count <= EVIDENCE_PER_LEADER;
    });
}

/** What this node has seen of each agent's work, in the chains of leaders that it trusts. It is never sent to anyone. */
export class Reputation implements Reputations {
  readonly #table: Table<Evidence[]>;
  readonly #cached = new QuickLRU<Did, Standing>({ maxSize: 1024 });
  readonly #corroboration = new Corroboration();
  readonly #unsaved = new Map<Did, Standing>();
  readonly #streaks = new QuickLRU<Did, Streak | undefined>({ maxSize: 1024 });

  constructor(
    store: Store,
    private readonly time: Time,
    private readonly self: Self,
  ) {
    this.#table = store.table('reputation');
  }

  scoreOf(agent: Did, capability?: string): number {
    const { scores } = this.#standingOf(agent);
    const now = this.time.now();
    const known = scores.get(capability);
    if (known && Math.abs(now - known.at) < SCORE_LIFETIME_MS) return known.value;
    const weighed = this.evidenceOf(agent);
    const { score } = tally(capability ? requiring(capability, weighed) : weighed);
    scores.set(capability, { value: score, at: now });
    return score;
  }

  failingOf(agent: Did, boot: string): Failing | undefined {
    return failingOf(this.#streaks.get(agent), boot, this.time.now());
  }

  evidenceOf(agent: Did): Weighed[] {
    return weigh(settled(this.#standingOf(agent)), this.time.now());
  }

  open(ledger: LedgerView): void {
    for (const doc of ledger.liveDocs()) {
      if (!doc.is(CHAIN_DOC) || !this.self.trusts(ledger.leaderOf(doc.log) as Did)) continue;
      for (const [key, attempt] of latestAttempts(doc)) this.#observe(ledger, doc, key, attempt);
    }
  }

  apply(ledger: LedgerView, { commit, edits, isOwn }: Applied): void {
    for (const act of isOwn ? [] : commit.acts) if (act.intent.type === 'claim') this.#corroboration.remember(act);
    for (const edit of edits) {
      const { doc, changes = [] } = chainEdit(edit) ?? {};
      if (!doc || !this.self.trusts(ledger.leaderOf(doc.log) as Did)) continue;
      for (const change of changes)
        if (change.table === 'attempts') this.#observe(ledger, doc, change.key, change.value);
    }
  }

  #observe(ledger: LedgerView, doc: ChainDoc, key: string, attempt: AttemptRecord): void {
    const { agent, outcome, ended_at } = attempt;
    if (ended_at === undefined) return;
    const isOwn = ledger.leaderOf(doc.log) === this.self.did;
    if (!isOwn && !this.#corroboration.bearsOut(ledger, doc, key, attempt)) return;

    const { step, grant } = parseGrantKey(key);
    const item: Evidence = {
      chain_id: doc.id,
      step_id: step,
      grant,
      leader: ledger.leaderOf(doc.log) as Did,
      outcome,
      capabilities: doc.state.node(step).spec.requirements?.capabilities ?? [],
      // An outcome dated in the future would never fade.
      time: Math.min(ended_at, this.time.now()),
      hearsay: !isOwn && isSilence(outcome),
    };
    if (!item.hearsay)
      this.#streaks.set(agent, streakAfter(this.#streaks.get(agent), attempt.boot, item, this.time.now()));
    const standing = this.#standingOf(agent);
    const waiting = standing.recent.push(item);
    const isRoutine = outcome === 'accepted' && standing.evidence.length >= EVIDENCE_PER_LEADER;
    if (!isRoutine || waiting >= SUCCESSES_PER_SCORE) standing.scores.clear();
    this.#unsaved.set(agent, standing);
  }

  /** Call before finished chains are evicted. What a crash loses before then is seen again in their docs. */
  save(): void {
    for (const [agent, standing] of this.#unsaved) {
      this.#table.put(agent, settled(standing));
      standing.scores.clear();
      this.#cached.set(agent, standing);
    }
    this.#unsaved.clear();
  }

  #standingOf(agent: Did): Standing {
    let standing = this.#unsaved.get(agent) ?? this.#cached.get(agent);
    if (!standing) {
      const evidence = (this.#table.get(agent) ?? []).filter(({ leader }) => this.self.trusts(leader as Did));
      standing = { evidence, recent: [], scores: new Map() };
      this.#cached.set(agent, standing);
    }
    return standing;
  }
}
