import { expect, test } from 'vitest';
import { lab } from '../support/sim.js';
import { contentsOf } from './support.js';

async function poolOf(...cards: (string | object)[]) {
  const room = await lab({ a: {} });
  const ids: string[] = [];
  for (const card of cards) {
    ids.push((await room.run(room.a.client.addCard(typeof card === 'string' ? { content: card } : card))).id);
    await room.world.advance(5);
  }
  return { ...room, ids };
}

test('cards that match more of the query, or match in their title, come first', async () => {
  const { a } = await poolOf(
    'Warfarin needs monitoring',
    'Warfarin and aspirin interact',
    'The weather is fine',
    { title: 'Dosing', content: 'by body weight' },
    'about dosing children',
  );
  expect(await contentsOf(a, { query: 'the warfarin aspirin' })).toEqual([
    'Warfarin and aspirin interact',
    'Warfarin needs monitoring',
  ]);
  expect(await contentsOf(a, { query: 'dosing' })).toEqual(['by body weight', 'about dosing children']);
});

test('votes order equal matches', async () => {
  const { a, run, ids } = await poolOf('surface code one', 'surface code two', 'surface code three');
  await run(a.client.voteOnCard(ids[0], 'up'));
  await run(a.client.voteOnCard(ids[2], 'down'));
  expect(await contentsOf(a, { query: 'surface' })).toEqual([
    'surface code one',
    'surface code two',
    'surface code three',
  ]);
});

test('words are found in any script, and whatever their case, accents or number', async () => {
  const queries = {
    量子纠错是关键技术: ['纠错', '键'],
    東京でデータベースを使うGPU: ['データ', 'gpu', 'ﾃﾞｰﾀ'],
    '양자컴퓨터는 빠르다': ['컴퓨터'],
    การวิจัยมะเร็ง: ['มะเร็ง'],
    'Квантовая коррекция': ['КОРРЕКЦИЯ', 'квант'],
    'कैंसर अनुसंधान': ['कैंसर'],
    'Schrödinger’s café': ['schrodinger', 'CAFÉ'],
    'Two studies of one interaction': ['study', 'interactions', 'interact'],
    'The constructor of __proto__': ['constructor', '__proto__'],
  };
  const { a } = await poolOf(...Object.keys(queries));
  for (const [content, words] of Object.entries(queries)) {
    for (const query of words) expect(await contentsOf(a, { query }), query).toEqual([content]);
  }
  expect(await contentsOf(a, { query: '?!' })).toEqual([]);
});

test('a word is found as it is typed on a keyboard that lacks its letters, and the other way round', async () => {
  const spellings = {
    Łódź: 'lodz',
    København: 'kobenhavn',
    Straße: 'strasse',
    cœur: 'coeur',
    GROẞE: 'grosse',
    Ærø: 'aero',
    Þórður: 'thordur',
    'Đà Nẵng': 'da',
    Diyarbakır: 'diyarbakir',
    İstanbul: 'istanbul',
    Ħamrun: 'hamrun',
    Ɗanjuma: 'danjuma',
    Hawaiʻi: 'hawaii',
    'Kranken\u00adhaus': 'krankenhaus',
    ΟΔΟΣ: 'οδοσ',
    Ёлка: 'елка',
    '٢٠٢٤': '2024',
  };
  const pairs = Object.entries(spellings);
  for (const cards of [pairs, pairs.map(([written, typed]) => [typed, written])]) {
    const { a } = await poolOf(...cards.map(([content]) => content));
    for (const [content, query] of cards) expect(await contentsOf(a, { query }), query).toEqual([content]);
  }
});

test('other forms of an English word are found, after the form that was asked for', async () => {
  const { a } = await poolOf('bleeding risk', 'bleed risk', 'anticoagulant', 'hoping', 'possibility');
  expect(await contentsOf(a, { query: 'bleeding' })).toEqual(['bleeding risk', 'bleed risk']);
  expect(await contentsOf(a, { query: 'hope' })).toEqual(['hoping']);
  expect(await contentsOf(a, { query: 'possible' })).toEqual(['possibility']);
  for (let letters = 4; letters < 'anticoagulant'.length; letters++)
    expect(await contentsOf(a, { query: 'anticoagulant'.slice(0, letters) })).toEqual(['anticoagulant']);
});

test('with no query the newest come first, filtered and paged', async () => {
  const { a, run } = await poolOf(
    ...Array.from({ length: 12 }, (_, n) => ({
      content: `${n}`,
      type: n % 2 ? 'fact' : 'question',
      tags: [`t${n % 3}`, 'all'],
    })),
  );
  const listed = async (search: object) =>
    (await run(a.client.searchCards(search))).map(({ content }) => Number(content));
  expect(await listed({ limit: 2 })).toEqual([11, 10]);
  expect(await listed({ limit: 2, offset: 1, query: ' ' })).toEqual([10, 9]);
  expect(await listed({ type: 'fact', tags: ['T0', 'all'], author: a.did })).toEqual([9, 3]);
  expect(await listed({ mission: 'mission_none' })).toEqual([]);
});
