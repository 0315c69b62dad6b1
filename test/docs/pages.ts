/** The manual as its tests read it: straight from the Markdown, so that no copy of a sample can drift. */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { marked, type Token } from 'marked';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const JOURNEYS = 'docs/getting-started.md';

export interface Sample {
  page: string;
  /** The page, and the anchor of the heading above it. */
  place: string;
  lang: string;
  text: string;
  /** What a comment on its first line says to save it as. */
  file?: string;
}

export const read = (path: string): string => readFileSync(join(ROOT, path), 'utf8');

/** As GitHub makes them. */
function anchorOf(heading: string): string {
  return heading
    .toLowerCase()
    .replace(/[^\p{L}\p{N} _-]/gu, '')
    .replaceAll(' ', '-');
}

function pageAt(path: string) {
  const page = { path, anchors: [] as string[], links: [] as string[], spans: [] as string[], samples: [] as Sample[] };
  marked.walkTokens(marked.lexer(read(path)), (token: Token) => {
    if (token.type === 'heading') page.anchors.push(anchorOf(token.text));
    if (token.type === 'link' || token.type === 'image') page.links.push(token.href);
    if (token.type === 'codespan') page.spans.push(token.text);
    if (token.type !== 'code') return;
    const { lang = '', text } = token;
    const file = /^(?:#|\/\/) (\w+\.\w+)\n/.exec(text)?.[1];
    page.samples.push({ page: path, place: `${path}#${page.anchors.at(-1)}`, lang, text, file });
  });
  return page;
}

const manual = readdirSync(join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
export const PAGES = ['README.md', 'CHANGELOG.md', ...manual.map((name) => `docs/${name}`)].map(pageAt);
export const SAMPLES = PAGES.flatMap(({ samples }) => samples);

/** The commands of a shell sample, with continued lines joined and comments dropped. */
export function linesOf(text: string): string[] {
  return text
    .replace(/\\\n\s*/g, '')
    .split('\n')
    .map((line) => line.replace(/(^|\s+)# .*/, '').trim())
    .filter(Boolean);
}
