/** A folder of documents as a source. Each search first brings its index in the user's cache up to date. */
import { resolve } from 'node:path';
import { raceSignal } from 'race-signal';
import type { Embedder, FindEmbedder } from '../../../search/embedder.js';
import { canonicalId } from '../ids.js';
import type { IndexProgress, LookupOptions, SearchRequest, Skipped, Source, SourceRecord } from '../record.js';
import { checkedSearch, notAnId, type Search } from '../request.js';
import { recordWithId } from './document.js';
import { fileIdOf } from './formats.js';
import { IndexFolders } from './index/layout.js';
import { type Hit, ranked } from './index/ranking.js';
import { type Snapshot, TextIndex } from './index/text-index.js';
import { type EmbeddedQuery, embedded, VectorIndex } from './index/vector-index.js';
import { documentFinder, faultOf, type Stamped } from './listing.js';
import { Pacer } from './pacer.js';

const TIDY_EVERY_MS = 24 * 3_600_000;

async function embedQuery(embedder: Embedder, { query, signal }: Search): Promise<EmbeddedQuery | undefined> {
  const [vector] = await embedded(embedder, [query], signal, 'query');
  return vector && { embedder, vector };
}

export class Folder implements Source {
  readonly name = 'files';
  readonly #root: string;
  readonly #folders: IndexFolders;
  readonly #index: TextIndex;
  readonly #vectors: VectorIndex;
  /** Each of them waits for the indexing, whichever one is doing it. */
  readonly #searches = new Set<Search>();
  #tidiedAt = -Infinity;

  constructor(
    path: string,
    private readonly findEmbedder: FindEmbedder,
  ) {
    const reporter = (stage: IndexProgress['stage']) => (done: number, total: number) => {
      for (const { onProgress } of this.#searches) onProgress?.({ stage, done, total });
    };
    this.#root = resolve(path);
    this.#folders = new IndexFolders(this.#root);
    this.#index = new TextIndex(this.#root, this.#folders, reporter('reading'));
    this.#vectors = new VectorIndex(this.#folders, this.#index.texts, reporter('embedding'));
  }

  async search(request: SearchRequest): Promise<SourceRecord[]> {
    const search = checkedSearch(request);
    const { query, since, signal, onSkipped } = search;
    signal?.throwIfAborted();
    this.#searches.add(search);
    try {
      // The model starts first, to load while the folder is listed. If both fail, the folder's fault is reported.
      const finding = this.findEmbedder();
      const embedding = finding.then((embedder) => embedder && embedQuery(embedder, search));
      embedding.catch(() => {});
      const embedder = await raceSignal(
        finding.catch(() => undefined),
        signal,
      );
      const snapshot = await this.#index.current(signal);
      for (const file of snapshot.skipped) onSkipped?.(file);
      if (embedder) await this.#vectors.preload(signal);
      const meant = await raceSignal(embedding, signal);
      const nearness = meant && (await this.#vectors.nearness(meant, snapshot, signal));
      const records = await this.#recordsOf(ranked(snapshot.catalogue, query, since, nearness), snapshot, search);
      this.#tidy();
      return records;
    } finally {
      this.#searches.delete(search);
    }
  }

  /** Takes a path within the folder too, with no `file:` before it. */
  async lookup(id: string, options?: LookupOptions): Promise<SourceRecord | undefined> {
    return (await this.lookupMany([id], options))[0];
  }

  async lookupMany(ids: readonly string[], options: LookupOptions = {}): Promise<(SourceRecord | undefined)[]> {
    const pacer = new Pacer(options.signal);
    const find = documentFinder(this.#root);
    const found = [];
    for (const written of ids) {
      if (pacer.isDue) await pacer.pause();
      const id = typeof written === 'string' && canonicalId(`file:${written.replace(/^\s*file:/i, '')}`);
      if (!id) throw notAnId(this.name, written);
      const skip = ({ reason }: Skipped): void => options.onSkipped?.({ id, reason });
      const file = find(fileIdOf(id), skip);
      found.push(file && recordWithId(await this.#read(file, skip), id));
    }
    return found;
  }

  async #recordsOf(hits: Iterable<Hit>, { files }: Snapshot, search: Search): Promise<SourceRecord[]> {
    const pacer = new Pacer(search.signal);
    const read = new Map<string, readonly SourceRecord[]>();
    const records: SourceRecord[] = [];
    for (const { fileId, position } of hits) {
      if (records.length === search.limit) break;
      if (pacer.isDue) await pacer.pause();
      if (!read.has(fileId)) read.set(fileId, await this.#read(files.get(fileId) as Stamped, search.onSkipped));
      const record = read.get(fileId)?.[position];
      if (record) records.push(record);
    }
    return records;
  }

  #read(file: Stamped, skip?: (skipped: Skipped) => void): Promise<readonly SourceRecord[]> {
    return this.#index.texts.of(file).catch((error) => {
      skip?.({ id: file.id, reason: faultOf(error) });
      return [];
    });
  }

  /** The search does not wait for it. */
  #tidy(): void {
    if (performance.now() - this.#tidiedAt < TIDY_EVERY_MS) return;
    this.#tidiedAt = performance.now();
    void this.#folders.removeUnused();
  }
}
