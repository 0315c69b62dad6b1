/** Adds, links, votes on and retracts cards from random hosts, and checks that what was acknowledged is kept. */
import { type Card, LINK_TYPES, type Link, VOTES, type Vote } from '../../src/rules/knowledge/cards.js';
import type { Host } from '../../test/sim/world.js';
import type { Run } from './run.js';

const CALLS_PER_TICK = 2;

/** One agent's votes on one card. A call that was never answered may or may not have counted. */
interface Votes {
  acknowledged: Vote;
  readonly unanswered: Vote[];
}

interface Expected {
  readonly id: string;
  readonly author: Host;
  readonly content: string;
  readonly links: Link[];
  readonly votes: Map<Host, Votes>;
  isRetracted: boolean;
}

/** What `card` lacks of what was acknowledged. */
function lossIn(card: Card | undefined, { content, links, votes, isRetracted }: Expected): string | undefined {
  if (card?.content !== content) return 'its content';
  if (isRetracted && !card.retracted) return 'its retraction';
  const isShown = (link: Link) =>
    card.links.some(({ type, to, by }) => type === link.type && to === link.to && by === link.by);
  if (!links.every(isShown)) return 'a link';
  const possible = [...votes.values()].map(({ acknowledged, unanswered }) => [acknowledged, ...unanswered]);
  for (const side of ['up', 'down'] as const) {
    const least = possible.filter((cast) => cast.every((vote) => vote === side)).length;
    const most = possible.filter((cast) => cast.includes(side)).length;
    if (card.votes[side] < least || card.votes[side] > most) return 'a vote';
  }
  return undefined;
}

export class CardUsers {
  readonly #cards: Expected[] = [];

  constructor(private readonly run: Pick<Run, 'world' | 'random' | 'recorder' | 'checker'>) {}

  /** No call is awaited, since a node that crashes never answers. */
  act(hosts: readonly Host[]): void {
    const { random, recorder } = this.run;
    for (let calls = 0; calls < CALLS_PER_TICK && hosts.length > 0; calls++)
      this.#call(random.pick(hosts)).catch(recorder.unlessRefused);
  }

  get hasAny(): boolean {
    return this.#cards.length > 0;
  }

  async on({ client }: Host): Promise<Card[]> {
    const cards = await client.searchCards({ includeRetracted: true, limit: 1_000 });
    return cards.sort((a, b) => (a.id < b.id ? -1 : 1));
  }

  async checkKept(): Promise<void> {
    const { world, random, recorder } = this.run;
    if (!this.hasAny) return;
    const host = random.pick(world.hosts);
    const shown = new Map((await this.on(host)).map((card) => [card.id, card]));
    for (const expected of this.#cards) {
      const loss = lossIn(shown.get(expected.id), expected);
      if (loss) recorder.violate(`Durable: on ${host.name}, ${expected.id} has lost ${loss}`);
    }
  }

  #call(host: Host): Promise<void> {
    const { random } = this.run;
    if (this.#cards.length < 2 || random.chance(0.2)) return this.add(host);
    const card = random.pick(this.#cards);
    if (card.author === host && random.chance(0.4)) return this.#retract(card);
    return random.chance(0.6) ? this.#vote(host, card) : this.#link(host, card);
  }

  async add(author: Host): Promise<void> {
    const { world, random, recorder, checker } = this.run;
    const detail = random.chance(0.1) ? checker.secretOf(author) : world.elapsedMs;
    const { id, content } = await author.client.addCard({ content: `${author.name} found ${detail}` });
    this.#cards.push({ id, author, content, links: [], votes: new Map(), isRetracted: false });
    recorder.count('cards added');
  }

  async #link({ client, did: by }: Host, from: Expected): Promise<void> {
    const { random, recorder } = this.run;
    const to = random.pick(this.#cards.filter((other) => other !== from)).id;
    const type = random.pick(LINK_TYPES);
    await client.linkCards(from.id, to, type);
    from.links.push({ type, from: from.id, to, by });
    recorder.count('cards linked');
  }

  async #vote(host: Host, card: Expected): Promise<void> {
    const vote = this.run.random.pick(VOTES);
    const votes = card.votes.get(host) ?? { acknowledged: 'none', unanswered: [] };
    card.votes.set(host, votes);
    votes.unanswered.push(vote);
    await host.client.voteOnCard(card.id, vote);
    votes.unanswered.splice(votes.unanswered.indexOf(vote), 1);
    votes.acknowledged = vote;
    this.run.recorder.count('cards voted on');
  }

  async #retract(card: Expected): Promise<void> {
    await card.author.client.retractCard(card.id, 'It was wrong.');
    card.isRetracted = true;
    this.run.recorder.count('cards retracted');
  }
}
