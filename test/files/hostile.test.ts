/** A member, played by hand, that lies about files or asks for another room's. */
import { expect, test } from 'vitest';
import { encode } from '../../src/protocol/codec.js';
import { fileCidOf } from '../../src/protocol/content.js';
import { decodeManifest, hashOfChunk } from '../../src/protocol/manifest.js';
import { withMallory } from '../support/mallory.js';
import { stepOf, task } from '../support/sim.js';
import { noise } from './support.js';

const DATA = noise(1_000);
const SOUND = { size: DATA.length, chunks: hashOfChunk(DATA) };

/** Mallory takes a step and submits a file, and then answers the leader's queries for it. */
async function submitting(fields: object, { chunk = DATA, size = DATA.length } = {}) {
  const scene = await withMallory({ leader: {} });
  const { world, received, tell, sign, act, beat } = scene;
  const id = await scene.summon([task('make')]);
  const manifest = encode({ ...SOUND, ...fields });
  const send = (intent: object) => tell({ type: 'acts', acts: [sign('act', act(id, intent))] });
  tell({ type: 'beat', beat: sign('beat', beat(1)) });
  send({ type: 'claim', capabilities: [], boot: 'b', standing: false, step: 'make' });
  await world.advance(100);
  const artifacts = [{ artifact_type: 'data', cid: fileCidOf(manifest), size }];
  send({ type: 'submit', step: 'make', grant: 1, status: 'completed', memo: '', artifacts });
  let refusal = '';
  for (let round = 0; round < 10; round++) {
    await world.advance(50);
    for (const message of received.splice(0)) {
      if (message.type === 'refusals') refusal += Buffer.from(message.refusals[0]?.body ?? []).toString();
      const answer = message.type === 'query' && { manifest, chunk }[message.query.type as 'chunk'];
      if (answer) tell({ type: 'answer', id: message.id, answer });
    }
  }
  const stored = [...scene.leader.fileStore.files.keys()].filter((name) => !name.endsWith('.manifest')).length;
  return { status: stepOf(await scene.get(id), 'make').status, refusal, stored, warnings: scene.warnings };
}

test('a leader takes a file only as its act and its manifest describe it', async () => {
  expect(await submitting({})).toEqual({ status: 'completed', refusal: '', stored: 1, warnings: [] });
  const unmoved = { status: 'claimed', stored: 0, warnings: [] };
  expect(await submitting({}, { chunk: noise(1_000, 1) })).toEqual({ ...unmoved, refusal: '' });
  expect(await submitting({}, { size: 1 })).toEqual({ ...unmoved, refusal: expect.stringMatching(/said to have 1\./) });
  expect(await submitting({ entries: [{ path: '../x', size: DATA.length }] })).toEqual({
    ...unmoved,
    refusal: expect.stringMatching(/malformed manifest/),
  });
});

test('a file is served only in its own room', async () => {
  const { leader, world, run, summon, ended, received, tell } = await withMallory({ leader: {} });
  const { room_id } = await run(leader.client.createRoom('second'));
  leader.client.work(({ room_id }) => ({ artifacts: [{ artifact_type: 'data', content: noise(99, room_id.length) }] }));
  const answers = [];
  for (const room of ['lab', room_id]) {
    const { cid } = stepOf(await ended(await summon([task('make')], { room })), 'make').result?.artifacts[0] ?? {};
    for (const type of ['manifest', 'chunk']) tell({ type: 'query', id: type, query: { type, cid, index: 0 } });
    await world.advance(100);
    answers.push(received.splice(0).flatMap((message) => (message.type === 'answer' ? message.answer !== null : [])));
  }
  expect(answers).toEqual([
    [true, true],
    [false, false],
  ]);
});

test.each([
  ['leaves its folder', { entries: [{ path: '..' }, { path: '../x', size: 0 }] }],
  ['is absolute', { entries: [{ path: '/x', size: 0 }] }],
  ['names a path twice', { entries: [{ path: 'a', size: 0 }, { path: 'a' }] }],
  [
    'puts a file in a file',
    {
      entries: [
        { path: 'a', size: 0 },
        { path: 'a/b', size: 0 },
      ],
    },
  ],
  ['has a NUL in a name', { entries: [{ path: 'a\0', size: 0 }] }],
  ['lists more bytes than it has', { entries: [{ path: 'a', size: 1 }] }],
  ['lacks hashes', { size: 1 }],
  ['is over the limit', { size: 2 ** 32 + 1, chunks: new Uint8Array(32 * 16_385) }],
  ['is millions of objects', { entries: Array(2_000_000).fill({}) }],
])('a manifest that %s is refused', (_, fields) => {
  const sound = { size: 0, chunks: new Uint8Array(), entries: undefined };
  expect(decodeManifest(encode(sound))).toBeDefined();
  expect(decodeManifest(encode({ ...sound, ...fields }))).toBeUndefined();
});
