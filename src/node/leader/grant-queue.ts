import TinyQueue from 'tinyqueue';
import type { Did } from '../../identity/did.js';
import type { DocId } from '../../protocol/ids.js';

/** The chains that wait for the same agents, or with no `agents` for anyone. */
interface Line {
  readonly key: string;
  readonly agents: readonly Did[] | undefined;
  /** It may also hold the places of chains that have since moved or left. */
  places: TinyQueue<Place>;
  size: number;
}

interface Place {
  readonly chain: DocId;
  readonly ticket: number;
  readonly line: Line;
}

const inOrder = (places: Place[]): TinyQueue<Place> => new TinyQueue(places, (a, b) => a.ticket - b.ticket);

/** Chains that wait to grant, first come first served. Finding the next costs nothing for those that wait for busy agents. */
export class GrantQueue {
  readonly #places = new Map<DocId, Place>();
  readonly #lines = new Map<string, Line>();
  #tickets = 0;

  get isEmpty(): boolean {
    return this.#places.size === 0;
  }

  /** Makes a chain wait for these agents, or for anyone. One that is in the queue already keeps its place. */
  add(chain: DocId, agents?: readonly Did[]): void {
    const key = agents?.toSorted().join() ?? 'anyone';
    const before = this.#places.get(chain);
    if (before?.line.key === key) return;
    this.delete(chain);
    const line = this.#lines.get(key) ?? { key, agents, places: inOrder([]), size: 0 };
    const place = { chain, ticket: before?.ticket ?? this.#tickets++, line };
    this.#lines.set(key, line);
    this.#places.set(chain, place);
    line.places.push(place);
    line.size++;
  }

  delete(chain: DocId): void {
    const line = this.#places.get(chain)?.line;
    if (!line) return;
    this.#places.delete(chain);
    if (--line.size === 0) this.#lines.delete(line.key);
    else if (line.places.length > 2 * line.size)
      line.places = inOrder(line.places.data.filter((place) => this.#isCurrent(place)));
  }

  /** Makes every chain wait for anyone. */
  reopen(): void {
    for (const { chain, line } of [...this.#places.values()]) if (line.agents) this.add(chain);
  }

  /** The first of the chains that wait for one of the `free` agents, and all those for whom it waits. It stays in the queue. */
  next(free: ReadonlySet<Did>): { chain: DocId; agents: Line['agents'] } | undefined {
    if (free.size === 0) return undefined;
    let first: Place | undefined;
    for (const { agents, places } of this.#lines.values()) {
      if (agents && !agents.some((agent) => free.has(agent))) continue;
      while (!this.#isCurrent(places.peek() as Place)) places.pop();
      const head = places.peek() as Place;
      if (!first || head.ticket < first.ticket) first = head;
    }
    return first && { chain: first.chain, agents: first.line.agents };
  }

  #isCurrent(place: Place): boolean {
    return this.#places.get(place.chain) === place;
  }
}
