import { z } from 'zod';
import { Refused, type Reply } from '../http/exchange.js';
import { jsonOf, unexpected } from '../http/service.js';
import { identifiers } from '../ids.js';
import type { SourceRecord } from '../record.js';
import { plainText } from './markup.js';
import { TITLE_MARK } from './retraction-marks.js';

/** The updates that retract a work. Corrections, new versions and expressions of concern do not. */
const RETRACTING = /^(retraction|withdrawal|removal)$/i;

const text = z.string().nullish();
const texts = z.array(text).nullish();
const updates = z.array(z.object({ DOI: text, type: text })).nullish();

const workSchema = z.object({
  DOI: z.string(),
  title: texts,
  subtitle: texts,
  'container-title': texts,
  abstract: text,
  author: z.array(z.object({ given: text, family: text, name: text })).nullish(),
  issued: z.object({ 'date-parts': z.array(z.array(z.number().nullable())).nullish() }).nullish(),
  created: z.object({ 'date-time': text }).nullish(),
  'updated-by': updates,
  'update-to': updates,
});
const oneSchema = z.object({ message: workSchema });
const listSchema = z.object({
  message: z.object({ items: z.array(workSchema), 'total-results': z.number().optional(), 'next-cursor': text }),
});
const failureSchema = z.object({ message: z.array(z.object({ message: z.string() })) });

/** `update-to` is set on a notice, which often takes the marked title of the work that it retracts. */
function isRetracted(work: z.infer<typeof workSchema>, title: string): boolean {
  const isNotice = work['update-to']?.some(({ DOI }) => DOI?.toLowerCase() !== work.DOI.toLowerCase());
  return (
    (work['updated-by'] ?? []).some(({ type }) => RETRACTING.test(type ?? '')) || (!isNotice && TITLE_MARK.test(title))
  );
}

function recordOf(work: z.infer<typeof workSchema>, askedAs?: string): SourceRecord {
  const doi = work.DOI.toLowerCase();
  const title = plainText(work.title?.[0] ?? '');
  const subtitle = plainText(work.subtitle?.[0] ?? '');
  const [year, month, day] = work.issued?.['date-parts']?.[0] ?? [];
  const issued =
    year && month && day ? [year, month, day].map((part) => `${part}`.padStart(2, '0')).join('-') : undefined;
  return {
    ...identifiers(`doi:${doi}`, [askedAs]),
    title: title.includes(subtitle) ? title : [title, subtitle].filter(Boolean).join(': '),
    abstract: plainText(work.abstract ?? ''),
    authors: (work.author ?? []).flatMap(
      ({ given, family, name }) => [given, family].filter(Boolean).join(' ') || name || [],
    ),
    year: year ?? undefined,
    date: issued ?? work.created?.['date-time']?.slice(0, 10),
    venue: plainText(work['container-title']?.[0] ?? '') || undefined,
    url: `https://doi.org/${encodeURIComponent(doi).replaceAll('%2F', '/')}`,
    retracted: isRetracted(work, title),
    sources: ['crossref'],
  };
}

function failureOf(reply: Reply): Error {
  const detail = jsonOf(failureSchema, reply.text)
    ?.message.map(({ message }) => message)
    .join('; ');
  return detail && reply.status === 400 ? new Refused(detail, 'invalid_input') : unexpected(reply, detail);
}

/** A DOI can be an alias, for which Crossref gives the work under its main one. */
export function readWork(reply: Reply, askedAs: string): SourceRecord | undefined {
  // Any other 404, such as a proxy's, says nothing about the DOI.
  if (reply.status === 404 && /^\s*resource not found/i.test(reply.text)) return undefined;
  const work = reply.status === 200 && jsonOf(oneSchema, reply.text)?.message;
  if (!work) throw failureOf(reply);
  return recordOf(work, askedAs);
}

export function readList(reply: Reply) {
  const list = reply.status === 200 && jsonOf(listSchema, reply.text)?.message;
  if (!list) throw failureOf(reply);
  return {
    records: list.items.map((work) => recordOf(work)),
    total: list['total-results'],
    cursor: list['next-cursor'],
  };
}
