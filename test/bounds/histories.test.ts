/** Snapshots, superseded branches and endings that are well signed, by a member or a leader that means harm. */
import { expect, test } from 'vitest';
import { decodeTrusted, encode, hashOf } from '../../src/protocol/codec.js';
import { blobRefOf } from '../../src/protocol/content.js';
import { agentLogId } from '../../src/protocol/ids.js';
import type { Signed } from '../../src/protocol/signed.js';
import type { Host } from '../sim/world.js';
import { CHAIN_HEADER, updateOf, withMallory } from '../support/mallory.js';
import { LATER } from '../support/releases.js';
import { agreeable, task } from '../support/sim.js';

const hash = ({ body }: Signed) => hashOf(body);
const CHAIN = { main: updateOf([['header', 'only', CHAIN_HEADER]]) };

async function scene(names: string) {
  const room = await withMallory(Object.fromEntries([...names].map((name) => [name, {}])));
  const { world, run, received, tell, sign, beat, commit, mallory } = room;
  const blobs = new Map<string, Uint8Array>();
  let [beats, round] = [0, 0];

  /** For ten seconds Mallory serves her blobs, and answers other queries from `answers`. */
  async function serve(answers: Record<string, unknown> = {}) {
    tell({ type: 'beat', beat: sign('beat', beat(++beats)) });
    const usual = { digests: Array(256).fill(`${++round}`), heads: { covered: 256, heads: [] }, commits: [] };
    for (let waited = 0; waited < 10_000; waited += 100) {
      for (const message of received.splice(0)) {
        if (message.type !== 'query') continue;
        const { id, query } = message;
        const all = { ...usual, endings: [], chunk: blobs.get(query.cid) ?? null, snapshot: null, ...answers };
        tell({ type: 'answer', id, answer: all[query.type] });
      }
      await world.advance(100);
    }
  }
  function blob(bytes: Uint8Array) {
    const ref = blobRefOf(bytes);
    blobs.set(ref.cid, bytes);
    return ref;
  }
  return {
    ...room,
    serve,
    blob,
    send: (...commits: Signed[]) => tell({ type: 'commits', commits }),
    /** The commit after another. */
    after: (log: string, last: Signed, more = {}) =>
      commit({ log, seq: decodeTrusted(last.body).seq + 1, prev: hash(last), ...more }),
    bundle(...commits: Signed[]) {
      const supersedes = blob(encode(commits));
      return { supersedes, blobs: [supersedes] };
    },
    async ask(query: object) {
      tell({ type: 'query', id: `${++round}`, query });
      await world.advance(500);
      return received.findLast(({ type }) => type === 'answer').answer;
    },
    /** Has the first host skip to a snapshot of a log of Mallory's. */
    offer({ log, signed: first }, seq: number, data: Uint8Array, more = {}) {
      const head = { log, handovers: 0, term: 0, seq, hash: '0'.repeat(64), leader: mallory.did };
      const signed = sign('snapshot', { by: mallory.did, head, time: 0, data: blob(data), ...more });
      return serve({ heads: { covered: 256, heads: [head] }, snapshot: { signed, lineage: [first] } });
    },
    problems: async ({ client }: Host) => (await run(client.getStatus())).problems,
  };
}

const commitsOf = ({ drive }: Host, log: string): Signed[] =>
  [...drive.entries]
    .filter(([key]) => key.includes(`/commits/${log}/`))
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, stored]) => decodeTrusted(stored.subarray(0, -4)));

test("a snapshot with the bytes of another log's cannot take those with it when it is replaced", async () => {
  const { a, run, ask, found, offer } = await scene('a');
  const { id } = await run(a.client.addCard({ title: 'Kelp', content: 'It grows.' }));
  for (let votes = 0; votes < 50; votes++) await run(a.client.voteOnCard(id, votes % 2 ? 'up' : 'down'));
  expect((await run(a.client.prune({ olderThanMs: 0 }))).compacted).toHaveLength(1);
  const { signed } = await ask({ type: 'snapshot', log: agentLogId('lab', a.did) });
  const copied = await ask({ type: 'chunk', cid: decodeTrusted(signed.body).data.cid, index: 0 });

  const own = found('agent', {});
  await offer(own, 5, copied);
  await offer(own, 6, encode({ ...decodeTrusted(copied), log: own.log, acts: ['0'.repeat(64)] }));
  expect(await ask({ type: 'snapshot', log: own.log })).not.toBeNull();
  await run(a.client.checkStore());
});

test('a snapshot that could not be checked before an upgrade does not keep the node from starting after it', async () => {
  const { a, mallory, found, offer, problems } = await scene('a');
  const charter = { kind: 'mission', nonce: new Uint8Array(1), voters: [mallory.did], approvers: [], gates: [] };
  const first = found('mission', {}, { charter: { ...charter, requires: ['waggle'] } });
  const updates = [{ doc: 'main', update: new Uint8Array([9, 9, 9]) }];
  await offer(first, 5, encode({ log: first.log, updates, acts: [], cards: [], blobs: [] }), { cycle: 1 });
  await a.restart(LATER);
  expect(await problems(a)).toEqual([expect.stringContaining(first.log)]);
});

test('a log cannot supersede the commits of another, and so hide its fork', async () => {
  const { a, found, after, bundle, send, serve, problems } = await scene('a');
  const [forked, other] = [found('chain', CHAIN), found('chain', CHAIN)];
  const [one, rival] = [1, 2].map((time) => after(forked.log, forked.signed, { time }));
  send(forked.signed, other.signed, one, rival);
  await serve();
  const reported = await problems(a);
  expect(reported).toEqual([expect.stringMatching(/fork/)]);
  send(after(other.log, other.signed, bundle(rival)));
  await serve();
  expect(await problems(a)).toEqual(reported);
});

test('an earlier leader cannot make its successor sign a count that no member could read', async () => {
  const { a, run, found, after, sign, send, serve, problems } = await scene('a');
  const { log, signed } = found('chain', CHAIN);
  const consent = sign('consent', { by: a.did, log, seq: 0, handover: 1 }, a.identity);
  send(signed, after(log, signed, { handovers: 1, consent }));
  await serve();
  send(after(log, signed, { resolves: 0, resolutions: Number.MAX_SAFE_INTEGER }));
  await serve();
  expect((await run(a.client.verify(log))).problems.join()).not.toMatch(/malformed/);
  expect(await problems(a)).toContainEqual(expect.stringMatching(/quarantined/));
});

test('a commit that cannot be applied a second time, when a fork is resolved, only quarantines its log', async () => {
  const { a, b, world, run, sign, bundle, send, serve, problems } = await scene('ab');
  b.client.work(agreeable);
  const spec = { goal: 'g', policy: 'autonomous', cadence: { intervalMs: 5_000 }, steps: [task('t')] } as const;
  const { id: log } = await run(b.client.createMission(spec));
  await world.advance(2_000);
  const rejoin = world.partition([a], [b]);
  await world.advance(20_000);
  await run(b.client.pauseMission(log));
  await run(b.client.prune({ olderThanMs: 0 }));
  rejoin();
  await world.advance(30_000);
  await b.stop();

  // `a` skipped to the snapshot, and still has the doc of the first cycle, which the snapshot does not hold.
  const next = (last: Signed, more = {}) => {
    const { seq, v, room, by } = decodeTrusted(last.body);
    const empty = { v, room, by, log, term: 0, time: 0, acts: [], blobs: [], updates: [] };
    return sign('commit', { ...empty, seq: seq + 1, prev: hash(last), ...more }, b.identity);
  };
  const touch = next(commitsOf(b, log).at(-1), { updates: [{ doc: '1', update: updateOf([]) }] });
  const lost = next(touch);
  send(touch, lost);
  await serve();
  const kept = next(touch, bundle(lost));
  const resolved = next(kept, { resolves: decodeTrusted(lost.body).seq, resolutions: 1 });
  send(kept);
  await serve({ commits: [resolved] });
  expect(await problems(a)).toContainEqual(expect.stringMatching(/quarantined/));
});

test('no member can end a chain with the ending of a branch that was superseded', async () => {
  const { a, b, world, run, summon, get, serve } = await scene('ab');
  const id = await summon([task('t'), task('u', ['t'])]);
  const backup = a.backup();
  await run(b.client.claimStep('t'));
  await run(b.client.submitStep('t', { memo: 'done' }));
  await world.advance(1_000);
  const rejoin = world.partition([a], [b]);
  a.restore(backup);
  await a.restart({ peers: [b] });
  for (const step of ['t', 'u']) {
    await run(a.client.claimStep(step));
    await run(a.client.submitStep(step, { memo: 'again' }));
  }
  const { ending } = decodeTrusted(commitsOf(a, id).at(-1).body);
  rejoin();
  await world.advance(30_000);
  expect((await get(id)).status).toBe('running');

  await serve({ endings: [{ signed: ending, lineage: [] }] });
  expect((await get(id)).status).toBe('running');
});
