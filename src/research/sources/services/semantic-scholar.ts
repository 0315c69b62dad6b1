import { interleaved } from '../../interleaved.js';
import { Service } from '../http/service.js';
import { bareId, kindOf, withoutVersion } from '../ids.js';
import type { SourceRecord } from '../record.js';
import { dayOf, type Search, wordsOf } from '../request.js';
import type { ServiceSettings } from '../settings.js';
import { type Found, OnlineSource } from './online-source.js';
import { FIELDS, readBatch, readPage, readPaper } from './semantic-scholar-replies.js';

const PAGE_SIZE = 100;
const MAX_RESULTS = 1_000;

function ownFormOf(id: string): string {
  const bare = bareId(withoutVersion(id));
  return kindOf(id) === 's2' ? bare.replace('corpusid', 'CorpusId') : `${kindOf(id).toUpperCase()}:${bare}`;
}

/** The service takes a DOI's slashes as they are, but a URL would resolve `..` between two of them. */
function pathOf(id: string): string {
  const encoded = encodeURIComponent(ownFormOf(id)).replace('%3A', ':');
  return `/paper/${encoded.replace(/%2F(?!\.)/g, '/')}`;
}

/** The service dates a paper whose day it does not know to 1 January, so that day of the year is searched as well. */
function periodsFrom(since: Date | undefined): (string | undefined)[] {
  if (!since) return [undefined];
  const [day, newYear] = [dayOf(since), `${since.getUTCFullYear()}-01-01`];
  return day === newYear ? [`${day}:`] : [`${day}:`, `${newYear}:${newYear}`];
}

export class SemanticScholar extends OnlineSource {
  readonly name = 'semantic-scholar';
  protected readonly kinds = ['s2', 'doi', 'arxiv', 'pmid'] as const;
  protected readonly batchSize = 500;
  readonly #service: Service;

  constructor(settings: ServiceSettings) {
    super();
    this.#service = new Service(this.name, settings, settings.apiKey ? { 'x-api-key': settings.apiKey } : {});
  }

  protected async *pages(search: Search): AsyncGenerator<SourceRecord[]> {
    const lists = periodsFrom(search.since).map((period) => this.#pagesIn(period, search));
    for (;;) {
      const pages = await Promise.all(lists.map((list) => list.next()));
      if (pages.every(({ done }) => done)) return;
      yield interleaved(pages.map(({ value }) => value ?? []));
    }
  }

  async *#pagesIn(
    period: string | undefined,
    { query, limit, signal }: Search,
  ): AsyncGenerator<SourceRecord[], undefined> {
    const asked = {
      // A hyphenated term finds nothing.
      query: wordsOf(query).join(' ').replaceAll('-', ' '),
      publicationDateOrYear: period,
      fields: FIELDS,
    };
    for (let offset = 0; offset < MAX_RESULTS; ) {
      const paging = { offset, limit: Math.min(limit, PAGE_SIZE, MAX_RESULTS - offset) };
      const page = await this.#service.call(
        { path: '/paper/search', query: { ...asked, ...paging }, signal },
        readPage,
      );
      yield page.records;
      offset = page.next ?? MAX_RESULTS;
    }
  }

  protected async fetchBatch(ids: string[], signal?: AbortSignal): Promise<Found[]> {
    const [id = ''] = ids;
    const query = { fields: FIELDS };
    if (ids.length === 1) {
      return [await this.#service.call({ path: pathOf(id), query, signal }, (reply) => readPaper(reply, id))];
    }
    const call = { path: '/paper/batch', query, json: { ids: ids.map(ownFormOf) }, signal };
    return this.#service.call(call, (reply) => readBatch(reply, ids));
  }
}
