import { expect, test } from 'vitest';
import { Seen } from '../../src/research/agent/seen.js';
import { passagesOf } from '../../src/research/agent/text/passages.js';
import { keyWordsOf } from '../../src/research/agent/text/words.js';
import { paper } from './mission-lab.js';

const document = (name: string, text: string) => paper(0, '', { id: `file:${name}`, text, sources: ['files'] });
const textsOf = (name: string, text: string) => passagesOf(document(name, text)).map((passage) => passage.text);

test('passages are whole sentences of prose', () => {
  const markdown = [
    '---\ntitle: Front matter says nothing useful.\n---\n# A heading reads like prose here.',
    '**Leases.** A lease lasts **fifteen** seconds, see [the guide](guide.md). It is\nrenewed by beats.',
    '| a | b |\n|---|---|\n| Tables hold whole sentences too. | x |',
    '```\nCode holds whole sentences too.\n```',
    '- Smith et al. (2020) measured three leases.\n- a fragment with no end',
    'This paragraph introduces some code:',
    '## References\n\nByron wrote several notes on engines.',
  ].join('\n\n');
  expect(textsOf('a.md', markdown)).toEqual([
    'A lease lasts fifteen seconds, see the guide. It is renewed by beats.',
    'a: Tables hold whole sentences too.; b: x',
    'Smith et al. (2020) measured three leases.',
  ]);
  expect(
    textsOf(
      'a.pdf',
      '2 Results\nThe treated group slept\nlonger than controls.\nReferences\nByron wrote several notes.',
    ),
  ).toEqual(['The treated group slept longer than controls.']);
});

test('what has been seen is bounded, goes by any ID, and keeps what a source still offers', () => {
  const [oldest, next] = [paper(0, 'Text.', { otherIds: ['pmid:7'] }), paper(1, 'Text.')];
  const seen = new Seen([]);
  seen.add(oldest, 'one');
  for (let number = 1; number < 10_100; number++) seen.add(paper(number, 'Text.'), 'two');
  expect(seen.has(oldest)).toBe(true);

  const later = new Seen(seen.list());
  expect(later.list().flatMap(({ marks }) => marks)).toHaveLength(10_000);
  expect([{ ...next, id: 'pmid:7' }, next, { ...oldest, retracted: true }].map((one) => later.has(one))).toEqual([
    true,
    false,
    false,
  ]);
});

test.each([
  ['Review the literature on peer review', 'peer review'],
  ['Does code review catch bugs?', 'code review catch bugs'],
  ['What happens when a review is rejected?', 'review rejected'],
  ['How does research funding shape ocean current models?', 'research funding shape ocean current models'],
  ['Survey quantum error correction', 'quantum error correction'],
  ['Write a review of current research on sleep', 'write sleep'],
  ['Coffee and sleep: review the evidence', 'coffee sleep'],
  ['Find and track recent papers on heart monitor accuracy', 'heart monitor accuracy'],
])('the key words of "%s" are "%s"', (question, words) => {
  expect(keyWordsOf(question).join(' ')).toBe(words);
});
