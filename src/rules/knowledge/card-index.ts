/**
 * One room's pool in memory. Nothing is loaded before the first read, and each read does the work that has gathered
 * since the last, in slices, so that a large pool delays neither start-up nor the beats that hold leases.
 */

import type { Job } from '../../job.js';
import type { WrittenCard } from './cards.js';
import { Catalogue, type WithdrawalOf } from './catalogue.js';
import type { Contribution } from './contributions.js';
import { MissionCards } from './mission-cards.js';
import { weightOfVotes } from './ranking.js';
import type { SavedPage } from './saved-pool.js';
import { TextIndex } from './text-index.js';

/** Each waiting list of updates keeps its doc in memory, so they do not wait for a read that may never come. */
const MAX_BACKLOG = 256;
const UPDATES_AT_ONCE = 256;

export type Update =
  | SavedPage
  | { readonly agent: string; readonly contribution: Contribution }
  | { readonly id: string; readonly card: WrittenCard | undefined };

export class CardIndex {
  /** Call `catchUp` before reading any of these three. */
  readonly text = new TextIndex();
  readonly missions = new MissionCards();
  readonly catalogue: Catalogue;
  /** Wait for this before `catchUp`. */
  readonly loading: Promise<void>;
  readonly #backlog: Iterator<Update>[] = [];
  #isLoaded = false;

  /** `stored` goes before every update, however long it takes to read. */
  constructor(room: string, stored: Promise<Iterable<Update>>, withdrawalOf?: WithdrawalOf) {
    const weightOf = (id: string): number => weightOfVotes(this.catalogue.votesOn(id));
    this.catalogue = new Catalogue(
      room,
      {
        added: (card) => {
          this.text.add(card, weightOf(card.id));
          this.missions.add(card);
        },
        removed: (card) => {
          this.text.remove(card);
          this.missions.remove(card);
        },
        voted: (id) => this.text.reweigh(id, weightOf(id)),
      },
      withdrawalOf,
    );
    this.loading = stored.then((updates) => {
      this.#backlog.unshift(updates[Symbol.iterator]());
      this.#isLoaded = true;
    });
  }

  update(updates: Iterable<Update>): void {
    if (this.#backlog.push(updates[Symbol.iterator]()) < MAX_BACKLOG || !this.#isLoaded) return;
    const applying = this.#applyBacklog();
    for (let left = UPDATES_AT_ONCE; left > 0 && !applying.next().done; ) left--;
  }

  /** It ends with nothing waiting, however much arrives while it pauses. */
  *catchUp({ withText }: { withText: boolean }): Job<void> {
    do {
      yield* this.#applyBacklog();
      if (withText) yield* this.text.catchUp();
    } while (this.#backlog.length > 0);
  }

  #restore({ words, ids, cards }: SavedPage): void {
    this.text.reserve(words, ids);
    for (const card of cards) this.catalogue.place(card.id, card);
  }

  *#applyBacklog(): Job<void> {
    for (let updates = this.#backlog[0]; updates; updates = this.#backlog[0]) {
      const { done, value: update } = updates.next();
      if (done) this.#backlog.shift();
      else if ('words' in update) this.#restore(update);
      else if ('agent' in update) this.catalogue.take(update.agent, update.contribution);
      else this.catalogue.place(update.id, update.card);
      yield;
    }
  }
}
