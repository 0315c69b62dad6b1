/** Research reaches the node through the `MissionKind` port, and the rules through `src/mission-kinds/index.ts`. */
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const SRC = new URL('../../src/', import.meta.url);
const RESEARCH = /research|literature|dualReview|'arxiv'|pubmed|crossref|\bspec\.stage\b/i;

/** The general templates are prose for agents, in which "research" is an ordinary word. */
const PROSE = 'rules/chain/templates.ts';

test.each(['node', 'rules'])('src/%s does not speak of research', (folder) => {
  const files = readdirSync(new URL(folder, SRC), { recursive: true, encoding: 'utf8' })
    .map((path) => `${folder}/${path.replaceAll('\\', '/')}`)
    .filter((path) => path.endsWith('.ts') && path !== PROSE);
  const mentions = files.flatMap((path) =>
    [path, ...readFileSync(new URL(path, SRC), 'utf8').split('\n')]
      .filter((line) => RESEARCH.test(line))
      .map((line) => `${path}: ${line.trim()}`),
  );
  expect(files.length).toBeGreaterThan(0);
  expect(mentions).toEqual([]);
});
