import QuickLRU from 'quick-lru';
import type { Did } from '../identity/did.js';
import { type AttemptRecord, parseGrantKey } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';
import type { Reputations } from '../rules/swarm/eligibility.js';
import { type Evidence, scoreOf, withEvidence } from '../rules/swarm/reputation.js';
import { CHAIN_DOC, chainEdit, type Edit } from '../state/doc.js';
import type { Shelf, Store } from '../state/store.js';
import type { Clock } from './ports.js';
import type { Room } from './room/room.js';

/** Scores drift by the month, so one that is a minute old is as good as new. */
const SCORE_LIFETIME_MS = 60_000;

interface Standing {
  readonly evidence: Evidence[];
  readonly scores: Map<string | undefined, { value: number; at: number }>;
}

/** What this node has seen of each agent's work, in the chains of leaders that it trusts. It is never sent to anyone. */
export class Reputation implements Reputations {
  readonly #shelf: Shelf<Evidence[]>;
  readonly #cached = new QuickLRU<Did, Standing>({ maxSize: 1024 });
  readonly #unsaved = new Map<Did, Standing>();

  constructor(
    store: Store,
    private readonly clock: Clock,
    private readonly trusts: (leader: Did) => boolean,
  ) {
    this.#shelf = store.shelf('reputation');
  }

  scoreOf(agent: Did, capability?: string): number {
    const { evidence, scores } = this.#standingOf(agent);
    const now = this.clock.now();
    const known = scores.get(capability);
    if (known && Math.abs(now - known.at) < SCORE_LIFETIME_MS) return known.value;
    const value = scoreOf(
      capability ? evidence.filter(({ capabilities }) => capabilities.includes(capability)) : evidence,
      now,
    );
    scores.set(capability, { value, at: now });
    return value;
  }

  opened({ ledger }: Room): void {
    for (const doc of ledger.liveDocs()) {
      if (!doc.is(CHAIN_DOC)) continue;
      for (const [key, attempt] of doc.state.attempts)
        this.#observe(doc.state, ledger.leaderOf(doc.log) as Did, key, attempt);
    }
  }

  edited({ ledger }: Room, edit: Edit): void {
    const { doc, changes = [] } = chainEdit(edit) ?? {};
    for (const change of changes) {
      if (doc && change.table === 'attempts')
        this.#observe(doc.state, ledger.leaderOf(doc.log) as Did, change.key, change.value);
    }
  }

  #observe(chain: ChainState, leader: Did, key: string, { agent, outcome, ended_at }: AttemptRecord): void {
    if (ended_at === undefined || !this.trusts(leader)) return;
    const { step, grant } = parseGrantKey(key);
    const capabilities = chain.node(step).spec.requirements?.capabilities ?? [];
    // An outcome dated in the future would never fade.
    const time = Math.min(ended_at, this.clock.now());
    const item: Evidence = { chain_id: chain.id, step_id: step, grant, leader, outcome, capabilities, time };
    const standing: Standing = { evidence: withEvidence(this.#standingOf(agent).evidence, item), scores: new Map() };
    this.#unsaved.set(agent, standing);
    this.#cached.set(agent, standing);
  }

  /** Call before finished chains are put away. What a crash loses before then is seen again in their docs. */
  save(): void {
    for (const [agent, { evidence }] of this.#unsaved) this.#shelf.put(agent, evidence);
    this.#unsaved.clear();
  }

  #standingOf(agent: Did): Standing {
    let standing = this.#unsaved.get(agent) ?? this.#cached.get(agent);
    if (!standing) {
      const evidence = (this.#shelf.get(agent) ?? []).filter(({ leader }) => this.trusts(leader as Did));
      standing = { evidence, scores: new Map() };
      this.#cached.set(agent, standing);
    }
    return standing;
  }
}
