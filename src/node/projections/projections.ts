/** All that is worked out from a room's commits, and can be worked out again. */
import type { Did } from '../../identity/did.js';
import type { LogId } from '../../protocol/ids.js';
import { CHAIN_DOC, chainEdit, type Doc, type Edit, MISSION_DOC, missionEdit } from '../../state/doc.js';
import type { Store } from '../../state/store.js';
import type { Applied, LedgerView } from '../log/ledger.js';
import type { Ready } from '../shared/ready.js';
import type { Self } from '../shared/self.js';
import { AgentSpending } from './agent-spending.js';
import { chainEvents, missionEvent, missionEvents } from './events.js';
import { Knowledge } from './knowledge.js';
import { Quotas } from './quotas.js';
import type { Reputation } from './reputation.js';
import { announceResolution } from './resolutions.js';

export class Projections {
  readonly quotas: Quotas;
  readonly knowledge: Knowledge;
  readonly spending: AgentSpending;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly ledger: LedgerView,
    store: Store,
    /** One for all rooms. */
    private readonly reputation: Reputation,
  ) {
    this.quotas = new Quotas(ready, self, ledger, store);
    this.spending = new AgentSpending(store, ledger.room);
    this.knowledge = new Knowledge(ready, self, ledger, store);
  }

  /** Call once the ledger has loaded. */
  open(): void {
    this.quotas.open();
    this.reputation.open(this.ledger);
    this.knowledge.open();
  }

  apply(applied: Applied): void {
    const { ready, ledger } = this;
    const { commit, edits } = applied;
    this.quotas.apply(applied);
    this.spending.apply(commit);
    this.reputation.apply(ledger, applied);
    if (commit.successor || commit.votes)
      ready.events.push({
        type: 'leader',
        room_id: ledger.room,
        id: commit.log,
        leader: ledger.leaderOf(commit.log) as Did,
      });
    if (commit.resolves !== undefined) announceResolution(ready, ledger, this.self.did, commit, commit.resolves);
    for (const edit of edits) {
      this.knowledge.edited(edit);
      this.announce(edit);
    }
  }

  /** An abandonment has changed what these docs show, with no commit to their logs. */
  abandoned(docs: readonly Doc[]): void {
    const { ready, ledger } = this;
    for (const doc of docs) {
      this.quotas.recount(doc.log);
      if (doc.is(CHAIN_DOC)) ready.events.push({ type: 'chain', ...ledger.summaries.of(doc) });
      if (doc.is(MISSION_DOC)) ready.events.push(missionEvent(ledger.room, doc));
    }
  }

  announce(edit: Edit): void {
    const { ready, ledger } = this;
    if (!ready.audience.isListening) return;
    const [chain, mission] = [chainEdit(edit), missionEdit(edit)];
    for (const event of chain ? chainEvents(ledger, chain.doc, chain.changes) : []) ready.events.push(event);
    for (const event of mission ? missionEvents(ledger.room, mission.doc, mission.changes) : [])
      ready.events.push(event);
  }

  /** A log's docs were rebuilt, after a fork or a bad commit. Whatever was known of them may no longer hold. */
  rebuilt(log: LogId): void {
    this.quotas.recount(log);
    this.knowledge.rebuilt(log);
  }
}
