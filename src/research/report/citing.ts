/** A finding or a piece of evidence in Markdown, with the links to its passages. */
import type { ReportCitation, ReportFinding } from './data.js';
import { markdownText } from './escaping.js';
import { bullet, linked, wrapped } from './layout.js';

export const inQuotes = (text: string): string => `“${markdownText(text)}”`;

export const statusText = ({ status, isPruned }: Pick<ReportCitation, 'status' | 'isPruned'>): string =>
  isPruned && status === 'unchecked' ? 'accepted earlier' : status.replace('_', ' ');

const markOf = (citation: ReportCitation): string =>
  `[${citation.reference}, ${citation.withdrawn ?? statusText(citation)}]`;

/** `text` and `remarks` must be escaped already. */
export function cited(text: string, citations: readonly ReportCitation[], remarks: string[], marker = ''): string {
  const words = [text, ...new Set(citations.map(markOf)), ...remarks].join(' ');
  const links = [...new Set(citations.map(({ label, link }) => linked(label, link)))].map(
    (link) => ' '.repeat(marker.length) + link,
  );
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
