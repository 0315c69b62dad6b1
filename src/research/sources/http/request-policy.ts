/** Each service's URL, rate limit, timeout and retries. */
import type { ServiceName, ServiceSettings } from '../settings.js';

export interface RequestPolicy {
  readonly baseUrl: string;
  readonly intervalMs: number;
  readonly recordIntervalMs: number;
  readonly timeoutMs: number;
  readonly retries: number;
  readonly retryDelayMs: number;
}

type Published = Pick<RequestPolicy, 'baseUrl' | 'intervalMs' | 'retryDelayMs'> & { recordIntervalMs?: number };

const PUBLISHED: Record<ServiceName, (settings: ServiceSettings) => Published> = {
  arxiv: () => ({ baseUrl: 'https://export.arxiv.org/api/query', intervalMs: 3_000, retryDelayMs: 3_000 }),
  pubmed: ({ apiKey }) => ({
    baseUrl: 'https://eutils.ncbi.nlm.nih.gov/entrez/eutils',
    intervalMs: apiKey ? 100 : 370,
    retryDelayMs: 1_000,
  }),
  crossref: ({ apiKey, contact }) => ({
    baseUrl: 'https://api.crossref.org',
    intervalMs: apiKey || contact ? 334 : 1_000,
    recordIntervalMs: apiKey || contact ? 100 : 200,
    retryDelayMs: 1_000,
  }),
  'semantic-scholar': () => ({
    baseUrl: 'https://api.semanticscholar.org/graph/v1',
    intervalMs: 1_000,
    retryDelayMs: 5_000,
  }),
};

const ON_LOOPBACK: Omit<Published, 'baseUrl'> = { intervalMs: 0, retryDelayMs: 10 };

export const isLoopback = (url: string): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);

export function policyFor(name: ServiceName, settings: ServiceSettings): RequestPolicy {
  const published = PUBLISHED[name](settings);
  const baseUrl = new URL(settings.baseUrl ?? published.baseUrl).href.replace(/\/+$/, '');
  const usual = isLoopback(baseUrl) ? ON_LOOPBACK : published;
  return {
    baseUrl,
    intervalMs: settings.intervalMs ?? usual.intervalMs,
    recordIntervalMs: settings.intervalMs ?? usual.recordIntervalMs ?? usual.intervalMs,
    timeoutMs: settings.timeoutMs ?? 30_000,
    retries: settings.retries ?? 3,
    retryDelayMs: settings.retryDelayMs ?? usual.retryDelayMs,
  };
}
