/** Who holds a file, and what becomes of it under damage, restarts, quotas and pruning. */

import { expect, test } from 'vitest';
import { SocietyError } from '../../src/errors.js';
import { HeldFile } from '../../src/files/streams.js';
import type { Artifact } from '../../src/index.js';
import { filesOf } from '../../src/operations/client.js';
import { verifyExport } from '../../src/verify/export.js';
import type { Host } from '../sim/world.js';
import { lab, stepOf, task } from '../support/sim.js';
import { CHUNK, noise } from './support.js';

const DATA = noise(20 * CHUNK + 7);

const held = ({ fileStore }: Host) => [...fileStore.files.keys()].filter((name) => /\/bafyrei\w+$/.test(name));
const storedOn = (host: Host, suffix = '') => host.fileStore.files.get(held(host)[0] + suffix)?.buffer as Buffer;
function damage(host: Host, at: number, suffix = ''): void {
  storedOn(host, suffix)[at] ^= 1;
}

async function room(settings = {}, plan = {}) {
  const sim = await lab({ leader: {}, author: {}, other: {}, ...settings });
  const { leader, author, run } = sim;
  const id = await sim.summon([task('make')], typeof plan === 'function' ? plan(sim) : plan);
  await run(author.client.claimStep('make'));
  return {
    ...sim,
    id,
    submit: (content = DATA) => author.client.submitStep('make', { artifacts: [{ artifact_type: 'data', content }] }),
    artifact: async (host = leader) => stepOf(await sim.ended(id, host), 'make').result?.artifacts[0] as Artifact,
    async isWholeOn(host: Host, cid: string) {
      const read = async () => {
        const chunks = [];
        for await (const chunk of (await filesOf(host.client).download(cid, {})).bytes) chunks.push(chunk);
        return Buffer.concat(chunks).equals(DATA);
      };
      return run(read());
    },
  };
}

test('the leader holds a file before it accepts it, and another member only once it asks', async () => {
  const { leader, author, other, run, submit, artifact, isWholeOn, id } = await room();
  expect(await run(submit())).toEqual({ state: 'accepted' });
  author.crash();
  await leader.restart();
  const { cid } = await artifact(other);
  expect(held(other)).toEqual([]);
  await run(other.client.waitForPeers(1));
  expect(await isWholeOn(other, cid)).toBe(true);
  expect(verifyExport((await run(other.client.exportLog(id))).text)).toEqual({ ok: true, problems: [] });
});

test('deputies hold it too, and a successor before a handover', async () => {
  const voting = await room({ fourth: {} }, ({ other, fourth }) => ({ deputies: [other.did, fourth.did] }));
  await voting.run(voting.submit());
  await voting.world.advance(2_000);
  expect([held(voting.other).length, held(voting.fourth).length]).toEqual([1, 1]);

  const { leader, author, other, run, submit, artifact, isWholeOn, id } = await room();
  await run(submit());
  await run(leader.client.handOver(id, other.did));
  for (const host of [leader, author]) host.crash();
  expect(await isWholeOn(other, (await artifact(other)).cid)).toBe(true);
});

test('a member carries the file of a queued result to its leader', async () => {
  const { leader, author, world, run, submit, artifact, isWholeOn } = await room();
  await leader.stop();
  expect(await run(submit())).toEqual({ state: 'queued' });
  await world.advance(5_000);
  author.crash();
  await leader.restart();
  expect(await isWholeOn(leader, (await artifact()).cid)).toBe(true);
});

test('a transfer goes on after a restart, with only the chunks that it lacks', async () => {
  const { other, run, submit, artifact, isWholeOn } = await room();
  await run(submit());
  const { cid } = await artifact(other);
  const written: number[] = [];
  const write = other.fileStore.write.bind(other.fileStore);
  let limit = 8;
  other.fileStore.write = async (name, at, bytes) => {
    if (name.endsWith('.manifest')) return write(name, at, bytes);
    if (written.length === limit) throw new SocietyError('storage_failed', 'The disk is full.');
    written.push(at);
    return write(name, at, bytes);
  };
  await expect(isWholeOn(other, cid)).rejects.toThrow('The disk is full.');
  limit = -1;
  await other.restart();
  await run(other.client.waitForPeers(2));
  expect(await isWholeOn(other, cid)).toBe(true);
  expect(written).toHaveLength(21);
});

test('damage is never served, and is mended from members that are damaged elsewhere', async () => {
  const { leader, author, other, world, run, submit, artifact, isWholeOn } = await room();
  await run(submit());
  const { cid } = await artifact(other);
  damage(leader, 3 * CHUNK);
  damage(author, 15 * CHUNK);
  expect(await isWholeOn(other, cid)).toBe(true);
  await world.advance(5_000);
  expect(storedOn(leader).subarray(0, DATA.length).equals(DATA)).toBe(true);

  damage(other, 40, '.manifest');
  damage(other, 0);
  await other.restart();
  await run(other.client.waitForPeers(2));
  expect(await isWholeOn(other, cid)).toBe(true);

  for (const host of [leader, author, other]) damage(host, CHUNK);
  await expect(isWholeOn(other, cid)).rejects.toMatchObject({ code: 'unavailable' });
});

test('a file past a quota is refused and not stored, and the room goes on', async () => {
  const small = { maxStoredBytesPerLeader: 10 * CHUNK };
  const tight = await room({ leader: small });
  await expect(tight.run(tight.submit())).rejects.toThrow(/leader cannot take a file.*maxStoredBytesPerLeader/);
  expect(held(tight.leader)).toEqual([]);
  expect(await tight.run(tight.submit(noise(CHUNK)))).toEqual({ state: 'accepted' });

  const { other, run, submit, artifact, isWholeOn, get, summon } = await room({ other: small, author: small });
  await run(submit());
  await expect(isWholeOn(other, (await artifact(other)).cid)).rejects.toMatchObject({ code: 'too_large' });
  expect(held(other)).toEqual([]);
  expect((await run(other.client.getStatus())).problems).toEqual([expect.stringMatching(/has a file that would pass/)]);
  await get(await summon([task('next')]), other);
});

test('pruning frees a file when the last chain that names it goes, and any that none names', async () => {
  const { leader, author, run, submit, summon, ended, id } = await room();
  await run(submit());
  const second = await summon([task('make')]);
  await run(author.client.claimStep('make', { chain_id: second }));
  const unfit = { artifacts: [{ artifact_type: 'data', content: noise(CHUNK, 1) }] };
  await run(
    author.client.submitStep('make', {
      ...unfit,
      artifacts: [...unfit.artifacts, { artifact_type: 'data', content: DATA }],
    }),
  );
  await ended(second, author);
  const orphan = (held(leader)[0] as string).replace(/.{4}$/, 'aaaa');
  await leader.fileStore.write(orphan, 0, DATA);

  const planned = await run(leader.client.prune({ id: second, dryRun: true }));
  expect(planned.bytes).toBeGreaterThan(CHUNK);
  expect(held(leader)).toHaveLength(3);
  for (const host of [leader, author]) {
    await run(host.client.prune({ id: second }));
    expect(held(host)).toHaveLength(1);
    expect((await run(host.client.prune({ id }))).bytes).toBeGreaterThan(DATA.length);
    expect([...host.fileStore.files.keys()]).toEqual([]);
  }
});

test('a rerun keeps the files of the results that it keeps, when the first chain is pruned', async () => {
  const { leader, author, other, run, submit, ended, isWholeOn, id } = await room();
  await run(submit());
  await ended(id, other);
  const { chain_id } = await run(other.client.rerunChain(id));
  const [file] = stepOf(await run(other.client.waitForChain(chain_id)), 'make').result?.artifacts ?? [];
  await run(other.client.prune({ id }));
  for (const host of [leader, author]) host.crash();
  expect(await isWholeOn(other, file?.cid as string)).toBe(true);
});

test('no other member fetches a file while its leader is still doing so', async () => {
  const { leader, other, world, run, submit, artifact } = await room();
  const write = leader.fileStore.write.bind(leader.fileStore);
  leader.fileStore.write = (...args) =>
    new Promise((resolve) => world.scheduler.after(8_000, () => resolve(write(...args))));
  expect(await run(submit())).toEqual({ state: 'queued' });
  expect(await artifact(other)).toMatchObject({ size: DATA.length });
  expect(held(other)).toEqual([]);
});

test('a manifest of several pieces arrives whole', async () => {
  const { other, run, submit, artifact } = await room();
  const entries = Array.from({ length: 3_000 }, (_, at) => ({ path: `${at}`.padStart(200, 'x'), size: 1 }));
  await run(submit(HeldFile.holding(noise(entries.length), { entries })));
  const { cid } = await artifact(other);
  expect((await run(filesOf(other.client).download(cid, {}))).entries).toEqual(entries);
});
