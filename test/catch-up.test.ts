/** What a new member's catch-up costs, in counts that do not depend on the machine, and that it checks all that it takes. */
import { expect, onTestFinished, test } from 'vitest';
import { type Count, countChannel } from '../src/counts.js';
import { checkSignature, Identity } from '../src/identity/identity.js';
import { CommitOpener } from '../src/node/replication/commit-opener.js';
import { encode } from '../src/protocol/codec.js';
import type { Commit } from '../src/protocol/commit.js';
import { agentLogId } from '../src/protocol/ids.js';
import type { Signed } from '../src/protocol/signed.js';
import { Signer } from '../src/protocol/signer.js';
import type { Host } from './sim/world.js';
import { lab, task } from './support/sim.js';

const range = (length: number): number[] => [...Array(length).keys()];
const signerOf = (seed: number): Signer => new Signer(new Identity(new Uint8Array(32).fill(seed)), 'lab');
const forged = (signed: Signed): Signed => ({ ...signed, sig: signed.sig.map((byte, at) => (at ? byte : byte ^ 1)) });

const [leader, worker] = [signerOf(1), signerOf(2)];
const place = { v: 1, room: 'lab', log: agentLogId('lab', leader.did) };
const commitBody = (seq: number, acts: Signed[] = []) =>
  encode({ ...place, by: leader.did, term: 0, seq, time: 0, prev: '0'.repeat(64), acts, updates: [], blobs: [] });
const act = (nonce: number): Signed => {
  const body = { ...place, doc: 'main', by: worker.did, nonce: Uint8Array.of(nonce), intent: { type: 'cancel' } };
  return worker.sign('act', body);
};

async function opened(opener: CommitOpener, all: readonly Signed[]): Promise<number[]> {
  const commits: Commit[] = [];
  await opener.open(all, (slice) => commits.push(...slice));
  return commits.map(({ seq }) => seq);
}

test('on the thread pool, a forged signature on a commit or on its act drops that commit and no other', async () => {
  const all = range(300).flatMap((at) =>
    leader.signAll('commit', [commitBody(at + 1, at === 200 ? [forged(act(1))] : [])]),
  );
  all[7] = forged(all[7] as Signed);
  all.push(...leader.signAll('commit', [commitBody(301, [act(1)])]), forged(all[0] as Signed));
  const sound = range(301).flatMap((at) => (at === 7 || at === 200 ? [] : at + 1));
  const member = signerOf(3);
  const opener = new CommitOpener(member, checkSignature);

  expect(await opened(opener, all)).toEqual(sound);
  // Neither cache has come to believe a forgery.
  expect(await opened(opener, all)).toEqual(sound);
  expect(member.openCommits(all).map(({ seq }) => seq)).toEqual(sound);
});

test('a signature is checked once, though its commits come from two neighbours at the same time', async () => {
  const batches = range(5).map((batch) => range(60).map((at) => commitBody(60 * batch + at + 1)));
  const all = batches.flatMap((bodies) => leader.signAll('commit', bodies));
  let checks = 0;
  const count = (message: unknown): void => {
    if ((message as Count)[0] === 'checks') checks++;
  };
  countChannel.subscribe(count);
  onTestFinished(() => void countChannel.unsubscribe(count));
  const opener = new CommitOpener(signerOf(3), checkSignature);

  const taken = await Promise.all([opened(opener, all), opened(opener, all)]);
  expect(taken.map(({ length }) => length)).toEqual([300, 300]);
  expect(checks).toBe(batches.length);
});

test('neighbours share the sending of a history to a new member', async () => {
  const { world, run } = await lab({ ada: {}, bob: {}, cy: {} });
  const [ada] = world.hosts as [Host];
  const steps = [task('wait', [], { description: 'x'.repeat(1_000) })];
  const chains = await run(Promise.all(range(640).map(() => ada.client.summon({ goal: 'A test', steps }))));
  await world.advance(1_000);

  const bytesToCatchUp = async (name: string, peers: Host[]): Promise<number> => {
    const before = world.switchboard.traffic.bytes;
    const { client } = await world.start(name, { peers });
    while ((await run(client.listChains())).length < chains.length) await world.advance(50);
    await world.advance(500);
    return world.switchboard.traffic.bytes - before;
  };
  const fromThree = await bytesToCatchUp('dee', [...world.hosts]);
  for (const host of world.hosts.slice(1)) await run(host.client.close());
  const fromOne = await bytesToCatchUp('eve', [ada]);
  expect(fromThree / fromOne).toBeLessThan(2);
});

test('a long chain whose every result is a blob does not take a round trip for each', async () => {
  const [steps, roundTripMs] = [150, 100];
  const { world, run, summon, ended } = await lab({ ada: {} });
  const [ada] = world.hosts as [Host];
  ada.client.work(({ step_id }) => `${step_id} `.repeat(1_000));
  const id = await summon(range(steps).map((at) => task(`s${at}`, at === 0 ? [] : [`s${at - 1}`])));
  await ended(id);

  world.faults.delayMs = [roundTripMs / 2, roundTripMs / 2];
  const startedAt = world.scheduler.nowMs;
  const { client } = await world.start('bob');
  const chain = await run(client.waitForChain(id));
  expect((world.scheduler.nowMs - startedAt) / roundTripMs).toBeLessThan(25);
  expect(chain.steps.map(({ result }) => result?.memo)).toEqual(range(steps).map((at) => `s${at} `.repeat(1_000)));
});
