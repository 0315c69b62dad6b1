/** A node's sources, shared by its research agents and its citation checker. */
import QuickLRU from 'quick-lru';
import { messageOf, SocietyError } from '../../errors.js';
import { SOURCE_NAMES, type SourceName } from '../../mission-kinds/research.js';
import { parseInput } from '../../operations/parse.js';
import type { FindEmbedder } from '../../search/embedder.js';
import { interleaved } from '../interleaved.js';
import { openSource } from './create-source.js';
import { canonicalId, withoutVersion } from './ids.js';
import { mergeCopies, mergeRecords } from './merge.js';
import { idsOf, type SearchRequest, type Skipped, type Source, type SourceRecord } from './record.js';
import { isIssuer, resolversOf } from './resolvers.js';
import { type SourceSettings, sourceSettingsSchema } from './settings.js';

const CACHED_IDS = 10_000;
/** After this a record is fetched again, so that a node that runs for months learns of retractions. */
const CACHED_FOR_MS = 6 * 3_600_000;

export interface GatherRequest {
  readonly sources: readonly SourceName[];
  readonly queries: readonly string[];
  readonly since?: Partial<Record<SourceName, SearchRequest['since']>>;
  /** For each query at each source. */
  readonly limit?: number;
  readonly signal?: AbortSignal;
  readonly onProgress?: SearchRequest['onProgress'];
}

export interface SourceOutcome {
  readonly name: SourceName;
  /** A source that fails part way is down, though what it gave before that is among the records. */
  readonly status: 'ok' | 'down';
  readonly count: number;
  /** With `ok`, it names a query that was refused while others were answered. */
  readonly error?: string;
  readonly skipped?: Skipped[];
}

export interface Gathered {
  /** The first hit of every source and query, then the second of each, and so on. */
  readonly records: SourceRecord[];
  readonly sources: SourceOutcome[];
}

export class Library {
  /** The sources that have settings, or else the four online ones. */
  readonly defaultSources: readonly SourceName[];
  readonly hasFiles: boolean;
  readonly #sources = new Map<SourceName, Source>();
  readonly #fetched = new QuickLRU<string, SourceRecord>({ maxSize: CACHED_IDS, maxAge: CACHED_FOR_MS });

  constructor(given: SourceSettings = {}, embedder: FindEmbedder = async () => undefined) {
    const settings = parseInput(sourceSettingsSchema, given);
    const configured = SOURCE_NAMES.filter((name) => settings[name]);
    const online = SOURCE_NAMES.filter((name) => name !== 'files');
    this.defaultSources = configured.length > 0 ? configured : online;
    this.hasFiles = settings.files !== undefined;
    for (const name of new Set([...online, ...configured]))
      this.#sources.set(name, openSource(name, settings[name] ?? {}, embedder));
  }

  /** Rejects only if the signal aborts: a source's failure is in its outcome. */
  async gather(request: GatherRequest): Promise<Gathered> {
    const answers = await Promise.all([...new Set(request.sources)].map((name) => this.#search(name, request)));
    return {
      records: mergeRecords(interleaved(answers.flatMap(({ lists }) => lists))),
      sources: answers.map(({ outcome }) => outcome),
    };
  }

  /** Undefined if no allowed source has it. Rejects with `unavailable` if one that might have it is down. */
  async lookup(
    written: string,
    allowed: readonly SourceName[],
    signal?: AbortSignal,
  ): Promise<SourceRecord | undefined> {
    const id = canonicalId(written);
    if (!id) return undefined;
    const [copy, ...copies] = this.remembered(id, allowed);
    if (copy) return mergeCopies([copy, ...copies]);

    let failure: unknown;
    for (const name of resolversOf(id, allowed)) {
      try {
        const [record] = await this.ask(name, [id], signal);
        if (record || isIssuer(name, id)) return record;
      } catch (error) {
        signal?.throwIfAborted();
        failure ??= error;
      }
    }
    if (failure) throw failure;
    return undefined;
  }

  /** Each allowed source's own copy of a work, as far as this node has lately fetched them. Never a file. */
  remembered(id: string, allowed: readonly SourceName[]): SourceRecord[] {
    const copiesOf = (known: string): SourceRecord[] =>
      allowed.flatMap((name) => this.#fetched.get(`${name} ${known}`) ?? []);
    const direct = copiesOf(id);
    // Another version of the same arXiv paper may say something else.
    const others = direct.flatMap(idsOf).filter((other) => withoutVersion(other) !== withoutVersion(id));
    const isAnotherSource = ({ sources }: SourceRecord) => !direct.some((copy) => copy.sources[0] === sources[0]);
    return [...new Set([...direct, ...others.flatMap(copiesOf).filter(isAnotherSource)])];
  }

  /** Looks up canonical IDs in one source, bypassing the cache. */
  async ask(
    name: SourceName,
    ids: readonly string[],
    signal?: AbortSignal,
    onSkipped?: (skipped: Skipped) => void,
  ): Promise<(SourceRecord | undefined)[]> {
    const records = await this.#source(name).lookupMany(ids, { signal, onSkipped });
    for (const [at, id] of ids.entries()) {
      const record = records[at];
      // An old version must not stand in for the newest.
      if (record) this.#remember(name, record, id === withoutVersion(id) ? idsOf(record) : [id]);
    }
    return records;
  }

  #source(name: SourceName): Source {
    const source = this.#sources.get(name);
    if (!source) throw new SocietyError('unavailable', 'files is unavailable: this node has no folder of documents.');
    return source;
  }

  #remember(name: SourceName, record: SourceRecord, ids: readonly string[]): void {
    if (name !== 'files') for (const id of ids) this.#fetched.set(`${name} ${id}`, record);
  }

  async #search(name: SourceName, { queries, since, limit, signal, onProgress }: GatherRequest) {
    const lists: SourceRecord[][] = [];
    const skipped = new Map<string, Skipped>();
    const onSkipped = (file: Skipped): void => void skipped.set(file.id, file);
    let error: string | undefined;
    let isDown = false;
    for (const query of new Set(queries)) {
      try {
        const request = { query, since: since?.[name], limit, signal, onSkipped, onProgress };
        const records = await this.#source(name).search(request);
        for (const record of records) this.#remember(name, record, idsOf(record));
        lists.push(records);
      } catch (thrown) {
        signal?.throwIfAborted();
        isDown = !(thrown instanceof SocietyError && thrown.code === 'invalid_input');
        error = isDown ? messageOf(thrown) : `For ${JSON.stringify(query)}: ${messageOf(thrown)}`;
        if (isDown) break;
      }
    }
    const outcome: SourceOutcome = {
      name,
      status: isDown || (error && lists.length === 0) ? 'down' : 'ok',
      count: new Set(lists.flat().map(({ id }) => id)).size,
      ...(error && { error }),
      ...(skipped.size > 0 && { skipped: [...skipped.values()] }),
    };
    return { lists, outcome };
  }
}
