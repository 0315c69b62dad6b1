/** What the four online sources have in common: checked input, paging up to a limit, and lookups in batches. */
import { canonicalId, type IdKind, kindOf } from '../ids.js';
import type { LookupOptions, SearchRequest, Source, SourceRecord } from '../record.js';
import { checkedSearch, notAnId, type Search } from '../request.js';
import type { ServiceName } from '../settings.js';

export type Found = SourceRecord | undefined;

export abstract class OnlineSource implements Source {
  abstract readonly name: ServiceName;
  /** An ID of any other kind is `invalid_input`. */
  protected abstract readonly kinds: readonly IdKind[];
  protected abstract readonly batchSize: number;

  /** A page is asked for only if those before it have not filled the limit. */
  protected abstract pages(search: Search): AsyncGenerator<SourceRecord[]>;
  protected abstract fetchBatch(ids: string[], signal?: AbortSignal): Promise<Found[]>;

  async search(request: SearchRequest): Promise<SourceRecord[]> {
    const search = checkedSearch(request);
    const found = new Map<string, SourceRecord>();
    for await (const page of this.pages(search)) {
      const before = found.size;
      for (const record of page) if (!found.has(record.id)) found.set(record.id, record);
      // A server that repeats a page would otherwise be asked for ever.
      if (found.size >= search.limit || found.size === before) break;
    }
    return [...found.values()].slice(0, search.limit);
  }

  async lookup(id: string, options?: LookupOptions): Promise<Found> {
    return (await this.lookupMany([id], options))[0];
  }

  async lookupMany(written: readonly string[], { signal }: LookupOptions = {}): Promise<Found[]> {
    const ids = written.map((given) => {
      const id = canonicalId(String(given));
      if (!id || !this.kinds.includes(kindOf(id))) throw notAnId(this.name, given);
      return id;
    });
    const found: Found[] = [];
    for (let at = 0; at < ids.length; at += this.batchSize) {
      found.push(...(await this.fetchBatch(ids.slice(at, at + this.batchSize), signal)));
    }
    return found;
  }
}
