import { type Card, type Link, titleOf, type WrittenCard } from './cards.js';
import { type Contribution, linkKey, readCard, readLink } from './contributions.js';

/** Of one card. Whether it is contested is judged from all of them. */
const LINKS_SHOWN = 200;

export interface CatalogueListener {
  added(card: WrittenCard): void;
  removed(card: WrittenCard): void;
  /** The card may not have arrived. */
  voted(id: string): void;
}

/** For each card, what agents have said of it. It is kept whether or not the card itself has arrived. */
class Remarks<Remark> {
  readonly #byCard = new Map<string, Map<string, Remark>>();

  on(card: string): ReadonlyMap<string, Remark> | undefined {
    return this.#byCard.get(card);
  }

  set(card: string, key: string, remark: Remark | undefined): void {
    const remarks = this.#byCard.get(card) ?? new Map<string, Remark>();
    if (remark === undefined) remarks.delete(key);
    else remarks.set(key, remark);
    if (remarks.size > 0) this.#byCard.set(card, remarks);
    else this.#byCard.delete(card);
  }
}

/** One room's cards with their links, votes and retractions. What it shows does not depend on the order of arrival. */
export class Catalogue {
  readonly #cards = new Map<string, WrittenCard>();
  readonly #links = new Remarks<Link>();
  readonly #votes = new Remarks<string>();
  readonly #retractions = new Remarks<{ reason?: string }>();

  constructor(
    private readonly room: string,
    private readonly listener: CatalogueListener,
  ) {}

  get cards(): ReadonlyMap<string, WrittenCard> {
    return this.#cards;
  }

  /** Puts a card under its ID, or with none takes away the one that is there. */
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

  /** A contribution with no value takes back that agent's earlier one. */
  take(agent: string, { table, key, value }: Contribution): void {
    switch (table) {
      case 'cards': {
        const card = value === undefined ? undefined : readCard(agent, key, value);
        const present = this.#cards.get(key);
        // Anyone can write under any key, so only a card that came from this very doc can be taken away.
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

  isRetracted(card: WrittenCard): boolean {
    return this.#retractionOf(card) !== undefined;
  }

  votesOn(id: string): Card['votes'] {
    const votes = { up: 0, down: 0 };
    for (const vote of this.#votes.on(id)?.values() ?? []) if (vote === 'up' || vote === 'down') votes[vote]++;
    return votes;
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
    };
  }

  #retractionOf({ id, author }: WrittenCard): { reason?: string } | undefined {
    return this.#retractions.on(id)?.get(author);
  }

  /** Those whose two ends are both here, once each. */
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
