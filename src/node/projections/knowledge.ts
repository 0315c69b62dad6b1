/** Follows one room's docs, and tells the index and the node's owner what counts. */
import type { Did } from '../../identity/did.js';
import { kindOf, type LogId } from '../../protocol/ids.js';
import type { AgentState } from '../../rules/agent/state.js';
import { parseGrantKey } from '../../rules/chain/records.js';
import { CardIndex, type Update } from '../../rules/knowledge/card-index.js';
import {
  type Contribution,
  contributionsIn,
  isContribution,
  readCard,
  readLink,
} from '../../rules/knowledge/contributions.js';
import { AGENT_DOC, type AgentDoc, agentEdit, CHAIN_DOC, chainEdit, type Edit } from '../../state/doc.js';
import type { Store } from '../../state/store.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready } from '../shared/ready.js';
import type { Self } from '../shared/self.js';
import { TOPICS } from '../shared/watch.js';
import { CardJournal } from './card-journal.js';
import { PoolIndex } from './pool-index.js';
import { type ResultCard, ResultCards } from './result-cards.js';
import { Withdrawals } from './withdrawals.js';

interface Contributor {
  readonly agent: Did;
  /** A fork replaces the ledger's doc but not this reference, so comparing the two shows what the fork dropped. */
  readonly state: AgentState;
}

const CHANGE_NAMES = { cards: 'added', links: 'linked', votes: 'voted', retractions: 'retracted' } as const;

export class Knowledge {
  readonly pool: PoolIndex;
  readonly #results: ResultCards;
  readonly #withdrawals: Withdrawals;
  readonly #contributors = new Map<LogId, Contributor>();

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly ledger: LedgerView,
    store: Store,
  ) {
    this.#withdrawals = new Withdrawals(store, ledger);
    const journal = new CardJournal(store, ledger.room);
    this.#results = new ResultCards(store, ledger, journal, (id, card) => this.#resultChanged(id, card));
    this.pool = new PoolIndex(self, journal, this.#results, (stored) => this.#indexOf(stored));
  }

  open(): void {
    for (const doc of this.ledger.liveDocs()) {
      if (doc.is(AGENT_DOC)) this.#contributorOf(doc);
      if (!doc.is(CHAIN_DOC)) continue;
      if (doc.state.hasHadFindings) this.#withdrawals.notice(doc.log);
      // Commits that a crash left uncommitted are taken up on loading, with no edit to tell of them.
      for (const [key, { findings }] of doc.state.results)
        if (findings) this.#results.notice(doc, parseGrantKey(key).step);
    }
  }

  edited(edit: Edit): void {
    this.#withdrawals.edited(edit);
    const ofAgent = agentEdit(edit);
    if (ofAgent) this.#contributed(this.#contributorOf(ofAgent.doc), ofAgent.changes.filter(isContribution));

    const { doc, changes = [] } = chainEdit(edit) ?? {};
    if (!doc?.state.hasHadFindings) return;
    const steps = changes.flatMap(({ table, key }) => {
      if (table === 'results') return parseGrantKey(key).step;
      return table === 'steps' ? key : [];
    });
    for (const step of new Set(steps)) this.#results.notice(doc, step);
  }

  rebuilt(log: LogId): void {
    if (kindOf(log) === 'agent') this.#replaceContributor(log);
    else this.#results.recheck(log);
    if (kindOf(log) === 'mission') this.#withdrawals.notice(log);
  }

  #replaceContributor(log: LogId): void {
    const before = this.#contributors.get(log);
    this.#contributors.delete(log);
    if (before) {
      const takenBack = [...contributionsIn(before.state)].map(({ table, key }) => ({ table, key, value: undefined }));
      this.pool.update(this.#counting(before.agent, takenBack));
    }
    const doc = this.ledger.doc(log);
    const after = doc?.is(AGENT_DOC) && this.#contributorOf(doc);
    if (after) this.pool.update(this.#counting(after.agent, contributionsIn(after.state)));
  }

  #contributorOf({ log, state }: AgentDoc): Contributor {
    const contributor = this.#contributors.get(log) ?? { agent: this.ledger.leaderOf(log) as Did, state };
    this.#contributors.set(log, contributor);
    return contributor;
  }

  /** Anyone's retraction counts, since a trusted leader may have accepted a card from an agent outside `trust`. */
  *#counting(agent: Did, contributions: Iterable<Contribution>): Generator<Update> {
    const counts = this.self.trusts(agent);
    for (const contribution of contributions)
      if (counts || contribution.table === 'retractions') yield { agent, contribution };
  }

  #indexOf(stored: Promise<Iterable<Update>>): CardIndex {
    const index = new CardIndex(this.ledger.room, stored, (card) => this.#withdrawals.of(card));
    for (const { agent, state } of this.#contributors.values())
      index.update(this.#counting(agent, contributionsIn(state)));
    return index;
  }

  #askToSave(): void {
    if (this.pool.isSaveDue) this.ready.changed.add(TOPICS.cards);
  }

  #resultChanged(id: string, card: ResultCard | undefined): void {
    this.pool.resultChanged(id, card);
    this.#askToSave();
    if (card && this.self.trusts(card.leader)) this.#announce('cards', id, card.author);
  }

  #contributed(contributor: Contributor, contributions: readonly Contribution[]): void {
    if (contributions.length === 0) return;
    const cards = contributions.filter(({ table }) => table === 'cards');
    this.pool.update(this.#counting(contributor.agent, contributions), cards.length);
    this.#askToSave();
    if (!this.ready.audience.isListening) return;
    for (const contribution of contributions) {
      const card = this.#cardAffectedBy(contributor, contribution);
      if (card) this.#announce(contribution.table, card, contributor.agent);
    }
  }

  /** Nothing for a record that does not count. It is judged without the index, which a listener must not load. */
  #cardAffectedBy({ agent, state }: Contributor, { table, key, value }: Contribution): string | undefined {
    if (value === undefined) return undefined;
    const ofResult = table === 'retractions' ? this.#results.get(key) : undefined;
    if (ofResult) return ofResult.author === agent && this.self.trusts(ofResult.leader) ? key : undefined;
    if (!this.self.trusts(agent)) return undefined;
    switch (table) {
      case 'cards':
        return readCard(agent, key, value)?.id;
      case 'links':
        return readLink(agent, key)?.from;
      case 'votes':
        return key;
      case 'retractions':
        return readCard(agent, key, state.cards.get(key) ?? '')?.id;
    }
  }

  #announce(table: Contribution['table'], card_id: string, by: string): void {
    this.ready.events.push({ type: 'card', room_id: this.ledger.room, card_id, change: CHANGE_NAMES[table], by });
  }
}
