import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES, ROOT } from './pages.js';

const links = PAGES.flatMap(({ path: from, links: all }) =>
  all
    .filter((link) => !URL.canParse(link))
    .map((link) => {
      const [file, anchor] = link.split('#');
      return { from, link, anchor, to: file ? posix.join(posix.dirname(from), file) : from };
    }),
);

test('every relative link leads to a file, and every anchor to a heading', () => {
  const broken = links.filter(({ to, anchor }) =>
    anchor === undefined
      ? !existsSync(join(ROOT, to))
      : !PAGES.some(({ path, anchors }) => path === to && anchors.includes(anchor)),
  );
  expect(broken.map(({ from, link }) => `${from}: ${link}`)).toEqual([]);
});

test('the README links to every page', () => {
  const listed = ['README.md', ...links.filter(({ from }) => from === 'README.md').map(({ to }) => to)];
  expect(PAGES.map(({ path }) => path).filter((path) => !listed.includes(path))).toEqual([]);
});

test('every file of the project that the text names exists', () => {
  const missing = PAGES.flatMap(({ path, spans }) =>
    spans
      .filter((span) => /^(src|web|test|scripts|examples)\/[\w./-]+$/.test(span) && !existsSync(join(ROOT, span)))
      .map((span) => `${path}: ${span}`),
  );
  expect(missing).toEqual([]);
});
