/** A finding or a piece of evidence in Markdown, with the links to its passages. */
import type { Withdrawal } from '../../rules/knowledge/citations.js';
import { fileIdOf } from '../sources/files/formats.js';
import { bareId, kindOf } from '../sources/ids.js';
import { describePlace } from '../sources/place.js';
import type { ReportCitation, ReportFinding } from './data.js';
import { markdownText } from './escaping.js';
import { bullet, linked, wrapped } from './layout.js';

export const WHY_WITHDRAWN: Record<Withdrawal, string> = {
  retracted: 'its paper was retracted',
  changed: 'its file has changed, and no longer says this',
  deleted: 'its file was deleted',
};

export const inQuotes = (text: string): string => `“${markdownText(text)}”`;

export const statusText = ({ status, isPruned }: Pick<ReportCitation, 'status' | 'isPruned'>): string =>
  isPruned && status === 'unchecked' ? 'accepted earlier' : status.replace('_', ' ');

const markOf = (citation: ReportCitation): string =>
  `[${citation.reference}, ${citation.withdrawn ?? statusText(citation)}]`;

function linkOf({ id, place, link }: ReportCitation): string {
  const where = place && describePlace(place);
  const file = where ? `${bareId(fileIdOf(id))}, ${where}` : bareId(id);
  return linked(kindOf(id) === 'file' ? file : id, link);
}

/** `text` and `remarks` must be escaped already. */
export function cited(text: string, citations: readonly ReportCitation[], remarks: string[], marker = ''): string {
  const words = [text, ...new Set(citations.map(markOf)), ...remarks].join(' ');
  const links = [...new Set(citations.map(linkOf))].map((link) => ' '.repeat(marker.length) + link);
  return [wrapped(words, marker), ...links].join('\n');
}

export function findingText(finding: ReportFinding, remarks: string[], marker = ''): string {
  const { type, content, isExtractive, section, citations } = finding;
  const kind = type === 'finding' || isExtractive ? '' : `(${markdownText(type)}) `;
  const isPlacedByHeading = citations.some(({ place }) => place?.heading);
  const under = section && !isPlacedByHeading ? `, under ${inQuotes(section)}` : '';
  const quotes = citations.flatMap(({ quote, reference }) =>
    quote && !isExtractive && !content.includes(quote)
      ? bullet(`${inQuotes(quote)} [${reference}]`, marker.length)
      : [],
  );
  const text = isExtractive ? inQuotes(content) : kind + markdownText(content);
  return [cited(text, citations, remarks, marker) + under, ...quotes].join('\n');
}
