import { describe, expect, it } from 'vitest';
import { hashOf } from '../src/protocol/codec.js';
import { blobRefOf } from '../src/protocol/content.js';
import { LIMITS } from '../src/protocol/limits.js';
import { ONLY } from '../src/rules/tables.js';
import { privateLab } from './rooms/support.js';
import { CHAIN_HEADER, type Row, type Scene, updateOf, withMallory } from './support/mallory.js';
import { agreeable, lab, task } from './support/sim.js';

const HEADER: Row = ['header', ONLY, CHAIN_HEADER];

/** Runs the world, and calls `reply` with each message that Mallory is sent. */
async function listen({ world, received }: Scene, ms: number, reply: (message) => unknown) {
  for (let waitedMs = 0; waitedMs < ms; waitedMs += 10) {
    await world.advance(10);
    for (const message of received.splice(0)) if (reply(message) === 'stop') return;
  }
}

/** A chain whose voters are Mallory, who leads it, Ada, and a third who never comes. */
async function withDeputy() {
  const scene = await withMallory({ ada: {} });
  const { ada, mallory, world, tell, sign, commit } = scene;
  const voters = [mallory.did, ada.did, world.machine('absent').did];
  const charter = { kind: 'chain', nonce: new Uint8Array(1), voters, approvers: [ada.did], gates: [] };
  const { signed, hash, log } = scene.found('chain', { main: updateOf([HEADER]) }, { charter });
  const raft = (message: object) => tell({ type: 'raft', messages: [{ log, ...message }] });
  tell({ type: 'commits', commits: [signed] });
  await world.advance(100);
  return {
    ...scene,
    log,
    hash,
    raft,
    /** Has Ada store so many empty commits, and does not tell her that they are committed. */
    async replicate(count: number) {
      const commits = [];
      for (let seq = 1; seq <= count; seq++)
        commits.push(commit({ log, seq, prev: seq === 1 ? hash : hashOf(commits.at(-1).body) }));
      raft({ type: 'append', term: 0, prev: { seq: 0, hash }, commits, committed: 0, hearsMajority: true });
      await world.advance(100);
      return commits;
    },
    /** Votes for Ada, and returns when she has opened her term. */
    electAda: () =>
      listen(scene, 20_000, ({ messages = [] }) => {
        for (const { type, term, isPreVote } of messages) {
          if (type === 'append') return 'stop';
          if (type !== 'requestVote') continue;
          const vote = sign('vote', { by: mallory.did, log, term, candidate: ada.did });
          raft({
            type: 'voteResponse',
            tip: { term: 0, seq: 0 },
            ...(isPreVote ? { term: term - 1, preVoteFor: term } : { term, vote }),
          });
        }
      }),
    follow: (ms: number) =>
      listen(scene, ms, ({ messages = [] }) => {
        for (const { type, term, prev, commits } of messages)
          if (type === 'append') raft({ type: 'appendResponse', term, matched: prev.seq + commits.length });
      }),
  };
}

describe('a newly elected leader', () => {
  it('leads, though sync had replaced its uncommitted commits by fewer', async () => {
    const { ada, mallory, world, run, log, hash, tell, sign, commit, replicate, electAda, follow } = await withDeputy();
    await replicate(3);
    const votes = [mallory, world.machine('absent')].map(({ did, identity }) =>
      sign('vote', { by: did, log, term: 1, candidate: mallory.did }, identity),
    );
    tell({ type: 'commits', commits: [commit({ log, seq: 1, prev: hash, term: 1, votes })] });
    await electAda();
    await follow(2_000);
    expect((await run(ada.client.getStatus())).leaders).toMatchObject([{ leader: ada.did, term: 2 }]);

    ada.client.cancelChain(log).catch(() => {});
    await follow(5_000);
    expect((await run(ada.client.getChain(log))).status).toBe('cancelled');
  });

  it('goes on if an inherited commit turns out to be committed while its term is being opened', async () => {
    const { ada, run, log, tell, raft, warnings, replicate, electAda, follow, act, sign } = await withDeputy();
    const commits = await replicate(1);
    await electAda();
    tell({ type: 'commits', commits });
    raft({ type: 'appendResponse', term: 1, matched: 1 });
    await run(ada.delay(100));
    tell({
      type: 'acts',
      acts: [sign('act', act(log, { type: 'claim', capabilities: [], boot: 'b', standing: false }))],
    });
    await run(ada.delay(100));
    await follow(3_000);
    expect(warnings).toEqual([]);
    expect((await run(ada.client.getStatus())).leaders).toMatchObject([{ leader: ada.did, term: 1 }]);
  });
});

describe('a pruned log that goes on', () => {
  it('does not stop the node if it needs a blob that its commits never listed', async () => {
    const scene = await withMallory({ ada: {} });
    const { ada, run, tell, found, commit, warnings } = scene;
    const plan = Buffer.from(CHAIN_HEADER.plan);
    const ref = blobRefOf(plan);
    const main = updateOf([
      ['header', ONLY, { ...CHAIN_HEADER, plan: ref }],
      ['progress', ONLY, { status: 'failed' }],
    ]);
    const [listing, borrowing] = [found('chain', { main }, { blobs: [ref] }), found('chain', { main })];
    const next = commit({ log: borrowing.log, seq: 1, prev: borrowing.hash });
    const serve = ({ type, id, query }) => {
      if (type !== 'query') return;
      if (query.type === 'chunk') tell({ type: 'answer', id, answer: plan });
      if (query.type === 'commits')
        tell({ type: 'answer', id, answer: [borrowing.signed, next].slice(query.wants[0].from) });
    };
    for (const { signed } of [listing, borrowing]) {
      tell({ type: 'commits', commits: [signed] });
      await listen(scene, 2_000, serve);
    }
    expect(await run(ada.client.prune({ olderThanMs: 0 }))).toMatchObject({ commits: 2, blobs: 1 });

    tell({ type: 'commits', commits: [next] });
    await listen(scene, 2_000, serve);
    expect(warnings.filter((warning) => warning.includes('has stopped'))).toEqual([]);
    expect((await run(ada.client.getStatus())).did).toBe(ada.did);
  });
});

describe('leaving a room', () => {
  it('ends a call that waits for its recovery', async () => {
    const { ada, bob, world, run } = await privateLab(['bob']);
    await world.advance(1_000);
    bob.crash();
    await ada.restart();
    let outcome = 'waiting';
    ada.client.removeMember(bob.did).then(
      () => (outcome = 'removed'),
      ({ code }) => (outcome = code),
    );
    await run(ada.client.leaveRoom('lab'));
    await world.advance(60_000);
    expect(outcome).not.toBe('waiting');
  });

  it('lets go of a step that was granted by hand meanwhile', async () => {
    for (let lagMs = 0; lagMs < 12; lagMs += 1) {
      const { bob, world, run, summon, get } = await lab({ ada: {}, bob: {} });
      const [held, wanted] = [await summon([task('a')]), await summon([task('b')])];
      await get(wanted, bob);
      await run(bob.client.claimStep('a', { chain_id: held }));
      bob.client.claimStep('b', { chain_id: wanted }).catch(() => {});
      await world.advance(lagMs);
      await run(bob.client.leaveRoom('lab'));
      expect(await run(bob.client.listSteps())).toEqual([]);
    }
  });
});

describe('a successor', () => {
  /** Mallory starts a log with these records, and hands it to Ada. */
  async function handedOver(kind: 'chain' | 'mission', rows: Row[]) {
    const scene = await withMallory({ ada: {} });
    const { tell, commit } = scene;
    const { signed, hash, log } = scene.found(kind, { main: updateOf(rows) });
    tell({ type: 'commits', commits: [signed] });
    await scene.world.advance(100);
    tell({ type: 'query', id: 'hold', query: { type: 'hold', log, seq: 0 } });
    await listen(scene, 2_000, ({ type, answer }) => {
      if (type !== 'answer') return;
      tell({ type: 'commits', commits: [commit({ log, seq: 1, prev: hash, handovers: 1, consent: answer.consent })] });
    });
    return { ...scene, log };
  }

  it('fails a mission whose plan cannot be read, and goes on', async () => {
    const terms = { policy: 'autonomous', cadence: { intervalMs: 1_000 }, plan: 'junk' };
    const { ada, run, log, warnings } = await handedOver('mission', [['header', ONLY, { ...CHAIN_HEADER, ...terms }]]);
    expect(warnings).toEqual([]);
    expect(await run(ada.client.getMission(log))).toMatchObject({ leader: ada.did, status: 'failed' });
  });

  it('can start again after working on a step whose grants were numbered to the limit', async () => {
    const step = { status: 'pending', grant: Number.MAX_SAFE_INTEGER, attempts: 0 };
    const { ada, world } = await handedOver('chain', [HEADER, ['steps', 't', step]]);
    ada.client.work(agreeable);
    await world.advance(5_000);
    await expect(ada.restart()).resolves.toBe(ada);
  });
});

it('takes a queued act for a finished mission with deputies, while its sender is away', async () => {
  const { ada, bob, cy, dan, world, run } = await lab({ ada: {}, bob: {}, cy: {}, dan: {} });
  const spec = { goal: 'g', policy: 'autonomous', cadence: { intervalMs: 1e6 }, steps: [task('t')] };
  const { id } = await run(ada.client.createMission({ ...spec, deputies: [bob.did, cy.did] }));
  expect(await run(dan.client.getPendingSteps({ waitMs: 5_000 }))).toHaveLength(1);
  await run(ada.client.completeMission(id));
  await world.advance(10_000);
  await ada.stop();
  await expect(run(dan.client.submitStep('t', { memo: 'late', cost: 5 }))).rejects.toMatchObject({
    code: 'not_holder',
  });
  await world.advance(3_000);
  await dan.stop();

  await ada.restart();
  await world.advance(30_000);
  expect((await run(ada.client.getMission(id))).spent.cost).toBe(5);
});

it('announces a commit with more records than a call can take as arguments', async () => {
  const { ada, world, run, tell, found, received, warnings } = await withMallory({ ada: {} });
  const terms = { policy: 'autonomous', cadence: { intervalMs: 1_000 } };
  const request = { status: 'open', asked_at: 0, details: '' };
  const requests = Array.from({ length: 130_000 }, (_, at): Row => ['requests', String(at), request]);
  const update = updateOf([['header', ONLY, { ...CHAIN_HEADER, ...terms }], ...requests]);
  const { signed, log } = found('mission', {}, { updates: [{ doc: 'main', update: blobRefOf(update) }] });
  tell({ type: 'commits', commits: [signed] });
  await listen({ world, received } as Scene, 2_000, ({ type, id, query }) => {
    if (type !== 'query' || query.type !== 'chunk') return;
    const start = query.index * LIMITS.blobChunkBytes;
    tell({ type: 'answer', id, answer: update.subarray(start, start + LIMITS.blobChunkBytes) });
  });
  expect(warnings).toEqual([]);
  expect((await run(ada.client.getMission(log))).id).toBe(log);
});
