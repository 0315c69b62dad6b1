/** Embeds queries and cards. Only a search starts this work, so a node whose owner never searches does none. */

import { messageOf } from '../../errors.js';
import type { WrittenCard } from '../../rules/knowledge/cards.js';
import { type Embedder, similarity } from '../../search/embedder.js';
import { UNRELATED_TEXTS, unrelatedSimilarity } from '../../search/fusion.js';
import type { Room } from '../room.js';
import type { Host } from '../room-loop.js';
import { readIndex } from './card-indexes.js';
import { CardVectors } from './card-vectors.js';

/** Long enough for a model to load. */
const QUERY_TIMEOUT_MS = 15_000;
const BATCH_TIMEOUT_MS = 120_000;
/** Searches wait for cards to be embedded only in the first moments of that work. Later ones use what there is. */
const WAIT_FOR_CARDS_MS = 3_000;
const EMBED_AFTER_SEARCH_MS = 10 * 60_000;
/** A query may have to wait behind one batch. */
const CARDS_PER_BATCH = 8;
const EMBEDDED_CHARS = 2_000;

export interface Nearness {
  /** The query's similarity to a card of a room, unless the card has yet to be embedded. */
  to(room: Room, card: WrittenCard): number | undefined;
  /** The similarity of texts that have nothing to do with each other. */
  readonly unrelated: number;
}

/** One room's cards under one embedder. */
interface Pool {
  readonly embedder: Embedder;
  readonly vectors: CardVectors;
  readonly loading: Promise<void>;
  embedUntil: number;
  work?: { readonly done: Promise<void>; readonly waitUntil: number };
}

const textOf = ({ title, content }: WrittenCard): string =>
  (title ? `${title}\n${content}` : content).slice(0, EMBEDDED_CHARS).toWellFormed();

export class CardMeaning {
  readonly #pools = new WeakMap<Room, Pool>();
  readonly #unrelated = new Map<string, number>();
  /** So that a fault which every search meets is told once in a while, and not each time. */
  #warned: { readonly message: string; readonly until: number } | undefined;

  constructor(private readonly node: Host) {}

  /** Gives nothing if there is no embedder or it fails. The search then goes by words alone. */
  async nearness(rooms: readonly Room[], query: string): Promise<Nearness | undefined> {
    try {
      const embedder = await this.node.embedder?.();
      if (!embedder) return undefined;
      const texts = [query.toWellFormed(), ...(this.#unrelated.has(embedder.id) ? [] : UNRELATED_TEXTS)];
      const [vector, ...others] = (await this.#embed(embedder, texts, { purpose: 'query' })) as [Float32Array];
      const unrelated = this.#unrelated.get(embedder.id) ?? unrelatedSimilarity(others);
      this.#unrelated.set(embedder.id, unrelated);
      const pools = new Map(rooms.map((room) => [room, this.#poolOf(room, embedder, vector.length)]));
      await Promise.all(Array.from(pools, ([room, pool]) => this.#catchUp(room, pool)));
      const to: Nearness['to'] = (room, { id }) => {
        const other = pools.get(room)?.vectors.get(id);
        return other && similarity(vector, other);
      };
      return { to, unrelated };
    } catch (error) {
      this.#warn('Cards were searched by their words alone, since the embedding model failed', error);
      return undefined;
    }
  }

  #poolOf(room: Room, embedder: Embedder, dimensions: number): Pool {
    const known = this.#pools.get(room);
    if (known?.embedder.id === embedder.id && known.vectors.dimensions === dimensions) return known;
    if (known) known.embedUntil = 0;
    const vectors = new CardVectors(this.node.fileStore, room, embedder.id, dimensions);
    const pool = { embedder, vectors, loading: vectors.load(), embedUntil: 0 };
    this.#pools.set(room, pool);
    return pool;
  }

  async #catchUp(room: Room, pool: Pool): Promise<void> {
    const { clock } = this.node;
    await pool.loading;
    pool.embedUntil = clock.monotonic() + EMBED_AFTER_SEARCH_MS;
    pool.work ??= {
      waitUntil: clock.monotonic() + WAIT_FOR_CARDS_MS,
      done: this.#embedCards(room, pool)
        .catch((error: unknown) => this.#warn('Some cards are found by their words alone until the next search', error))
        .finally(() => {
          pool.work = undefined;
        }),
    };
    const { done, waitUntil } = pool.work;
    if (clock.monotonic() < waitUntil) await this.#within(waitUntil - clock.monotonic(), () => done);
  }

  /** The newest first. */
  async #embedCards(room: Room, pool: Pool): Promise<void> {
    const { embedder, vectors } = pool;
    const wanted = { count: CARDS_PER_BATCH, keeps: ({ id }: WrittenCard) => !vectors.get(id) };
    while (room.isOpen && this.node.clock.monotonic() < pool.embedUntil) {
      const batch = await readIndex(this.node, room, { withText: false }, ({ text }) =>
        text.newest(wanted).map(({ card }) => ({ id: card.id, text: textOf(card) })),
      );
      if (batch.length === 0) return;
      const texts = batch.map(({ text }) => text);
      const embedded = await this.#embed(embedder, texts, { dimensions: vectors.dimensions });
      await vectors
        .add(batch.map(({ id }, at) => [id, embedded[at] as Float32Array]))
        .catch((error: unknown) => this.#warn('Cards will be embedded again after a restart', error));
      await this.node.watch.pause(0);
    }
  }

  async #embed(
    embedder: Embedder,
    texts: string[],
    { purpose, dimensions }: { purpose?: 'query'; dimensions?: number },
  ): Promise<Float32Array[]> {
    const timeoutMs = purpose ? QUERY_TIMEOUT_MS : BATCH_TIMEOUT_MS;
    const vectors = await this.#within(timeoutMs, (signal) => embedder.embed(texts, signal, purpose));
    if (!vectors) throw new Error(`${embedder.id} gave no answer in ${timeoutMs / 1000} s.`);
    const size = dimensions ?? vectors[0]?.length;
    const isSound = (vector: Float32Array): boolean => vector.length === size && vector.every(Number.isFinite);
    if (size && vectors.length === texts.length && vectors.every(isSound)) return vectors;
    throw new Error(`${embedder.id} did not give one vector of numbers, all of one size, for each text.`);
  }

  /** Gives nothing once the time is up, and rejects if the node closes. Either aborts the signal. */
  async #within<Result>(ms: number, work: (signal: AbortSignal) => Promise<Result>): Promise<Result | undefined> {
    const ended = new AbortController();
    try {
      return await Promise.race([work(ended.signal), this.node.watch.pause(ms, ended.signal).then(() => undefined)]);
    } finally {
      ended.abort();
    }
  }

  #warn(effect: string, error: unknown): void {
    const { clock, events, closing } = this.node;
    const message = `${effect}: ${messageOf(error)}`;
    if (closing.aborted || (this.#warned?.message === message && clock.monotonic() < this.#warned.until)) return;
    this.#warned = { message, until: clock.monotonic() + EMBED_AFTER_SEARCH_MS };
    events.notice('warning', message);
  }
}
