/** Loopback stand-ins for the online sources: one that answers as a test says, and four that replay recorded replies. */
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { ServiceName } from '../../src/research/sources/settings.js';
import { findData } from './data.js';

export interface Asked {
  readonly path: string;
  readonly query: Record<string, string>;
  readonly headers: IncomingHttpHeaders;
  readonly body: string;
}

export type Answer = string | { status?: number; headers?: Record<string, string>; body?: string | Buffer };
export type Answerer = (asked: Asked, earlier: number) => Answer | Promise<Answer>;

export interface Stub {
  readonly baseUrl: string;
  readonly requests: Asked[];
  /** Replace it to change how the server answers from now on. */
  answer: Answerer;
  close(): Promise<void>;
}

export async function serve(answer: Answerer): Promise<Stub> {
  const server = createServer(async (request, response) => {
    const url = new URL(request.url ?? '/', 'http://127.0.0.1');
    const asked = {
      path: decodeURIComponent(url.pathname),
      query: Object.fromEntries(url.searchParams),
      headers: request.headers,
      body: await text(request).catch(() => ''),
    };
    const given = await stub.answer(asked, stub.requests.push(asked) - 1);
    const { status = 200, headers = {}, body = '' } = typeof given === 'string' ? { body: given } : given;
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stub: Stub = {
    baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [],
    answer,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
  return stub;
}

let folder: { path: string | undefined } | undefined;
const recordings = (): string | undefined => {
  folder ??= { path: findData('sources') };
  return folder.path;
};

/** If it is false this says so, and tests that replay should skip. */
export const hasRecordings = (): boolean => recordings() !== undefined;
export const recorded = (name: string): string => readFileSync(join(recordings() ?? '', name), 'utf8');

/** The recordings of the given names, cut into their records, so that any IDs can be answered together. */
const piecesOf = (names: string[], piece: RegExp): string[] =>
  names.flatMap((name) => recorded(name).match(piece) ?? []);

const arxiv: Answerer = ({ query }) => {
  if (!query.id_list) {
    const page = { '0': 'search-page1', '10': 'search-page2' }[query.start ?? '0'];
    // Only two pages were recorded, so the total is made to say that they are all there is.
    return recorded(`arxiv/${page ?? 'empty'}.xml`).replace(/(?<=totalResults>)[1-9]\d*/, '20');
  }
  const names = ['search-page1', 'search-page2', 'lookup', 'lookup-old-style-id', 'lookup-title-is-zero'];
  const ids = query.id_list.split(',');
  const entries = piecesOf(
    names.map((name) => `arxiv/${name}.xml`),
    /<entry>[\s\S]*?<\/entry>/g,
  ).filter((entry) => ids.some((id) => entry.includes(`/abs/${id}v`) || entry.includes(`/abs/${id}<`)));
  return recorded('arxiv/empty.xml').replace('</feed>', () => `${entries.join('')}</feed>`);
};

/** The recorded searches and fetches do not belong together, so a search lists the articles that can be fetched. */
const pubmed: Answerer = ({ path, query }) => {
  const names = ['two', 'structured-abstract', 'mathml-collective-author', 'medlinedate', 'retracted', 'book'];
  const articles = piecesOf(
    names.map((name) => `pubmed/efetch-${name}.xml`),
    /<(Pubmed(?:Book)?Article)>[\s\S]*?<\/\1>/g,
  );
  const pmidOf = (article: string): string => /<PMID[^>]*>(\d+)/.exec(article)?.[1] ?? '';
  if (path.endsWith('efetch.fcgi')) {
    const wanted = articles.filter((article) => query.id?.split(',').includes(pmidOf(article)));
    return `<PubmedArticleSet>${wanted.join('')}</PubmedArticleSet>`;
  }
  const dois = [...(query.term ?? '').matchAll(/"([^"]+)"\[doi\]/g)].map(([, doi]) => `>${doi}<`);
  const hits = articles.filter(
    (article) => dois.length === 0 || dois.some((doi) => article.toLowerCase().includes(doi)),
  );
  const idlist = hits
    .map(pmidOf)
    .slice(Number(query.retstart ?? 0))
    .slice(0, Number(query.retmax ?? 20));
  return JSON.stringify({ esearchresult: { count: `${hits.length}`, idlist } });
};

const crossref: Answerer = ({ path, query }) => {
  if (path === '/works') return recorded(`crossref/${query.cursor === '*' ? 'search' : 'search-page2'}.json`);
  const names = ['search', 'search-page2', 'list-missing-title', 'list-retraction-notice'];
  const work = [...names, 'work-jats-abstract', 'work-corrected', 'work-retracted']
    .map((name) => JSON.parse(recorded(`crossref/${name}.json`)).message)
    .flatMap((message): { DOI: string }[] => message.items ?? [message])
    .find(({ DOI }) => path.toLowerCase() === `/works/${DOI.toLowerCase()}`);
  return work
    ? JSON.stringify({ status: 'ok', message: work })
    : { status: 404, body: recorded('crossref/not-found.txt') };
};

const semanticScholar: Answerer = ({ path, query, body }) => {
  if (path === '/paper/search') return recorded(`semantic-scholar/${query.offset === '0' ? 'search' : 'empty'}.json`);
  type Paper = { paperId: string; externalIds?: Record<string, string | number> } | null;
  const papers = ['search', 'paper', 'batch-with-null']
    .map((name) => JSON.parse(recorded(`semantic-scholar/${name}.json`)))
    .flatMap((reply): Paper[] => reply.data ?? reply);
  const find = (id: string): Paper => {
    const bare = id.replace(/^\w+:/, '').toLowerCase();
    const has = (paper: Paper) =>
      [paper?.paperId, ...Object.values(paper?.externalIds ?? {})].some((own) => `${own}`.toLowerCase() === bare);
    return papers.find(has) ?? null;
  };
  if (path === '/paper/batch') return JSON.stringify(JSON.parse(body).ids.map(find));
  const paper = find(path.slice('/paper/'.length));
  return paper ? JSON.stringify(paper) : { status: 404, body: recorded('semantic-scholar/not-found.json') };
};

export interface Replay {
  /** A node's `sources` option. */
  readonly settings: Record<ServiceName, { baseUrl: string }>;
  readonly servers: Record<ServiceName, Stub>;
  close(): Promise<void>;
}

/** Every search gets the same recorded hits, whatever its query, and each of them can be looked up. */
export async function startReplay(): Promise<Replay> {
  const servers = {
    arxiv: await serve(arxiv),
    pubmed: await serve(pubmed),
    crossref: await serve(crossref),
    'semantic-scholar': await serve(semanticScholar),
  };
  const settings = Object.fromEntries(Object.entries(servers).map(([name, { baseUrl }]) => [name, { baseUrl }]));
  return {
    settings: settings as Replay['settings'],
    servers,
    close: async () => void (await Promise.all(Object.values(servers).map((server) => server.close()))),
  };
}
