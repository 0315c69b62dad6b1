import { Service } from '../http/service.js';
import { bareId } from '../ids.js';
import type { SourceRecord } from '../record.js';
import { dayOf, type Search, wordsOf } from '../request.js';
import type { ServiceSettings } from '../settings.js';
import { type Found, OnlineSource } from './online-source.js';

/** A work carries its whole list of references, so a page of the 1,000 allowed can be very large. */
const PAGE_SIZE = 200;

export class Crossref extends OnlineSource {
  readonly name = 'crossref';
  protected readonly kinds = ['doi'] as const;
  /** Single records may be asked for faster than lists, and only they follow an alias. */
  protected readonly batchSize = 1;
  readonly #service: Service;
  readonly #mailto: string | undefined;

  constructor(settings: ServiceSettings) {
    super();
    const { apiKey, contact } = settings;
    this.#service = new Service(this.name, settings, apiKey ? { 'crossref-plus-api-token': `Bearer ${apiKey}` } : {});
    this.#mailto = contact;
  }

  protected async *pages({ query, since, limit, signal }: Search): AsyncGenerator<SourceRecord[]> {
    const { readList } = await import('./crossref-replies.js');
    const asked = {
      query: wordsOf(query).join(' '),
      // The index date would also bring back every old work that gains a citation.
      filter: since && `from-created-date:${dayOf(since)}`,
      rows: Math.min(limit, PAGE_SIZE),
      sort: 'relevance',
      mailto: this.#mailto,
    };
    let count = 0;
    // The same cursor can come back for page after page, so only the count tells the end.
    for (let cursor: string | null | undefined = '*'; cursor; ) {
      const call = { path: '/works', query: { ...asked, cursor }, isOnceOnly: cursor !== '*', signal };
      const page: ReturnType<typeof readList> = await this.#service.call(call, readList);
      yield page.records;
      count += page.records.length;
      if (page.total === undefined ? page.records.length < asked.rows : count >= page.total) return;
      cursor = page.cursor;
    }
  }

  protected async fetchBatch([id = '']: string[], signal?: AbortSignal): Promise<Found[]> {
    const { readWork } = await import('./crossref-replies.js');
    const path = `/works/${encodeURIComponent(bareId(id))}`;
    const call = { path, query: { mailto: this.#mailto }, isSingleRecord: true, signal };
    return [await this.#service.call(call, (reply) => readWork(reply, id))];
  }
}
