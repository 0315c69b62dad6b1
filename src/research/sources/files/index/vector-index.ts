/** Keeps a vector for each chunk of a folder, and compares a query with them. */
import { randomInt } from 'node:crypto';
import pLimit from 'p-limit';
import { raceSignal } from 'race-signal';
import { messageOf, SocietyError } from '../../../../errors.js';
import { type Embedder, similarity } from '../../../../search/embedder.js';
import { UNRELATED_TEXTS, unrelatedSimilarity } from '../../../../search/fusion.js';
import { Pacer } from '../pacer.js';
import { nameFor } from './cache-folder.js';
import type { Catalogue, Entry, Update } from './catalogue.js';
import { type IndexFolders, VECTORS } from './layout.js';
import { chunksOf, keyOf } from './pieces.js';
import type { Snapshot } from './text-index.js';
import type { Texts } from './texts.js';
import { VectorStore } from './vector-store.js';

const CHUNKS_PER_CALL = 16;
/** The most work that a crash loses. */
const SAVE_EVERY_MS = 3_000;

export interface EmbeddedQuery {
  readonly embedder: Embedder;
  readonly vector: Float32Array;
}

export interface Nearness {
  /** The query's similarity to a chunk. */
  readonly to: (key: number) => number;
  /** The similarity of texts that have nothing to do with each other. */
  readonly unrelated: number;
}

export async function embedded(
  embedder: Embedder,
  texts: string[],
  signal?: AbortSignal,
  purpose?: 'query',
): Promise<Float32Array[]> {
  try {
    return await embedder.embed(texts, signal, purpose);
  } catch (error) {
    signal?.throwIfAborted();
    throw new SocietyError('unavailable', `files is unavailable: its embedder failed. ${messageOf(error)}`);
  }
}

/** Processes that embed one folder at once then seldom take the same file before they see each other's vectors. */
function shuffled<Item>(items: readonly Item[]): Item[] {
  const drawn = items.map((item) => ({ item, lot: randomInt(2 ** 32) }));
  return drawn.sort((a, b) => a.lot - b.lot).map(({ item }) => item);
}

export class VectorIndex {
  /** As in `TextIndex`, searches take turns. */
  readonly #inTurn = pLimit(1);
  #open?: { readonly name: string; readonly store: VectorStore; completeFor?: Catalogue };

  constructor(
    private readonly folders: IndexFolders,
    private readonly texts: Texts,
    private readonly onProgress: Update['onProgress'],
  ) {}

  /** Reads the vectors that were used last. Only a query's vector tells which are needed, and it is slow to come. */
  async preload(signal?: AbortSignal): Promise<void> {
    if (this.#open) return;
    const all = this.folders.own.child(VECTORS);
    const [name] = all.names().sort((a, b) => all.ageOf(a) - all.ageOf(b));
    if (!name) return;
    const store = new VectorStore(all.child(name));
    this.#open = { name, store };
    await this.#inTurn(() => store.load(new Pacer(signal)));
  }

  /** First embeds whatever has no vector yet. */
  async nearness({ embedder, vector }: EmbeddedQuery, snapshot: Snapshot, signal?: AbortSignal): Promise<Nearness> {
    // A server can put another model behind the same name, and one of another size must not be compared.
    const name = nameFor(`${vector.length} ${embedder.id}`);
    const store = await raceSignal(
      this.#inTurn(() => this.#complete(name, embedder, snapshot, signal)),
      signal,
    );
    const unrelated = unrelatedSimilarity(UNRELATED_TEXTS.flatMap((text) => store.get(keyOf(text)) ?? []));
    const to = (key: number): number => {
      const other = store.get(key);
      return other ? similarity(vector, other) : unrelated;
    };
    return { to, unrelated };
  }

  async #complete(name: string, embedder: Embedder, snapshot: Snapshot, signal?: AbortSignal): Promise<VectorStore> {
    signal?.throwIfAborted();
    if (this.#open?.name !== name) {
      this.#open = { name, store: new VectorStore(this.folders.own.child(VECTORS).child(name)) };
    }
    const open = this.#open;
    const { store } = open;
    store.folder.touch();
    if (open.completeFor === snapshot.catalogue) return store;

    const pacer = new Pacer(signal);
    const wanted = snapshot.catalogue.chunkKeys();
    for (const text of UNRELATED_TEXTS) wanted.add(keyOf(text));
    await store.load(pacer);
    const missing = new Set([...wanted].filter((key) => !store.get(key)));
    try {
      if (missing.size > CHUNKS_PER_CALL) await this.#borrow(name, store, missing, pacer);
      if (missing.size > 0) await this.#embed(embedder, store, snapshot, missing, signal);
    } finally {
      store.save();
    }
    await store.keepOnly(wanted, pacer);
    open.completeFor = missing.size === 0 ? snapshot.catalogue : undefined;
    return store;
  }

  /** A folder that was copied or moved has its vectors in the index of its old path. */
  async #borrow(name: string, store: VectorStore, missing: Set<number>, pacer: Pacer): Promise<void> {
    for (const index of this.folders.others()) {
      const other = new VectorStore(index.child(VECTORS).child(name));
      await other.load(pacer);
      for (const key of missing) {
        const vector = other.get(key);
        if (vector && missing.delete(key)) store.add(key, vector.slice());
      }
      if (missing.size === 0) return;
    }
  }

  async #embed(embedder: Embedder, store: VectorStore, snapshot: Snapshot, missing: Set<number>, signal?: AbortSignal) {
    const pacer = new Pacer(signal);
    const total = missing.size;
    let savedAt = performance.now();
    this.onProgress(0, total);
    for await (const batch of this.#batches(snapshot, missing)) {
      await pacer.pause();
      const vectors = await embedded(embedder, [...batch.values()], signal);
      for (const [at, key] of [...batch.keys()].entries()) {
        store.add(key, vectors[at] as Float32Array);
        missing.delete(key);
      }
      if (performance.now() - savedAt > SAVE_EVERY_MS) {
        store.save();
        await store.load(pacer);
        for (const key of missing) if (store.get(key)) missing.delete(key);
        savedAt = performance.now();
      }
      this.onProgress(total - missing.size, total);
    }
  }

  /** The chunks that are still missing when their turn comes, by key. */
  async *#batches({ catalogue, files }: Snapshot, missing: ReadonlySet<number>): AsyncGenerator<Map<number, string>> {
    const chunksIn = async ({ id, records }: Entry): Promise<string[]> => {
      const file = files.get(id);
      if (!file || !records.some(([, ...keys]) => keys.some((key) => missing.has(key)))) return [];
      // A file that has gone meanwhile is left to the next search.
      return (await this.texts.of(file).catch(() => [])).flatMap(chunksOf);
    };
    let batch = new Map(
      UNRELATED_TEXTS.map((text) => [keyOf(text), text] as const).filter(([key]) => missing.has(key)),
    );
    for (const entry of shuffled(catalogue.entries)) {
      for (const chunk of await chunksIn(entry)) {
        const key = keyOf(chunk);
        if (missing.has(key)) batch.set(key, chunk);
        if (batch.size < CHUNKS_PER_CALL) continue;
        yield batch;
        batch = new Map();
      }
    }
    if (batch.size > 0) yield batch;
  }
}
