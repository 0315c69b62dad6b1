import { Service } from '../http/service.js';
import { bareId } from '../ids.js';
import { idsOf, type SourceRecord } from '../record.js';
import { dayOf, requiredTerms, type Search, windowEnd } from '../request.js';
import type { ServiceSettings } from '../settings.js';
import { type Found, OnlineSource } from './online-source.js';

const PAGE_SIZE = 500;
const MAX_RESULTS = 30_000;

const minuteOf = (date: Date): string => date.toISOString().slice(0, 16).replace(/\D/g, '');

function searchQuery({ query, since }: Search): string {
  const terms = requiredTerms(query).map((term) => `all:${term}`);
  if (since) terms.push(`submittedDate:[${minuteOf(since)} TO ${dayOf(windowEnd(since)).replaceAll('-', '')}2359]`);
  return terms.join(' AND ');
}

export class Arxiv extends OnlineSource {
  readonly name = 'arxiv';
  protected readonly kinds = ['arxiv'] as const;
  protected readonly batchSize = 100;
  readonly #service: Service;

  constructor(settings: ServiceSettings) {
    super();
    this.#service = new Service(this.name, settings);
  }

  protected async *pages(search: Search): AsyncGenerator<SourceRecord[]> {
    const { readFeed } = await import('./arxiv-feed.js');
    let start = 0;
    let total = 0;
    do {
      const query = {
        search_query: searchQuery(search),
        start,
        max_results: Math.min(search.limit, PAGE_SIZE, MAX_RESULTS - start),
        sortBy: 'relevance',
        sortOrder: 'descending',
      };
      const page = await this.#service.call({ query, signal: search.signal }, (reply) => {
        const feed = readFeed(reply);
        const isGap = feed.records.length === 0 && start < Math.max(total, feed.total);
        if (isGap) throw new Error('it sent an empty page before the end of the results');
        return feed;
      });
      yield page.records;
      start += page.records.length;
      total = page.total;
    } while (start < Math.min(total, MAX_RESULTS));
  }

  protected async fetchBatch(ids: string[], signal?: AbortSignal): Promise<Found[]> {
    const { readFeed } = await import('./arxiv-feed.js');
    const query = { id_list: ids.map(bareId).join(','), max_results: ids.length };
    const { records } = await this.#service.call({ query, signal }, readFeed);
    // The reply omits unknown IDs, so records are matched by ID and not by position. No version means the newest.
    const newestFirst = records.toSorted((a, b) =>
      `${b.otherIds[0]}`.localeCompare(`${a.otherIds[0]}`, 'en', { numeric: true }),
    );
    return ids.map((id) => newestFirst.find((record) => idsOf(record).includes(id)));
  }
}
