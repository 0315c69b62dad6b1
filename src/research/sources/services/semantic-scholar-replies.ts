import { z } from 'zod';
import { Refused, type Reply } from '../http/exchange.js';
import { jsonOf, unexpected } from '../http/service.js';
import { identifiers, withoutVersion } from '../ids.js';
import type { SourceRecord } from '../record.js';
import { TITLE_MARK } from './retraction-marks.js';

export const FIELDS = 'title,abstract,authors,year,publicationDate,externalIds,url,venue';

const text = z.string().nullish();
const paperSchema = z.object({
  paperId: z.string(),
  title: text,
  abstract: text,
  authors: z.array(z.object({ name: text })).nullish(),
  year: z.number().nullish(),
  publicationDate: text,
  externalIds: z.object({ DOI: text, ArXiv: text, PubMed: text, CorpusId: z.number().nullish() }).nullish(),
  url: text,
  venue: text,
});
const pageSchema = z.object({ total: z.number(), next: z.number().optional(), data: z.array(paperSchema).default([]) });
const failureSchema = z.object({ error: text, message: text });

const collapsed = (given: string | null | undefined): string => (given ?? '').replace(/\s+/g, ' ').trim();

function recordOf(paper: z.infer<typeof paperSchema>, askedAs?: string): SourceRecord {
  const { DOI, ArXiv, PubMed, CorpusId } = paper.externalIds ?? {};
  const title = collapsed(paper.title);
  const listed = [DOI, ArXiv && `arxiv:${ArXiv}`, PubMed && `pmid:${PubMed}`, `corpusid:${CorpusId}`];
  return {
    ...identifiers(`s2:${paper.paperId}`, [...listed, askedAs && withoutVersion(askedAs)]),
    title,
    abstract: collapsed(paper.abstract),
    authors: (paper.authors ?? []).flatMap(({ name }) => name || []),
    year: paper.year ?? undefined,
    date: paper.publicationDate ?? undefined,
    venue: paper.venue || undefined,
    url: paper.url || `https://www.semanticscholar.org/paper/${paper.paperId}`,
    retracted: TITLE_MARK.test(title),
    sources: ['semantic-scholar'],
  };
}

function bodyOf<Schema extends z.ZodType>(schema: Schema, reply: Reply): z.output<Schema> {
  const body = reply.status === 200 && jsonOf(schema, reply.text);
  if (body) return body;
  const { error, message } = jsonOf(failureSchema, reply.text) ?? {};
  if (reply.status === 400 && error) throw new Refused(error, 'invalid_input');
  const advice = reply.status === 403 ? '. Check the API key' : '';
  throw unexpected(reply, (error ?? message)?.concat(advice));
}

export function readPage(reply: Reply): { records: SourceRecord[]; next?: number } {
  const { data, next } = bodyOf(pageSchema, reply);
  return { records: data.map((paper) => recordOf(paper)), next };
}

export function readPaper(reply: Reply, askedAs: string): SourceRecord | undefined {
  if (reply.status === 404 && jsonOf(failureSchema, reply.text)?.error) return undefined;
  return recordOf(bodyOf(paperSchema, reply), askedAs);
}

export function readBatch(reply: Reply, ids: readonly string[]): (SourceRecord | undefined)[] {
  const papers = bodyOf(z.array(paperSchema.nullable()).length(ids.length), reply);
  return papers.map((paper, at) => (paper ? recordOf(paper, ids[at]) : undefined));
}
