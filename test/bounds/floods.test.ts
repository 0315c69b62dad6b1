/** Each flood passes one bound, and honest agents finish a chain while it goes on. */
import { expect, test, vi } from 'vitest';
import { hashOf } from '../../src/protocol/codec.js';
import { blobRefOf } from '../../src/protocol/content.js';
import { BOUNDS } from '../../src/protocol/limits.js';
import { CHAIN_HEADER, type Scene, updateOf, withMallory } from '../support/mallory.js';
import { agreeable, task } from '../support/sim.js';

// Scaled down, since passing the real ones takes gigabytes.
vi.mock('../../src/protocol/limits.js', async (original) => {
  const real = await original<typeof import('../../src/protocol/limits.js')>();
  const rate = (burst: number) => ({ burst, perSecond: burst / 10 });
  const BOUNDS = {
    ...real.BOUNDS,
    directFrames: rate(300),
    directBytes: rate(1_000_000),
    neighbour: { queries: rate(100), answerBytes: rate(200_000) },
    relayed: { queries: rate(20), answerBytes: rate(50_000) },
    openCostlyQueries: 4,
    beats: rate(50),
    liveMembers: 8,
    waitingActBytesPerAgent: 40 * real.BOUNDS.minActBytes,
    actsOnOneStep: rate(10),
    waitingCommitBytes: 50 * real.BOUNDS.minCommitBytes,
    fetchingBlobBytes: 30_000,
    searches: rate(10),
    forkSearchBytes: 100_000,
    forksPerLeader: 3,
    quarantinedLogsPerLeader: 3,
  };
  return { ...real, BOUNDS };
});

const times = <T>(count: number, make: (at: number) => T) => Array.from({ length: count }, (_, at) => make(at));
const digests = { type: 'query', id: 'q', query: { type: 'digests', root: '' } };
const chainDoc = (goal = 'g') => ({ main: updateOf([['header', 'only', { ...CHAIN_HEADER, goal }]]) });
const answers = ({ received }: Scene) => received.filter(({ type }) => type === 'answer').length;
const asked = ({ received }: Scene, type: string) =>
  received.filter((message) => message.type === 'query' && message.query.type === type).length;
const chainsOf = async ({ a, run, mallory }: Scene) =>
  (await run(a.client.listChains())).filter(({ leader }) => leader === mallory.did);

/** Floods once, checks that the bound was enforced, and floods again at every step of an honest chain. */
async function beside(
  flood: (scene: Scene, chain: string) => unknown,
  bit: (scene: Scene, chain: string) => unknown,
  a = {},
) {
  const scene = await withMallory({ a, b: {} });
  const { b, world, summon, ended } = scene;
  const id = await summon([task('t'), task('u', ['t']), task('v', ['u'])]);
  await flood(scene, id);
  await world.advance(300);
  await bit(scene, id);
  b.client.work(async (step, context) => {
    await flood(scene, id);
    return agreeable(step, context);
  });
  const start = world.elapsedMs;
  expect((await ended(id, b)).status).toBe('completed');
  // In virtual time: no query waited out its timeout on the way.
  expect(world.elapsedMs - start).toBeLessThan(5_000);
  expect((await scene.run(scene.a.client.getStatus())).did).toBe(scene.a.did);
  return scene;
}

test.each([
  ['frames', 400, 0],
  ['bytes', 25, 50_000],
])('a neighbour that sends too many %s is not heard until it slows down', async (_, count, size) => {
  const probe = { ...digests, padding: new Uint8Array(size) };
  const scene = await beside(
    ({ tell }) => {
      times(count, () => tell({ padding: new Uint8Array(size) }));
      times(10, () => tell(probe));
    },
    (scene) => expect(answers(scene)).toBeLessThan(10),
  );
  await scene.world.advance(10_000);
  const before = answers(scene);
  scene.tell(probe);
  await scene.world.until(() => answers(scene) > before);
});

test.each([
  ['queries', 150, digests.query, BOUNDS.neighbour.queries.burst],
  ['costly queries at once', 50, { type: 'heads', buckets: times(256, (at) => at) }, BOUNDS.openCostlyQueries],
])('too many %s go unanswered', (_, count, query, bound) =>
  beside(
    ({ tell }) => times(count, () => tell({ ...digests, query })),
    (scene) => {
      expect(answers(scene)).toBeGreaterThanOrEqual(bound);
      expect(answers(scene)).toBeLessThan(count);
    },
  ),
);

test('a neighbour is sent only so many bytes of blobs', async () => {
  const scene = await withMallory({ a: {} });
  const memo = 'm'.repeat(60_000);
  scene.a.client.work(() => memo);
  await scene.ended(await scene.summon([task('t')]));
  for (let sent = 0; sent < 20; sent++) {
    scene.tell({ ...digests, query: { type: 'chunk', cid: blobRefOf(Buffer.from(memo)).cid, index: 0 } });
    await scene.world.advance(10);
  }
  expect(answers(scene)).toBe(4);
});

test("queries in an honest member's name use up neither its rate limit nor that of the node that answers", () =>
  beside(
    ({ gossip, a, b, mallory }) => {
      times(30, () => gossip(digests, { from: mallory.did, to: a.did }));
      times(400, () => gossip(digests, { from: b.did, to: a.did }));
    },
    ({ overheard, received }) => {
      const count = [...overheard, ...received].filter(({ type }) => type === 'answer').length;
      expect(count).toBeGreaterThan(0);
      expect(count).toBeLessThan(30);
    },
  ));

test('beats beyond the rate are dropped, and replayed beats and acts cost their signer nothing', () => {
  let counter = 0;
  return beside(
    ({ gossip, sign, beat, overheard }) => {
      times(80, () => gossip({ type: 'beat', beat: sign('beat', beat(counter++)) }));
      for (const message of overheard.slice(-3)) times(60, () => gossip(message));
    },
    async ({ a, b, run, mallory }) => {
      const peers = await run(a.client.getPeers());
      expect(peers.map(({ did }) => did)).toEqual([b.did, mallory.did]);
      expect(peers[1].name).not.toBe('beat 79');
    },
  );
});

test('invented members fill the room only so far, and keep out nobody who connects', async () => {
  let counter = 0;
  const { a, world, run } = await beside(
    ({ gossip, sign, beat, world }) =>
      times(12, () => {
        const { identity } = world.machine(`invented ${counter++}`);
        gossip({ type: 'beat', beat: sign('beat', beat(0, identity.did), identity) });
      }),
    async ({ a, run }) => expect(await run(a.client.getPeers())).toHaveLength(BOUNDS.liveMembers - 1),
  );
  const late = await world.start('late');
  await world.advance(500);
  expect((await run(a.client.getPeers())).map(({ did }) => did)).toContain(late.did);
});

test("one agent gets only its share of the leader's queue", () =>
  beside(
    ({ tell, sign, act }, id) =>
      tell({ type: 'acts', acts: times(100, () => sign('act', act(id, { type: 'cancel' }))) }),
    ({ received }) =>
      expect(received.flatMap((message) => (message.type === 'refusals' ? message.refusals : []))).toHaveLength(40),
  ));

test('repeated starts of one step stop being committed', async () => {
  const { a, run, world, summon, tell, sign, act } = await withMallory({ a: {} });
  const id = await summon([task('t')]);
  const intents = [
    { type: 'claim', capabilities: [], boot: '', standing: false },
    ...times(30, () => ({ type: 'start', step: 't', grant: 1 })),
  ];
  tell({ type: 'acts', acts: intents.map((intent) => sign('act', act(id, intent))) });
  await world.advance(300);
  expect((await run(a.client.auditLog(id))).filter(({ type }) => type === 'start')).toHaveLength(10);
});

test('a neighbour that shows a gap in an honest log and never fills it holds up nobody', async () => {
  const scene = await withMallory({ a: {}, b: {} });
  const { a, b, world, summon, ended, tell, commit } = scene;
  const log = await summon([task('t'), task('u', ['t'])], {}, b);
  times(5, (at) => tell({ type: 'commits', commits: [commit({ log, seq: 1_000 + at, prev: '0'.repeat(64) })] }));
  await world.until(() => asked(scene, 'commits') > 0);
  a.client.work(agreeable);
  expect((await ended(log, a)).status).toBe('completed');
  // The first search is still open, so the chain did not wait for it.
  expect(asked(scene, 'commits')).toBe(1);
});

test('gaps in invented logs are searched only so often', () =>
  beside(
    ({ tell, commit, found }) =>
      tell({
        type: 'commits',
        commits: times(30, () => commit({ log: found('chain', {}).log, seq: 5, prev: '0'.repeat(64) })),
      }),
    (scene) => expect(asked(scene, 'commits')).toBe(BOUNDS.searches.burst),
  ));

test('a fork search gives up on a branch that is too large', async () => {
  const scene = await withMallory({ a: {} });
  const { tell, commit, found, received, world } = scene;
  const { signed, log } = found('chain', chainDoc());
  const link = (seq: number) => commit({ log, seq, prev: '0'.repeat(64), padding: new Uint8Array(40_000) });
  tell({ type: 'commits', commits: [signed] });
  for (let seq = 1, prev = signed; seq <= 20; seq++) {
    prev = commit({ log, seq, prev: hashOf(prev.body) });
    tell({ type: 'commits', commits: [prev] });
  }
  await world.advance(100);
  tell({ type: 'commits', commits: [link(21)] });
  for (let round = 0, seen = 0; round < 10; round++) {
    await world.advance(100);
    for (const message of received.slice(seen)) {
      if (message.type === 'query' && message.query.type === 'commits')
        tell({ type: 'answer', id: message.id, answer: [link(message.query.wants[0].from)] });
    }
    seen = received.length;
  }
  expect(asked(scene, 'commits')).toBe(2);
});

test('only so many commits wait', () =>
  beside(
    ({ tell, found }) => {
      // The first is taken at once, and its 48 repeats leave two places for those that must wait for a blob.
      const { signed } = found('chain', chainDoc());
      const needy = times(5, (at) => found('chain', chainDoc(), { blobs: [blobRefOf(Buffer.of(at))] }).signed);
      tell({ type: 'commits', commits: [...times(49, () => signed), ...needy] });
    },
    (scene) => expect(asked(scene, 'chunk')).toBe(2),
  ));

test('only so many bytes of blobs are fetched at once', () => {
  const blobs = (at: number) => [blobRefOf(Buffer.alloc(10_000, at))];
  return beside(
    ({ tell, found }) =>
      tell({ type: 'commits', commits: times(10, (at) => found('chain', chainDoc(), { blobs: blobs(at) }).signed) }),
    (scene) => expect(asked(scene, 'chunk')).toBe(3),
  );
});

test('only so many forks and set-aside logs are kept for one leader', () =>
  beside(
    ({ tell, found, commit }) => {
      const { signed, log, hash } = found('chain', chainDoc());
      const rivals = times(10, (time) => commit({ log, seq: 1, prev: hash, time }));
      tell({ type: 'commits', commits: [signed, ...rivals] });
      times(10, () =>
        tell({ type: 'commits', commits: [found('chain', { main: Uint8Array.of(1, 200, 200) }).signed] }),
      );
    },
    async ({ a, run, world }) => {
      // Each search for the rest of a branch waits for an answer that never comes.
      await world.advance(60_000);
      const { problems } = await run(a.client.getStatus());
      const count = (text: string) => problems.filter((problem) => problem.includes(text)).length;
      expect([count('forked'), count('is quarantined'), count('no new ones')]).toEqual([3, 3, 1]);
    },
  ));

test.each([
  ['maxUnfinishedDocsPerLeader', 2],
  ['maxStoredBytesPerLeader', 25_000],
])('%s stops another leader, is reported once, outlasts a restart and can be raised', async (setting, limit) => {
  const flood = ({ tell, found }: Scene) =>
    tell({ type: 'commits', commits: times(5, () => found('chain', chainDoc('g'.repeat(10_000))).signed) });
  const scene = await beside(flood, async (scene) => expect(await chainsOf(scene)).toHaveLength(2), {
    [setting]: limit,
  });
  const { a, world, run, warnings, summon } = scene;
  expect(warnings).toEqual([expect.stringContaining(setting)]);
  expect((await run(a.client.getStatus())).problems).toEqual(warnings);
  for (const _ of [1, 2, 3]) await summon([task('t')], { goal: 'g'.repeat(20_000) });

  for (const [raised, kept] of [
    [limit, 2],
    [10 * limit, 7],
  ]) {
    await a.stop();
    await a.restart({ [setting]: raised });
    await world.advance(10_000);
    flood(scene);
    await world.advance(300);
    expect(await chainsOf(scene)).toHaveLength(kept);
  }
});

test('a leader outside trust gets a share of the quota', async () => {
  const scene = await withMallory({ a: { trust: [], maxUnfinishedDocsPerLeader: 16 } });
  scene.tell({ type: 'commits', commits: times(5, () => scene.found('chain', chainDoc()).signed) });
  await scene.world.advance(300);
  expect(scene.warnings).toEqual([expect.stringContaining('limit of 2 unfinished docs')]);
});
