/** Small replies and documents, written for these tests. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createSource } from '../../src/research/sources/create-source.js';
import type { ServiceName, ServiceSettings } from '../../src/research/sources/settings.js';
import { type Answer, type Answerer, type Stub, serve } from '../support/replay.js';

/** Gives the answers in turn, and the last from then on. */
export async function stub(...answers: (Answer | Answerer)[]): Promise<Stub> {
  const server = await serve((asked, earlier) => {
    const answer = answers[Math.min(earlier, answers.length - 1)] ?? '';
    return typeof answer === 'function' ? answer(asked, earlier) : answer;
  });
  onTestFinished(server.close);
  return server;
}

export async function sourceOn(name: ServiceName, answers: (Answer | Answerer)[], settings: ServiceSettings = {}) {
  const { baseUrl, requests } = await stub(...answers);
  return { source: createSource(name, { baseUrl, retryDelayMs: 0, ...settings }), requests };
}

export const entry = (id: string, title = 'Tides', more = ''): string =>
  `<entry><id>http://arxiv.org/abs/${id}</id><title>${title}</title><summary>Kelp slows the tide.</summary>
   <published>2024-03-01T10:00:00Z</published><author><name>Ada Reef</name></author>${more}</entry>`;
export const feed = (total: number, ...entries: string[]): string =>
  `<feed xmlns:os="urn:os"><title>Results</title><os:totalResults>${total}</os:totalResults>${entries.join('')}</feed>`;

export const hits = (count: number, ...idlist: string[]): string =>
  JSON.stringify({ esearchresult: { count: `${count}`, idlist } });
export const article = (pmid: string, inArticle = '', inCitation = ''): string =>
  `<PubmedArticle><MedlineCitation><PMID>${pmid}</PMID><Article><ArticleTitle>Otters and kelp</ArticleTitle>${inArticle}
   </Article>${inCitation}</MedlineCitation></PubmedArticle>`;
export const articles = (...all: string[]): string => `<PubmedArticleSet>${all.join('')}</PubmedArticleSet>`;

export const work = (fields: object): string => JSON.stringify({ message: fields });
export const works = (total: number, ...items: object[]): string =>
  work({ items, 'total-results': total, 'next-cursor': 'a+b=' });
export const NO_SUCH_WORK = { status: 404, body: 'Resource not found.' };

export function folderOf(files: Record<string, string | Uint8Array>): string {
  const root = mkdtempSync(join(tmpdir(), 'documents-'));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return root;
}

export function pdfOf(lines: string[], info = ''): string {
  const content = `BT /F1 12 Tf 14 TL 72 700 Td ${lines.map((line) => `(${line}) Tj T*`).join(' ')} ET`;
  const objects = [
    '<</Type/Catalog/Pages 2 0 R>>',
    '<</Type/Pages/Kids[3 0 R]/Count 1>>',
    '<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>',
    `<</Length ${content.length}>>\nstream\n${content}\nendstream`,
    '<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>',
    `<<${info}>>`,
  ];
  let pdf = '%PDF-1.4\n';
  let table = 'xref\n0 7\n0000000000 65535 f \n';
  for (const [at, object] of objects.entries()) {
    table += `${`${pdf.length}`.padStart(10, '0')} 00000 n \n`;
    pdf += `${at + 1} 0 obj\n${object}\nendobj\n`;
  }
  return `${pdf}${table}trailer\n<</Size 7/Root 1 0 R/Info 6 0 R>>\nstartxref\n${pdf.length}\n%%EOF\n`;
}
