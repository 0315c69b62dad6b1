import { describe, expect, onTestFinished, test } from 'vitest';
import { createNode, missionReport } from '../../src/index.js';
import { holdsQuotation, placeOf } from '../../src/research/citations/places.js';
import { PATIENTLY } from '../support/daemon.js';
import { open, placedPassages, read, sample } from './documents-support.js';
import { pdfOf } from './sources-support.js';

const METFORMIN = 'In the trial of forty adults, daily metformin lowered fasting glucose.';
const KELP = 'Kelp slows the tide in the bay.';
const TITLE = 'Seagrass meadows slow the tide in shallow water.';
const AFTER = 'Divers counted the plants twice a year.';

const textsOf = async (name: string, content: string) =>
  placedPassages(await read(name, content)).map(([text]) => text);

describe('PDFs', () => {
  test('the standard CJK fonts give their text, even a word that is wrapped', async () => {
    expect(await open({ 'cjk.pdf': sample('cjk.pdf') }).find('昆布')).toEqual(['file:cjk.pdf']);
    expect(placedPassages(await read('cjk.pdf'))).toEqual([
      ['北の湾で三年にわたって調べたところ、昆布の森は波を弱めることが分かった。', { page: 1 }],
      ['海带森林保护鱼类。', { page: 2 }],
      ['다시마 숲은 물고기를 보호한다.', { page: 3 }],
    ]);
  });

  test("LaTeX's broken words, accents and ligatures are found and quoted whole, across a page too", async () => {
    const { find } = open({ 'paper.pdf': sample('paper.pdf') });
    for (const word of ['metformin', 'Schrödinger', 'workflow', 'prescribed']) expect(await find(word)).toHaveLength(1);
    const record = await read('paper.pdf');
    expect(record.doi).toBe('10.1000/kelp.7');
    expect(placedPassages(record)).toEqual([
      [METFORMIN, { page: 1 }],
      [
        'Schrödinger, Erdős, François, García and Dvořák confirmed the efficient workflow. It is a well-known and dose-dependent effect in long-term care.',
        { page: 1 },
      ],
      [
        'Doctors followed each patient independently through the whole of the prescribed course of treatment.',
        { page: 1 },
      ],
      ['Nausea was rare in the second year.', { page: 2 }],
    ]);
    expect(holdsQuotation(record, 'daily met- formin lowered fasting glucose')).toBe(true);
    expect(holdsQuotation(record, 'daily metformin raised fasting glucose')).toBe(false);
    expect(holdsQuotation(record, 'dependently through the whole')).toBe(false);
  });

  test.each([
    ['pem-', 'brolizumab', 'pembrolizumab'],
    ['Wasser-', 'stoff', 'Wasserstoff'],
    ['thou-', 'sand', 'thousand'],
    ['INTRO-', 'DUCTION', 'INTRODUCTION'],
    ['double-', 'blind', 'double-blind'],
    ['IL-', '6', 'IL-6'],
    ['anti-', 'TNF', 'anti-TNF'],
    ['Navier-', 'Stokes', 'Navier-Stokes'],
    ['state-of-', 'the-art', 'state-of-the-art'],
    ['pre-', 'and post-war', 'pre- and post-war'],
    ['co-operate, co-', 'operate', 'co-operate, co-operate'],
  ])('%s at the end of a line, then %s, is %s', async (first, second, whole) => {
    expect((await read('a.pdf', pdfOf([first, second]))).text).toBe(whole);
  });

  test.each([
    [
      'shifted letters',
      ['Nhos iruhvwv fxw wkh khljkw ri zdyhv lq wkh qruwk edb', 'dqg xufklqv judch wkh brxqj sodqwv lq vsulqj'],
    ],
    ['symbols', ['!"#$% &*+, !#"$ %&*!+ ,"#$ %%&* +!"# $%&']],
  ])('text that comes out as %s is reported', async (_, lines) => {
    expect(await open({ 'a.pdf': pdfOf(lines) }).skipped()).toEqual([
      expect.stringContaining('its text comes out as junk'),
    ]);
  });

  test.each([
    [
      'Czech',
      ['Vlk zmrzl a pak zhltl hrst zrn, kdyz sel pres ctvrty', 'vrch ke svemu doupeti v hlubokem smrkovem lese'],
    ],
    ['figures', ['Table 2', '12.5 (3.1) 14.2 (2.9) 0.04*', '11.0 (2.2) 13.9 (3.3) 0.01*']],
    ['contents', [`Waves ${'. '.repeat(40)}3`, `Tides ${'. '.repeat(40)}9`]],
  ])('a page of %s is not junk', async (_, lines) => {
    expect(await open({ 'a.pdf': pdfOf(lines) }).skipped()).toEqual([]);
  });
});

test.each([
  ['a.md', `${KELP}\n\n## References\n\n### Articles\n\n- ${TITLE}\n\n### Books\n\n${TITLE}\n\n## Method\n\n${AFTER}`],
  ['a.md', `## Waves\n\n${KELP}\n\n**References:**\n\n### Articles\n\n1. ${TITLE}\n\n## Method\n\n${AFTER}`],
  ['a.md', `${KELP}\n\n- Reef, A. (2020). ${TITLE} Kelp Press.\n\n${AFTER}`],
  ['a.md', `${KELP}\n\n## Sources\n\n- ${TITLE} https://example.org/a\n\n${AFTER}`],
  ['a.txt', `${KELP}\n\n7. LITERATURE CITED\n---\n\nArticles\n\n${TITLE}\n\nAppendix A\n\n${AFTER}`],
  ['a.txt', `Contents\n\nReferences\n\n${KELP}\n\n${AFTER}\n\nReferences\n\n${TITLE}`],
  ['a.html', `<table><tr><th>References<tr><td>${KELP}</table><p>${AFTER}`],
  ['a.html', `<p>${KELP}<h2>Literatur</h2><h3>Artikel</h3><ul><li>${TITLE}</ul><h2>Anhang</h2><p>${AFTER}`],
])('a reference list gives no passage, and the text after it does: %s %j', async (name, content) => {
  expect(await textsOf(name, content)).toEqual([KELP, AFTER]);
});

test.each(['a.md', 'a.txt'])(
  'in %s a list item needs no full stop, but a label or a lead-in is no passage',
  async (name) => {
    const list =
      'Notes:\n\n- The cache disk is full\n- the runner restarts when its memory\n  runs out\n- Buy milk\n- The build has these parts:\n';
    expect(await textsOf(name, list)).toEqual([
      'The cache disk is full',
      'the runner restarts when its memory runs out',
    ]);
  },
);

test.each([
  '---\ntitle: Kelp: a field study\nauthor: Ada Reef\ndate: 2024-03-01\n---',
  '---\nTitle: "Kelp: a field study"\nauthors:\n\t- Ada Reef\ntags: [a, b\ndate: 2024-03-01\n---',
  '---\ntitle:Kelp: a field study\nauthor: Nobody\nauthor: Ada Reef\ndate: 2024-03-01\n---',
  '+++\ntitle = "Kelp: a field study"\nauthors = ["Ada Reef"]\ndate = 2024-03-01\n+++',
])('front matter that is not strict YAML is read: %j', async (front) => {
  const expected = { title: 'Kelp: a field study', authors: ['Ada Reef'], date: '2024-03-01', text: KELP };
  expect(await read('a.md', `${front}\n${KELP}`)).toMatchObject(expected);
});

test.each([
  ['---\ndoi: 10.1000/Own\n---\nText', '10.1000/own'],
  ['# Kelp\n\n**DOI:** https://doi.org/10.1000/own\n\nText', '10.1000/own'],
  ['As shown in doi:10.1000/other', undefined],
  ['Text\n\n## References\n\ndoi:10.1000/other', undefined],
  ['doi:10.1000/one\ndoi:10.1000/two', undefined],
])('the DOI of %j is %s', async (content, doi) => {
  expect((await read('a.md', content)).doi).toBe(doi);
});

test("a quotation's line is that of the file as it was saved", async () => {
  const lines = [
    '\ufeff',
    '---',
    'title: A',
    '---',
    '',
    'Cafe\u0301s “ﬁll” — fast…',
    '',
    '> Kelp slows',
    '> the tide.',
    'Kelp grows',
    'tall.',
  ];
  const record = await read('a.md', lines.join('\r\n'));
  const quotations = ['Cafés "fill"', 'Kelp slows the tide.', 'the tide', 'Kelp grows … tall', 'Kelp dies'];
  expect(quotations.map((quotation) => placeOf(record, quotation)?.line)).toEqual([6, 8, 9, 10, undefined]);
});

test('a mission quotes documents as people keep them, and lists those that it cannot read', async () => {
  const build = 'The nightly build fails because the cache disk is full';
  const { path } = open({
    'kelp.docx': sample('kelp.docx'),
    'paper.pdf': sample('paper.pdf'),
    'refs.bib': sample('refs.bib'),
    'notes.md': `- ${build}\n\n## References\n\n### Articles\n\n- Why the nightly build fails on most days.`,
    'old.doc': 'kelp',
  });
  const client = await createNode({ research: { sources: { files: { path } } } });
  onTestFinished(() => client.close());
  async function research(goal: string) {
    const { id } = await client.createMission({
      goal,
      template: 'literature_review_continuous',
      cadence: { intervalMs: 3_600_000 },
    });
    await expect.poll(async () => (await client.getMission(id)).cycles[0]?.status, PATIENTLY).toBe('completed');
    const { data, markdown } = await missionReport(client, id);
    return { markdown, findings: data.findings.map(({ content }) => content) };
  }
  const [nightly, metformin, urchins] = await Promise.all([
    research('Why does the nightly build fail?'),
    research('Does metformin lower fasting glucose?'),
    research('When do urchins graze young plants?'),
  ]);
  expect(nightly.findings).toEqual([build]);
  expect(nightly.markdown).toContain('.doc files are not read');
  expect(metformin.findings).toEqual([METFORMIN]);
  expect(urchins.findings).toContain('Urchins often graze the young plants in spring.');
  expect(urchins.findings).toContain('Urchins graze young kelp in spring.');
});
