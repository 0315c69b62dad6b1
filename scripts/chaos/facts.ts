/** Kept: a record of what members were seen to hold, and a check that a node shows all of it. */
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../../src/errors.js';
import type { AuditEntry } from '../../src/operations/audit.js';
import type { SocietyClient } from '../../src/operations/client.js';
import type { Chain, Step } from '../../src/operations/shapes.js';
import type { Card } from '../../src/rules/knowledge/cards.js';
import type { Reader } from '../support/acknowledged.js';
import { tally } from './tally.js';
import { entriesAbout, logOf, type Trails } from './trails.js';

const CARDS_PER_PAGE = 1_000;

/** Every approval, verdict, grant and election is an `entry`. */
export type Fact =
  | { readonly kind: 'entry'; readonly id: string; readonly entry: AuditEntry }
  | { readonly kind: 'result'; readonly id: string; readonly step_id: string; readonly result: Delivered }
  | { readonly kind: 'ending'; readonly id: string; readonly status: string }
  | { readonly kind: 'card'; readonly id: string; readonly content: string }
  | { readonly kind: 'artifact'; readonly id: string; readonly content: string };

type Delivered = NonNullable<Step['result']>;

export const isEnding = (status: string): boolean => ['completed', 'failed', 'cancelled'].includes(status);

export async function cardsOf(client: SocietyClient): Promise<Card[]> {
  const cards: Card[] = [];
  for (;;) {
    const page = await client.searchCards({ limit: CARDS_PER_PAGE, offset: cards.length });
    cards.push(...page);
    if (page.length < CARDS_PER_PAGE) return cards;
  }
}

/** Undefined if the node lacks it, and no member in reach gives it. */
export function ifThere<Value>(read: Promise<Value>): Promise<Value | undefined> {
  return read.catch((error: unknown) => {
    if (error instanceof SocietyError && ['not_found', 'unavailable'].includes(error.code)) return undefined;
    throw error;
  });
}

/** One look at a node, which asks about each log and chain once. */
class Look {
  readonly #entries = new Map<string, Set<string>>();
  readonly #chains = new Map<string, Chain | undefined>();

  constructor(
    private readonly client: SocietyClient,
    private readonly trails: Trails,
  ) {}

  async shows(fact: Fact, isUnanimous: boolean): Promise<boolean> {
    const { client } = this;
    const { kind, id } = fact;
    if (kind === 'card') return (await ifThere(client.getCard(id)))?.content === fact.content;
    if (kind === 'artifact') return (await ifThere(client.getArtifact(id)))?.content === fact.content;

    const { kept = [], superseded = [] } = (await ifThere(this.trails.of(logOf(id)))) ?? {};
    if (kind === 'entry') {
      const entries = this.#entries.get(id) ?? new Set([...kept, ...superseded].map((entry) => JSON.stringify(entry)));
      this.#entries.set(id, entries);
      return entries.has(JSON.stringify(fact.entry));
    }
    // A result or an ending may differ only if its branch lost a fork, to one that some member could have taken.
    const lost = isUnanimous ? [] : entriesAbout(id, superseded);
    if (kind === 'ending') {
      const isMission = id.startsWith('mission_') && id === logOf(id);
      const shown = await (isMission ? ifThere(client.getMission(id)) : this.#chain(id));
      const type = `${isMission ? 'mission' : 'chain'}_${fact.status}`;
      return shown?.status === fact.status || (isEnding(shown?.status ?? '') && lost.some((one) => one.type === type));
    }
    const step = (await this.#chain(id))?.steps.find(({ step_id }) => step_id === fact.step_id);
    if (step?.status === 'completed' && isDeepStrictEqual(step.result, fact.result)) return true;
    if (!lost.some(({ type, step_id }) => type === 'step_completed' && step_id === fact.step_id)) return false;
    // If it was delivered there too, and not only approved, the audit log must list it as superseded.
    const delivers = ({ detail = '' }: AuditEntry): boolean => detail.endsWith(`: ${fact.result.memo}`);
    return !lost.some(delivers) || kept.some((entry) => entry.type === 'superseded' && delivers(entry));
  }

  async #chain(id: string): Promise<Chain | undefined> {
    if (!this.#chains.has(id)) this.#chains.set(id, await ifThere(this.client.getChain(id)));
    return this.#chains.get(id);
  }
}

export class Facts implements Reader {
  readonly #facts = new Map<string, Fact>();
  /** The keys of those that every member but a victim held. */
  readonly #unanimous = new Set<string>();

  get summary(): string {
    return tally([...this.#facts.values()].map(({ kind }) => kind));
  }

  /** Takes what each of a victim's fellow members holds, and returns the part that is new. */
  add(byMember: readonly (readonly Fact[])[]): Facts {
    const fresh = new Facts();
    const keyed = byMember.map((facts) => new Map(facts.map((fact) => [JSON.stringify(fact), fact])));
    for (const [key, fact] of new Map(keyed.flatMap((facts) => [...facts]))) {
      // A member fetches a large artifact only to read it, so each victim must read its own again.
      if (!this.#facts.has(key) || fact.kind === 'artifact') fresh.#facts.set(key, fact);
      this.#facts.set(key, fact);
      if (keyed.every((facts) => facts.has(key))) this.#unanimous.add(key);
    }
    return fresh;
  }

  hasCard(card: string): boolean {
    return [...this.#facts.values()].some(({ kind, id }) => kind === 'card' && id === card);
  }

  async auditLog(id: string): Promise<AuditEntry[]> {
    const log = logOf(id);
    const entries = [...this.#facts.values()].flatMap((fact) =>
      fact.kind === 'entry' && fact.id === log ? fact.entry : [],
    );
    if (entries.length === 0) throw new Error(`No member was seen to hold ${log}.`);
    return entriesAbout(id, entries);
  }

  async getArtifact(cid: string): ReturnType<Reader['getArtifact']> {
    for (const fact of this.#facts.values())
      if (fact.kind === 'artifact' && fact.id === cid) return { cid, size: fact.content.length, content: fact.content };
    throw new Error(`No member was seen to hold ${cid}.`);
  }

  /** One line for each fact that the node does not show. */
  async missingFrom(client: SocietyClient, trails: Trails): Promise<string[]> {
    const look = new Look(client, trails);
    const lines: string[] = [];
    for (const [key, fact] of this.#facts) {
      if (await look.shows(fact, this.#unanimous.has(key))) continue;
      const named = fact.kind === 'artifact' ? { ...fact, content: undefined } : fact;
      lines.push(`${JSON.stringify(named)} was held by a member, and is gone or changed.`);
    }
    return lines;
  }
}
