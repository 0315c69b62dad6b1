import { marked } from 'marked';
import { expect, test } from 'vitest';
import { missionReport } from '../../src/index.js';
import type { Host } from '../sim/world.js';
import { missionLab } from '../support/missions.js';
import { review, task } from '../support/sim.js';
import { paper, researchLab } from './mission-lab.js';

const MARKUP =
  '<script>x</script> [a](javascript:x) ![b](x) *c* _d_ `e` &lt; \u001b[2J\n\n# Forged\n```\n[1]: javascript:x';
const tagsIn = (markdown: string) => new Set(marked.parse(markdown, { async: false }).match(/(?<=<)\w+/g));

test("a source's text stays text, in Markdown and in BibTeX", async () => {
  const filler = Array.from({ length: 40 }, () => '- # > 1.').join(' ');
  const lab = await researchLab([
    paper(1, `Coffee <b>lifts</b> blood *pressure* ${filler} daily.`, { title: `Cups ${MARKUP}`, url: 'javascript:x' }),
    paper(2, 'Coffee steadies blood pressure.', {
      title: 'Cups } \\input{x} 5% & $_#',
      authors: ['Ada Byron', 'Food and Drug Office'],
    }),
  ]);
  const id = await lab.research({
    name: '<img src=x> [a](javascript:x)',
    maxCycles: 1,
    researchPolicy: { sources: ['crossref'], scanContradictions: false },
  });
  const { markdown, bibtex, data } = await lab.after(id, 1);

  expect(data.findings).toHaveLength(2);
  expect(tagsIn(markdown)).toEqual(new Set(['h1', 'h2', 'h3', 'p', 'ol', 'ul', 'li', 'a']));
  const html = marked.parse(markdown, { async: false });
  expect(new Set(html.match(/(?<=href=")[^"]*/g))).toEqual(
    new Set(['https://doi.org/10.1000/p1', 'https://doi.org/10.1000/p2']),
  );
  expect(html.replace(/\s+/g, ' ')).toContain(filler.replaceAll('>', '&gt;'));
  expect(markdown).not.toContain('\u001b');

  expect(bibtex.match(/^@.*/gm)).toEqual(['@misc{byron2024cups,', '@misc{byron2024cups-2,']);
  expect(bibtex).toContain(
    String.raw`{{Cups \textbraceright{} \textbackslash{}input\textbraceleft{}x\textbraceright{} 5\% \& \$\_\#}}`,
  );
  expect(bibtex).toContain('author = {Ada Byron and {Food and Drug Office}}');
  expect(bibtex.match(/url = .*/g)).toEqual(['url = {https://doi.org/10.1000/p2},']);
});

test('a mission that is not research reports its outcome, cards and reviews, to any member', async () => {
  const lab = await missionLab({ ana: { capabilities: ['build'] }, ben: {} });
  const [ana, ben] = lab.world.hosts as [Host, Host];
  ana.client.work(({ kind, cycle }) =>
    kind === 'review'
      ? { decision: 'approve' }
      : { memo: `Build ${cycle} is green.\n${MARKUP}`, cards: [`Test ${cycle} is flaky.`], frontier: ['The cache'] },
  );
  ben.client.work(() => ({ decision: 'approve', feedback: 'Ran it myself.' }));
  const id = await lab.create({
    steps: [task('build', [], { requirements: { capabilities: ['build'] } }), review('check', ['build'])],
    maxCycles: 2,
  });
  await lab.over(id, ben);

  const { markdown, bibtex, data } = await lab.run(missionReport(ben.client, id));
  expect(data.findings).toMatchObject([
    { cycle: 1, isNew: false },
    { cycle: 2, isNew: true, author: { name: 'ana' } },
  ]);
  for (const part of ['    Build 2 is green.', '2. Test 2 is flaky.', '- The cache', 'Ran it myself.'])
    expect(markdown).toContain(part);
  expect(markdown).not.toMatch(/extractive|References|Queries|Contradictions/);
  expect(tagsIn(markdown)).toEqual(new Set(['h1', 'h2', 'h3', 'p', 'ol', 'ul', 'li', 'pre', 'code']));
  expect(bibtex).toBe('');
  await expect(lab.run(missionReport(ben.client, id, { cycle: 3 }))).rejects.toMatchObject({
    code: 'not_found',
    message: expect.stringContaining('from 1 to 2'),
  });
});
