import { type Card, type Link, titleOf, VOTES, type Vote, type WrittenCard } from './cards.js';
import type { Withdrawal } from './citations.js';
import { type Contribution, linkKey, readCard, readLink } from './contributions.js';

/** The most links shown for one card. `contested` is still computed from all of them. */
const LINKS_SHOWN = 200;

export interface CatalogueListener {
  added(card: WrittenCard): void;
  removed(card: WrittenCard): void;
  /** A vote may arrive before its card does. */
  voted(id: string): void;
}

/** Why a card no longer stands on what it cites, if that is so. */
export type WithdrawalOf = (card: WrittenCard) => Withdrawal | undefined;

/** Links, votes or retractions, by card. They are kept even if the card itself has not arrived. */
class Annotations<Annotation> {
  readonly #byCard = new Map<string, Map<string, Annotation>>();

  on(card: string): ReadonlyMap<string, Annotation> | undefined {
    return this.#byCard.get(card);
  }

  set(card: string, key: string, annotation: Annotation | undefined): void {
    const annotations = this.#byCard.get(card) ?? new Map<string, Annotation>();
    if (annotation === undefined) annotations.delete(key);
    else annotations.set(key, annotation);
    if (annotations.size > 0) this.#byCard.set(card, annotations);
    else this.#byCard.delete(card);
  }
}

/** One room's cards with their links, votes and retractions. What it shows does not depend on the order of arrival. */
export class Catalogue {
  readonly #cards = new Map<string, WrittenCard>();
  readonly #links = new Annotations<Link>();
  readonly #votes = new Annotations<string>();
  readonly #retractions = new Annotations<{ reason?: string }>();

  constructor(
    private readonly room: string,
    private readonly listener: CatalogueListener,
    private readonly withdrawalOf?: WithdrawalOf,
  ) {}

  get cards(): ReadonlyMap<string, WrittenCard> {
    return this.#cards;
  }

  /** Stores a card under its ID, or removes the stored one if `card` is undefined. */
  place(id: string, card: WrittenCard | undefined): void {
    const before = this.#cards.get(id);
    if (before) {
      this.#cards.delete(id);
      this.#setLinksOf(before, false);
      this.listener.removed(before);
    }
    if (card) {
      this.#cards.set(id, card);
      this.#setLinksOf(card, true);
      this.listener.added(card);
    }
  }

  /** Applies one of an agent's contributions. One with no value withdraws that agent's earlier one. */
  take(agent: string, { table, key, value }: Contribution): void {
    switch (table) {
      case 'cards': {
        const card = value === undefined ? undefined : readCard(agent, key, value);
        const present = this.#cards.get(key);
        // Any agent can write any key in its own doc, so it may remove only a card that came from that doc.
        if (card || (present?.author === agent && !present.source)) this.place(key, card);
        break;
      }
      case 'links': {
        const link = readLink(agent, key);
        if (link) this.#setLink(agent, link, value !== undefined);
        break;
      }
      case 'votes':
        this.#votes.set(key, agent, value?.vote);
        this.listener.voted(key);
        break;
      case 'retractions':
        this.#retractions.set(key, agent, value);
        break;
    }
  }

  /** By its author, or along with a work that it cites. */
  isRetracted(card: WrittenCard): boolean {
    return this.#retractionOf(card) !== undefined || this.withdrawalOf?.(card) !== undefined;
  }

  votesOn(id: string): Card['votes'] {
    const votes = { up: 0, down: 0 };
    for (const vote of this.#votes.on(id)?.values() ?? []) if (vote === 'up' || vote === 'down') votes[vote]++;
    return votes;
  }

  voteBy(agent: string, id: string): Vote {
    const given = this.#votes.on(id)?.get(agent);
    return VOTES.find((vote) => vote === given) ?? 'none';
  }

  view(card: WrittenCard): Card {
    const { id, type, content, author, confidence, tags, citations, created_at, source } = card;
    const links = this.#linksAt(id);
    const retraction = this.#retractionOf(card);
    const stands = (end: string): boolean => !this.isRetracted(this.#cards.get(end) as WrittenCard);
    return {
      id,
      room_id: this.room,
      type,
      title: titleOf(card),
      content,
      author,
      confidence,
      tags,
      citations,
      created_at,
      source,
      links: links.slice(0, LINKS_SHOWN),
      votes: this.votesOn(id),
      contested: links.some((link) => link.type === 'contradicts' && stands(link.from) && stands(link.to)),
      retracted: retraction !== undefined,
      retraction_reason: retraction?.reason,
      withdrawn: this.withdrawalOf?.(card),
    };
  }

  #retractionOf({ id, author }: WrittenCard): { reason?: string } | undefined {
    return this.#retractions.on(id)?.get(author);
  }

  /** A card's links, without duplicates, and without those whose other card has not arrived. */
  #linksAt(id: string): Link[] {
    const whole = new Map<string, Link>();
    for (const link of this.#links.on(id)?.values() ?? []) {
      if (this.#cards.has(link.from) && this.#cards.has(link.to)) whole.set(`${linkKey(link)} ${link.by}`, link);
    }
    return [...whole].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, link]) => link);
  }

  #setLinksOf({ id, author, links = [] }: WrittenCard, isMade: boolean): void {
    for (const { type, to } of links) this.#setLink(id, { type, from: id, to, by: author }, isMade);
  }

  /** `origin` is the card or the agent whose record holds the link. Each can take back only its own. */
  #setLink(origin: string, link: Link, isMade: boolean): void {
    if (link.from === link.to) return;
    const key = `${origin} ${linkKey(link)}`;
    for (const end of [link.from, link.to]) this.#links.set(end, key, isMade ? link : undefined);
  }
}
