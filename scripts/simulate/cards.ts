/** Adds, links, votes on and retracts cards from random hosts, and checks that what was acknowledged is kept. */
import { type Card, LINK_TYPES, type Link, VOTES, type Vote } from '../../src/rules/knowledge/cards.js';
import type { Host } from '../../test/sim/world.js';
import type { Entry } from './commit-tree.js';
import type { Run } from './run.js';
import type { Strays } from './strays.js';

const CALLS_PER_TICK = 2;

/** An acknowledged call, with the last commit that its maker's own log had by then. */
interface Stored {
  readonly at: Entry | undefined;
}

/** One agent's votes on one card. A call that was never answered may or may not have counted. */
interface Votes {
  readonly acknowledged: (Stored & { readonly vote: Vote })[];
  readonly unanswered: Vote[];
}

interface Expected extends Stored {
  readonly id: string;
  readonly author: Host;
  readonly content: string;
  readonly links: (Stored & { readonly link: Link; readonly target: Expected })[];
  readonly votes: Map<Host, Votes>;
  readonly retractions: Stored[];
}

/** The last, unless some were cast on another branch of the agent's log, since branches have no order. */
function possibleOf({ acknowledged, unanswered }: Votes, strays: Strays): Vote[] {
  const kept = acknowledged.filter(({ at }) => !strays.isForgotten(at));
  const counting = kept.some(({ at }) => strays.has(at)) ? kept : kept.slice(-1);
  const unsure = acknowledged.filter(({ at }) => strays.isForgotten(at));
  return [
    ...[...counting, ...unsure].map(({ vote }) => vote),
    ...unanswered,
    ...(kept.length > 0 ? [] : ['none' as const]),
  ];
}

/** What `card` lacks of what was acknowledged. */
function lossIn(card: Card | undefined, expected: Expected, strays: Strays): string | undefined {
  const { content, links, votes, retractions } = expected;
  const isKept = ({ at }: Stored): boolean => !strays.isForgotten(at);
  if (!isKept(expected)) return undefined;
  if (card?.content !== content) return 'its content';
  if (retractions.some(isKept) && !card.retracted) return 'its retraction';
  const isShown = (link: Link) =>
    card.links.some(({ type, to, by }) => type === link.type && to === link.to && by === link.by);
  if (links.some((one) => isKept(one) && isKept(one.target) && !isShown(one.link))) return 'a link';
  const possible = [...votes.values()].map((cast) => possibleOf(cast, strays));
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

  async checkKept(host: Host, strays: Strays): Promise<void> {
    if (!this.hasAny) return;
    const shown = new Map((await this.on(host)).map((card) => [card.id, card]));
    for (const expected of this.#cards) {
      const loss = lossIn(shown.get(expected.id), expected, strays);
      const guarantee = this.run.checker.logs.losses.mayFork(expected.at?.log ?? '') ? 'Kept' : 'Durable';
      if (loss) this.run.recorder.violate(`${guarantee}: on ${host.name}, ${expected.id} has lost ${loss}`);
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
    this.#cards.push({ id, author, content, links: [], votes: new Map(), retractions: [], ...this.#stored(author) });
    recorder.count('cards added');
  }

  async #link(host: Host, from: Expected): Promise<void> {
    const { random, recorder } = this.run;
    const target = random.pick(this.#cards.filter((other) => other !== from));
    const type = random.pick(LINK_TYPES);
    await host.client.linkCards(from.id, target.id, type);
    from.links.push({ link: { type, from: from.id, to: target.id, by: host.did }, target, ...this.#stored(host) });
    recorder.count('cards linked');
  }

  async #vote(host: Host, card: Expected): Promise<void> {
    const vote = this.run.random.pick(VOTES);
    const votes = card.votes.get(host) ?? { acknowledged: [], unanswered: [] };
    card.votes.set(host, votes);
    votes.unanswered.push(vote);
    await host.client.voteOnCard(card.id, vote);
    votes.unanswered.splice(votes.unanswered.indexOf(vote), 1);
    votes.acknowledged.push({ vote, ...this.#stored(host) });
    this.run.recorder.count('cards voted on');
  }

  async #retract(card: Expected): Promise<void> {
    await card.author.client.retractCard(card.id, 'It was wrong.');
    card.retractions.push(this.#stored(card.author));
    this.run.recorder.count('cards retracted');
  }

  #stored(host: Host): Stored {
    return { at: this.run.checker.logs.lastOfOwnLog(host) };
  }
}
