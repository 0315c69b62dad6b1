import { expect, test } from 'vitest';
import { checkRechecks } from '../../src/research/citations/rechecks.js';
import { Library } from '../../src/research/sources/library.js';
import { withdrawalOf, withRechecks } from '../../src/rules/knowledge/rechecks.js';
import { lab, task } from '../support/sim.js';
import { folderOf } from './sources-support.js';

const CARD = { content: 'Kelp calms waves (file:my notes.md).' };

async function withdrawalAfter(files: Record<string, string>, id: string, card = CARD) {
  const library = new Library({ files: { path: folderOf(files) } });
  const request = { asked: [{ id, standing: 'deleted' }], sources: ['files'], isGathering: false } as const;
  const checked = await checkRechecks(library, request, new AbortController().signal);
  return withdrawalOf(
    card,
    checked.flatMap(({ recheck }) => recheck ?? []),
  );
}

test.each(['file:my', 'notes.md', 's.md', 'file:MY NOTES.md'])(
  'that %s is missing withdraws no card on another file',
  async (id) => {
    expect(await withdrawalAfter({ 'my notes.md': 'Kelp calms waves.' }, id)).toBeUndefined();
  },
);

test('a card goes with the file that it names, whether deleted or left with markup alone', async () => {
  expect(await withdrawalAfter({ 'other.md': 'Sand.' }, 'file:my notes.md')).toBe('deleted');
  const card = { content: 'Kelp calms waves (file:kelp.html).' };
  expect(await withdrawalAfter({ 'kelp.html': '<p></p>' }, 'file:kelp.html', card)).toBe('changed');
});

test.each(['doi:10.1000/P1', '10.1000/p1', 'https://doi.org/10.1000/p1'])(
  'a retraction reaches a card that names %s',
  (written) => {
    const card = { content: `Kelp calms waves (${written}).` };
    expect(withdrawalOf(card, [{ id: 'doi:10.1000/p1', standing: 'retracted' }])).toBe('retracted');
    expect(withdrawalOf(card, [{ id: 'doi:10.1000/p', standing: 'retracted' }])).toBeUndefined();
  },
);

test('a recheck too large for a checkpoint is left out, and displaces no other', () => {
  const known = [{ id: 'file:a.md', standing: 'deleted' }] as const;
  const place = { heading: 'x'.repeat(3_000_000) };
  expect(withRechecks(known, [{ id: 'file:b.md', standing: 'changed', place }])).toEqual(known);
});

test('work that is not research refuses rechecks', async () => {
  const { a, summon, ended } = await lab({ a: {} });
  a.client.work(() => ({ rechecks: [{ id: 'file:a.md', standing: 'deleted' }] }));
  const chain = await ended(await summon([task('look', [], { max_retries: 0 })]));
  expect(chain.status).toBe('failed');
  expect(JSON.stringify(chain)).toContain('a mission that has sources');
});
