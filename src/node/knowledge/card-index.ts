/**
 * One room's pool in memory. Nothing is loaded before the first read, and each read does the work that has gathered
 * since the last, in slices, so that a large pool delays neither start-up nor the beats that hold leases.
 */
import type { WrittenCard } from '../../rules/knowledge/cards.js';
import { Catalogue } from '../../rules/knowledge/catalogue.js';
import type { Contribution } from '../../rules/knowledge/contributions.js';
import { type Ranked, weightOfVotes } from '../../rules/knowledge/ranking.js';
import type { Context } from '../context.js';
import { TextIndex } from './text-index.js';

const SLICE_MS = 20;

export type Update =
  | { readonly agent: string; readonly contribution: Contribution }
  | { readonly id: string; readonly card: WrittenCard | undefined };

export class CardIndex {
  readonly #text = new TextIndex();
  readonly catalogue: Catalogue;
  readonly #backlog: Iterator<Update>[] = [];
  readonly #loaded: Promise<unknown>;

  /** `stored` goes before every update, however long it takes to read. */
  constructor(
    private readonly node: Pick<Context, 'clock' | 'watch'>,
    room: string,
    stored: Promise<Update[]>,
  ) {
    this.catalogue = new Catalogue(room, this.#text);
    this.#loaded = stored.then((updates) => this.#backlog.unshift(updates.values()));
  }

  update(updates: Iterable<Update>): void {
    this.#backlog.push(updates[Symbol.iterator]());
  }

  async catchUp({ withText }: { withText: boolean }): Promise<void> {
    await this.#loaded;
    await this.#inSlices(this.#applyBacklog());
    if (withText) await this.#inSlices(this.#text.catchUp());
  }

  /** In no order. Call `catchUp` first. */
  *matches(query: string): Generator<Ranked> {
    for (const { id, score } of this.#text.search(query)) {
      const card = this.catalogue.cards.get(id) as WrittenCard;
      yield { card, score: score * weightOfVotes(this.catalogue.votesOn(id)) };
    }
  }

  *#applyBacklog(): Generator<void> {
    for (let updates = this.#backlog[0]; updates; updates = this.#backlog[0]) {
      const { done, value: update } = updates.next();
      if (done) this.#backlog.shift();
      else if ('agent' in update) this.catalogue.take(update.agent, update.contribution);
      else this.catalogue.place(update.id, update.card);
      yield;
    }
  }

  async #inSlices(work: Iterator<void>): Promise<void> {
    const { clock, watch } = this.node;
    for (let since = clock.monotonic(); !work.next().done; ) {
      if (clock.monotonic() - since < SLICE_MS) continue;
      // Unlike a bare timer, this wait ends when the node closes.
      await watch.next('a pause in indexing', { timeoutMs: 0 });
      since = clock.monotonic();
    }
  }
}
