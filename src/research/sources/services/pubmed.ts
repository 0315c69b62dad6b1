import { Service } from '../http/service.js';
import { bareId, kindOf } from '../ids.js';
import { idsOf, type SourceRecord } from '../record.js';
import { dayOf, requiredTerms, type Search, windowEnd } from '../request.js';
import type { ServiceSettings } from '../settings.js';
import { type Found, OnlineSource } from './online-source.js';

/** Few enough IDs for the URL of one efetch. */
const PAGE_SIZE = 100;
const MAX_RESULTS = 9_999;

const slashed = (date: Date): string => dayOf(date).replaceAll('-', '/');

export class Pubmed extends OnlineSource {
  readonly name = 'pubmed';
  protected readonly kinds = ['pmid', 'doi'] as const;
  protected readonly batchSize = PAGE_SIZE / 4;
  readonly #service: Service;
  readonly #always: Record<string, string | undefined>;

  constructor(settings: ServiceSettings) {
    super();
    this.#service = new Service(this.name, settings);
    this.#always = { db: 'pubmed', tool: 'society-node', email: settings.contact, api_key: settings.apiKey };
  }

  protected async *pages({ query, since, limit, signal }: Search): AsyncGenerator<SourceRecord[]> {
    const term = requiredTerms(query).join(' AND ');
    const window = since && { datetype: 'edat', mindate: slashed(since), maxdate: slashed(windowEnd(since)) };
    let retstart = 0;
    let total = 0;
    do {
      const retmax = Math.min(limit, PAGE_SIZE, MAX_RESULTS - retstart);
      const page = await this.#esearch({ term, retstart, retmax, sort: 'relevance', ...window }, signal);
      const pmids = page.pmids.slice(0, retmax);
      const rankOf = ({ id }: SourceRecord): number => pmids.indexOf(bareId(id));
      const records = await this.#efetch(pmids, signal);
      yield records.toSorted((a, b) => rankOf(a) - rankOf(b));
      retstart += pmids.length;
      total = page.total;
    } while (retstart < Math.min(total, MAX_RESULTS));
  }

  protected async fetchBatch(ids: string[], signal?: AbortSignal): Promise<Found[]> {
    const ofKind = (kind: string): string[] => ids.filter((id) => kindOf(id) === kind).map(bareId);
    const term = ofKind('doi')
      .map((doi) => `"${doi.replaceAll('"', '')}"[doi]`)
      .join(' OR ');
    const byDoi = term ? (await this.#esearch({ term, retmax: PAGE_SIZE }, signal)).pmids : [];
    const records = await this.#efetch([...new Set([...ofKind('pmid'), ...byDoi])], signal);
    return ids.map((id) => records.find((record) => idsOf(record).includes(id)));
  }

  async #esearch(asked: Record<string, string | number>, signal?: AbortSignal) {
    const { readSearch } = await import('./pubmed-replies.js');
    const query = { ...this.#always, ...asked, retmode: 'json' };
    return this.#service.call({ path: '/esearch.fcgi', query, signal }, readSearch);
  }

  async #efetch(pmids: string[], signal?: AbortSignal): Promise<SourceRecord[]> {
    if (pmids.length === 0) return [];
    const { readArticles } = await import('./pubmed-replies.js');
    const query = { ...this.#always, id: pmids.join(','), retmode: 'xml' };
    return this.#service.call({ path: '/efetch.fcgi', query, signal }, readArticles);
  }
}
