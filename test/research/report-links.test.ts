/** Each citation's link is followed as a Markdown reader would follow it. */
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { marked } from 'marked';
import { expect, onTestFinished, test } from 'vitest';
import { createNode, type HeldStep, missionReport } from '../../src/index.js';
import type { Host } from '../sim/world.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { missionLab } from '../support/missions.js';
import { paper, RAISES, researchLab } from './mission-lab.js';
import { pdfOf } from './sources-support.js';

function linksIn(markdown: string): string[] {
  const links = new Set<string>();
  marked.walkTokens(marked.lexer(markdown), (token) => void (token.type === 'link' && links.add(token.href)));
  return [...links];
}

const NOTES = {
  'a (draft) [v2] #1 100% <b>&amp;.md': 'Honey bees keep warm in winter by shivering.',
  'javascript:x/cafe\u0301 ?.txt': 'Bees eat stored honey to keep warm in winter.',
  'plain.md': 'To keep warm in winter, bees expel their drones.',
};

test('a link opens the line or page from where the report is read, and follows the file as it changes', async () => {
  const root = tempFolder();
  const files = join(root, 'my papers');
  const linksFrom = join(root, 'reports', 'bees');
  const write = (name: string, content: string | Uint8Array): void => {
    mkdirSync(dirname(join(files, name)), { recursive: true });
    writeFileSync(join(files, name), content);
  };
  for (const [name, sentence] of Object.entries(NOTES)) write(name, `Some notes.\n\n${sentence}\n`);
  write('hive.pdf', pdfOf(['Bees keep warm in winter in a tight cluster.']));
  for (const name of ['one.png', 'two.png']) write(name, 'x');
  const client = await createNode({ research: { sources: { files: { path: files } } } });
  onTestFinished(() => client.close());
  const goal = 'How do bees keep warm in winter?';
  const { id } = await client.createMission({ goal, template: 'literature_review_continuous', cadence: 'manual' });
  async function cycle(number: number) {
    await client.runMission(id);
    await expect
      .poll(async () => (await client.getMission(id)).cycles[number - 1]?.status, PATIENTLY)
      .toBe('completed');
    return missionReport(client, id, { files, linksFrom });
  }
  function linesOpened(markdown: string, folder: string, links = linksIn(markdown)): string[] {
    return links.flatMap((link) => {
      const url = new URL(link, pathToFileURL(join(folder, 'report.md')));
      const lines = readFileSync(url, 'utf8').split('\n');
      return url.hash.startsWith('#L') ? (lines[Number(url.hash.slice(2)) - 1] ?? '') : [];
    });
  }

  const first = await cycle(1);
  expect(linesOpened(first.markdown, linksFrom).sort()).toEqual(Object.values(NOTES).sort());
  expect(first.markdown).toContain('[hive.pdf, page 1](../../my%20papers/hive.pdf#page=1)');
  expect(first.markdown).toMatch(/## Files that were not read\n\n- 2 files, as .*file:one\.png,\s+file:two\.png/);
  expect(JSON.stringify(first)).not.toContain(root);

  const { quote = '', records = '', id: cited } = first.data.findings[0]?.citations[0] ?? {};
  const gathered: { id: string; text: string }[] = JSON.parse((await client.getArtifact(records)).content);
  expect(gathered.find((record) => record.id === cited)?.text).toContain(quote);
  expect(linksIn((await missionReport(client, id)).markdown)).toContain('plain.md#L3');
  expect(linksIn((await missionReport(client, id, { files: join(root, 'gone') })).markdown)).toEqual([]);

  const [moved, deleted] = Object.entries(NOTES) as [[string, string], [string, string]];
  write(moved[0], `A new opening.\n\nSome notes.\n\n${moved[1]}\n`);
  rmSync(join(files, deleted[0]));
  write('plain.md', 'Nothing is left here.\n');
  const { markdown, data } = await cycle(2);
  expect(linesOpened(markdown, linksFrom)).toEqual([moved[1]]);
  expect(data.findings.map(({ withdrawn }) => withdrawn).sort()).toEqual(['changed', 'deleted', undefined, undefined]);
  expect(data.findings.slice(0, 2).map(({ withdrawn }) => withdrawn)).toEqual([undefined, undefined]);
  expect(markdown).toMatch(/## Withdrawn findings[\s\S]*drones\.” \[\d, changed\][\s\S]*- Cards: 4 \(2 withdrawn\)/);
});

test('a paper that is retracted is no longer the answer, and its evidence is shown as withdrawn', async () => {
  const { id: source, abstract: quote } = RAISES;
  const instead = ({ stage, cycle }: HeldStep) =>
    stage === 'extract' && cycle === 1
      ? {
          cards: [{ content: quote, citations: [{ id: source, quote }] }],
          hypotheses: [{ id: 'h1', evidence: [{ stance: 'for' as const, text: quote, source, quote }] }],
        }
      : undefined;
  const lab = await researchLab([RAISES], { instead });
  const id = await lab.research({ hypotheses: ['Coffee increases blood pressure'], maxCycles: 2 });
  await lab.after(id, 1);
  lab.library.papers[0] = { ...RAISES, retracted: true };
  await lab.over(id);

  const { markdown, bibtex, data } = await lab.report(id);
  expect(data).toMatchObject({
    answer: { kind: 'none' },
    findings: [{ withdrawn: 'retracted' }],
    hypotheses: [{ verdict: 'none', confidence: 0.5, evidence: [{ withdrawn: 'retracted', isCounted: false }] }],
    references: [{ status: 'retracted' }],
  });
  expect(markdown.split('## Hypotheses')[0]).not.toContain('Coffee increases');
  expect(markdown).toContain('- withdrawn, as its paper was retracted (was for)');
  expect(bibtex).toContain('Citation retracted');
  expect((await lab.report(id, 1)).markdown).toMatch(/Finding\s+1\s+has\s+since\s+been\s+withdrawn/);
});

test("a link stays whole, and a peer's ID makes none out of the folder and none of its own", async () => {
  const odd = paper(1, 'Coffee raises blood pressure.', { url: 'https://example.org/S0140(20)3)?a&amp;b' });
  const citations = ['file:../../secret.md', 'file://host/a.md', 'file:..\\a.md', 'file:![a](b).md'].map((id) => ({
    id,
  }));
  const lab = await researchLab([odd]);
  const { markdown } = await lab.after(await lab.research({ maxCycles: 1 }), 1);
  expect(linksIn(markdown)).toEqual(['https://example.org/S0140%2820%293%29?a%26amp;b']);

  const plain = await missionLab({ ana: {} });
  const [{ client }] = plain.world.hosts as [Host];
  client.work(() => ({ cards: [{ content: 'A claim.', citations }] }));
  const id = await plain.create({ maxCycles: 1 });
  await plain.over(id);
  const report = await plain.run(missionReport(client, id));
  expect([report.data.references.length, linksIn(report.markdown)]).toEqual([4, ['!%5Ba%5D%28b%29.md']]);
  expect(marked.parse(report.markdown)).not.toContain('<img');
});
