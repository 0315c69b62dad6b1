import { expect, test } from 'vitest';
import { citedId, extractIds } from '../../src/research/citations/extract.js';
import {
  MAX_OMITTED_CHARS,
  plainTypography,
  quotedPassages,
  startOfQuotation,
} from '../../src/research/citations/quotations.js';

const SICI = '10.1002/(sici)1097-0258(19980430)17:8<857::aid-sim777>3.0.co;2-e';

test.each([
  ['See 10.1000/ABC.', 'doi:10.1000/abc'],
  ['(doi:10.1016/S0140-6736(97)11096-0).', 'doi:10.1016/s0140-6736(97)11096-0'],
  ['[it](https://doi.org/10.1000/a_b), and **10.1000/c**', 'doi:10.1000/a_b doi:10.1000/c'],
  ['[10.1000/a](https://dx.doi.org/10.1000/a)', 'doi:10.1000/a'],
  ['<https://doi.org/10.1000%2Fa%28b%29?via=x>', 'doi:10.1000/a(b)'],
  ['https://publisher.example/doi/10.1000/a/full#top', 'doi:10.1000/a'],
  ['https://www.biorxiv.org/content/10.1101/2024.04.01.587366v2.full.pdf', 'doi:10.1101/2024.04.01.587366'],
  [`As in ${SICI}, then`, `doi:${SICI}`],
  [
    '10.1000/a,10.1000/b;doi:10.1000/c [10.1000/d][10.1000/e]',
    'doi:10.1000/a doi:10.1000/b doi:10.1000/c doi:10.1000/d doi:10.1000/e',
  ],
  [
    '“10.1000/a” `10.1000/b` {10.1000/c} 10.1000/d—so 見10.1000/e。 10.1000/f.[3]',
    'doi:10.1000/a doi:10.1000/b doi:10.1000/c doi:10.1000/d doi:10.1000/e doi:10.1000/f',
  ],
  ['arXiv:1605.08386v2 [cs.AI]. ArXiv 0704.0001.', 'arxiv:1605.08386v2 arxiv:0704.0001'],
  ['https://arxiv.org/pdf/1605.08386.pdf, arxiv.org/abs/math.GT/0309136', 'arxiv:1605.08386 arxiv:math/0309136'],
  [
    '(quant-ph/0201082v1), [2403.00001] and 2403.00002v3',
    'arxiv:quant-ph/0201082v1 arxiv:2403.00001 arxiv:2403.00002v3',
  ],
  ['https://doi.org/10.48550/arXiv.1605.08386', 'arxiv:1605.08386'],
  ['PMID: 9500320. [PMID9997] https://pubmed.ncbi.nlm.nih.gov/151222/', 'pmid:9500320 pmid:9997 pmid:151222'],
  ['PMIDs 9500320, 12091962 and 29106400; PMID 7, 2019', 'pmid:9500320 pmid:12091962 pmid:29106400 pmid:7'],
  ['(file:notes/My notes.v2.md). [file:a.pdf]', 'file:notes/My notes.v2.md file:a.pdf'],
  ['It cost 1605.08386 or 10.5/11 in 9500320 cases; PubMed 2020; the file: a.md; file:///a.md; 110.1000/5', ''],
])('IDs in %j', (text, ids) => {
  expect(extractIds(text).join(' ')).toBe(ids);
});

test.each([
  ['10.1000/a#b', 'doi:10.1000/a#b'],
  ['DOI: 10.1000/A.', 'doi:10.1000/a'],
  ['[arXiv:2403.00001]', 'arxiv:2403.00001'],
  ['2403.00001', 'arxiv:2403.00001'],
  ['9997', 'pmid:9997'],
  ['notes/a b.md', 'file:notes/a b.md'],
  ['papers/2403.00001v2.pdf', 'file:papers/2403.00001v2.pdf'],
  ['file:10.1000/a.pdf', 'file:10.1000/a.pdf'],
  ['Reef et al. 2024', undefined],
  ['https://example.org/a.pdf', undefined],
])('the ID field %j', (written, id) => {
  expect(citedId(written)).toBe(id);
});

test('long runs of DOIs and of punctuation are read to the end', () => {
  const dois = Array.from({ length: 1_000 }, (_, at) => `10.1000/a${at}`);
  expect(extractIds(dois.join(','))).toEqual(dois.map((doi) => `doi:${doi}`));
  expect(extractIds(`${'10.1000/a)'.repeat(2_000)} 10.1000/b${'.'.repeat(20_000)}x`)).toEqual([
    'doi:10.1000/a',
    'doi:10.1000/b',
  ]);
});

const isQuotedFrom = (quotation: string, source: string) => startOfQuotation(quotation, source) !== undefined;

const SOURCE = plainTypography(
  'The ﬁrst trial — Reef’s “pilot” — was\n  ineffective at 2.5 mg in 10² otters. It doesn’t last. Kelp re\u00adgrew by −3 m. 昆布の森は\n魚を守る。',
);

test.each([
  'The first trial--Reef\'s "pilot" - was ineffective',
  '"The first trial … in 10² otters."',
  '... was ineffective [...] Kelp regrew by -3 m',
  'otters. . . . Kelp',
  '森は魚を',
])('%j is quoted truly', (quotation) => {
  expect(isQuotedFrom(quotation, SOURCE)).toBe(true);
});

test.each([
  'the first trial',
  'effective at 2.5 mg',
  '5 mg in',
  'ineffective at 2',
  'in 102 otters',
  'It doesn',
  'regrew by 3 m',
  'was in effective',
  'Kelp regrew … The first trial',
  'otters … otters',
  '…',
])('%j is not', (quotation) => {
  expect(isQuotedFrom(quotation, SOURCE)).toBe(false);
});

test('an ellipsis spans only so much, from whichever place fits', () => {
  const far = `Kelp ${'x '.repeat(MAX_OMITTED_CHARS)}`;
  expect(isQuotedFrom('Kelp … dies', `${far}dies`)).toBe(false);
  expect(isQuotedFrom('Kelp … dies', `${far}Kelp never dies`)).toBe(true);
});

test('long passages are found in every style of marks, and terms and apostrophes are not', () => {
  const words = 'kelp doesn’t slow the tide at all';
  for (const [open, close] of ['""', '“”', '“"', '„“', '«»', '»«', '‘’', "''", '「」']) {
    expect(quotedPassages(`A 5" net and "a term", so ${open}${words},${close} she says.`)).toEqual([words]);
  }
  expect(quotedPassages("The otters' dens in the '90s were not near any of the divers' boats.")).toEqual([]);
  expect(quotedPassages('彼は「昆布の森は多くの魚を守っている」と書く')).toHaveLength(1);
  expect(quotedPassages('"a 5" net" was what they said that they had used, "twice"', ['a 5" net'])).toEqual([]);
});
