import { expect, test } from 'vitest';
import { citedPassage } from '../../src/index.js';
import { spansIn } from '../../src/research/citations/places.js';
import { paper, researchLab } from './mission-lab.js';

test.each([
  ['plain', 'An ineffective drug. An effective drug. More.', 'effective drug.', ['effective drug.']],
  ['plain', 'The ﬁrst cafe\u0301 said:\r\n“It — works.” Fine.', '"It - works." Fine', ['“It — works.” Fine']],
  ['plain', '😀 𝒜 one two three four five.', 'one two … five.', ['one two', 'five.']],
  ['plain', '前文。咖啡使血压升高。后文。', '咖啡使血压升高。', ['咖啡使血压升高。']],
  ['markdown', 'Intro.\n\n> Bees keep\n> warm. Yes.', 'Bees keep warm.', ['Bees keep\n> warm.']],
  ['pdf', 'See (a well-known fact) here.', '(a wellknown fact)', ['(a well-known fact)']],
  ['plain', 'Nothing of the kind.', 'Something else.', []],
] as const)('in the %s text %j, %j is marked as it stands there', (format, text, quote, marked) => {
  const spans = spansIn(paper(1, '', { text, format }), quote);
  expect(spans.map(({ start, end }) => text.slice(start, end))).toEqual(marked);
});

test("a paper's passage comes with whole words on each side, or says why it cannot", async () => {
  const filler = 'Nurses wrote everything down. '.repeat(40);
  const quote = 'Coffee increases blood pressure in adults.';
  const lab = await researchLab([paper(1, `${filler}${quote} ${filler}`)]);
  const { data } = await lab.after(await lab.research(), 1);
  const citation = data.findings[0]?.citations[0] ?? { id: '' };
  expect(await lab.run(citedPassage(lab.client, citation))).toEqual({
    title: 'Paper 1',
    label: 'doi:10.1000/p1',
    parts: [
      { text: `… ${filler.slice(-600)}`, isQuoted: false },
      { text: quote, isQuoted: true },
      { text: ` ${filler.slice(0, 599)} …`, isQuoted: false },
    ],
  });
  await expect(lab.run(citedPassage(lab.client, { ...citation, id: 'doi:10.1000/p2' }))).rejects.toThrow(
    'did not gather',
  );
  await expect(lab.run(citedPassage(lab.client, { ...citation, records: undefined }))).rejects.toThrow('pruned');
});
