/** A folder of documents as a source. A file is read again whenever it has changed. */
import { lstat } from 'node:fs/promises';
import { resolve } from 'node:path';
import MiniSearch from 'minisearch';
import type { FindEmbedder } from '../../../search/embedder.js';
import { indexTerms, queryTerms } from '../../../search/terms.js';
import { canonicalId } from '../ids.js';
import type { LookupOptions, SearchRequest, Source, SourceRecord } from '../record.js';
import { checkedSearch, notAnId } from '../request.js';
import { readDocument } from './document.js';
import { faultOf, findDocument, type Listed, listDocuments } from './listing.js';

/** A shorter term is a prefix of too many words to be useful, so it matches only whole words. */
const PREFIX_FROM_CHARS = 5;

interface Reading {
  readonly stamp: string;
  readonly changedAt: number;
  readonly record: Promise<SourceRecord>;
}

export class Folder implements Source {
  readonly name = 'files';
  readonly #root: string;
  readonly #readings = new Map<string, Reading>();
  readonly #indexed = new Map<string, SourceRecord>();
  readonly #index = new MiniSearch<SourceRecord>({
    fields: ['title', 'text'],
    tokenize: indexTerms,
    processTerm: (term) => term,
    searchOptions: { tokenize: queryTerms, boost: { title: 2 }, prefix: (term) => term.length >= PREFIX_FROM_CHARS },
  });

  constructor(
    path: string,
    readonly findEmbedder: FindEmbedder,
  ) {
    this.#root = resolve(path);
  }

  async search(request: SearchRequest): Promise<SourceRecord[]> {
    const { query, since, limit, signal, onSkipped = () => {} } = checkedSearch(request);
    const listed = await listDocuments(this.#root, onSkipped);
    const readable = new Set<string>();
    const recent = new Set<string>();
    for (const file of listed) {
      signal?.throwIfAborted();
      try {
        const { record, changedAt } = await this.#read(file);
        this.#addToIndex(await record);
        readable.add(file.id);
        if (!since || changedAt >= since.getTime()) recent.add(file.id);
      } catch (error) {
        onSkipped({ id: file.id, reason: faultOf(error) });
      }
    }
    const present = new Set(listed.map(({ id }) => id));
    for (const id of this.#readings.keys()) if (!present.has(id)) this.#readings.delete(id);
    for (const id of this.#indexed.keys()) if (!readable.has(id)) this.#removeFromIndex(id);

    return this.#index
      .search(query, { filter: ({ id }) => recent.has(id) })
      .sort((a, b) => b.score - a.score || (a.id < b.id ? -1 : 1))
      .slice(0, limit)
      .flatMap(({ id }) => this.#indexed.get(id) ?? []);
  }

  /** Takes a path within the folder too, with no `file:` before it. */
  async lookup(written: string, { signal }: LookupOptions = {}): Promise<SourceRecord | undefined> {
    signal?.throwIfAborted();
    const id = typeof written === 'string' && canonicalId(`file:${written.replace(/^\s*file:/i, '')}`);
    if (!id) throw notAnId(this.name, written);
    const file = await findDocument(this.#root, id);
    // A file that cannot be read is no record here, just as in a search.
    return (
      file &&
      this.#read(file)
        .then(({ record }) => record)
        .catch(() => undefined)
    );
  }

  async lookupMany(ids: readonly string[], options?: LookupOptions): Promise<(SourceRecord | undefined)[]> {
    const found = [];
    for (const id of ids) found.push(await this.lookup(id, options));
    return found;
  }

  async #read(file: Listed): Promise<Reading> {
    const { ino, size, mtimeMs, ctimeMs } = await lstat(file.path);
    const stamp = `${ino} ${size} ${mtimeMs} ${ctimeMs}`;
    const known = this.#readings.get(file.id);
    if (known?.stamp === stamp) return known;
    // A file that was moved or unpacked into the folder keeps its old mtime, but not its ctime.
    const reading = { stamp, changedAt: Math.max(mtimeMs, ctimeMs), record: readDocument(file, size) };
    this.#readings.set(file.id, reading);
    reading.record.catch((error) => {
      // An error such as too many open files can clear with no change to the file, so the file is read again next time.
      if ((error as NodeJS.ErrnoException).syscall) this.#readings.delete(file.id);
    });
    return reading;
  }

  #addToIndex(record: SourceRecord): void {
    if (this.#indexed.get(record.id) === record) return;
    this.#removeFromIndex(record.id);
    this.#indexed.set(record.id, record);
    this.#index.add(record);
  }

  #removeFromIndex(id: string): void {
    const record = this.#indexed.get(id);
    if (record) this.#index.remove(record);
    this.#indexed.delete(id);
  }
}
