/** A worker claims once for each leader, and each chain keeps the claims that it grants under. */
import { expect, test } from 'vitest';
import { openClaim } from '../../src/protocol/claim.js';
import { BOUNDS } from '../../src/protocol/limits.js';
import { type Scene, withMallory } from '../support/mallory.js';
import { agreeable, lab, stepOf, task } from '../support/sim.js';

const claimsTo = ({ received }: Scene) =>
  received.flatMap((message) => (message.type === 'claim' ? openClaim(message.claim, 'lab') : []));

test('one claim serves every chain of a leader, across restarts of either, and another leader gets its own', async () => {
  const { a, b, c, run, summon, ended } = await lab({ a: {}, b: {}, c: {} });
  async function claimsIn(leader: typeof a) {
    const id = await summon([task('t'), task('u', ['t'])], {}, leader);
    await ended(id, leader);
    return (await run(leader.client.auditLog(id))).filter(({ type }) => type === 'claim');
  }
  b.client.work(agreeable);
  const first = await claimsIn(a);
  expect(first).toMatchObject([{ by: b.did, detail: 'standing' }]);
  const same = [{ act: first[0].act }];
  expect(await claimsIn(a)).toMatchObject(same);
  await a.restart();
  expect(await claimsIn(a)).toMatchObject(same);
  await b.restart();
  b.client.work(agreeable);
  expect(await claimsIn(a)).toMatchObject(same);
  expect(await claimsIn(c)).not.toMatchObject(same);
});

test('a worker answers only a leader that it trusts, and only so often', async () => {
  for (const [trust, most] of [
    [undefined, BOUNDS.standingClaims.burst],
    [[], 0],
  ] as const) {
    const scene = await withMallory({ a: { trust, capabilities: ['code'] } });
    const { a, world, mallory, tell } = scene;
    a.client.work(agreeable);
    for (let asked = 0; asked < 20; asked++) tell({ type: 'claimWanted', leader: mallory.did });
    await world.advance(100);
    const claim = { by: a.did, leader: mallory.did, capabilities: ['code'] };
    expect(claimsTo(scene)).toMatchObject(Array.from({ length: most }, () => claim));
  }
});

test('a leader grants only under a claim to itself, in this room, for what the beat offers, and asks until it has one', async () => {
  const { a, world, summon, get, mallory, tell, sign, beat, received } = await withMallory({ a: {} });
  const id = await summon([task('t')]);
  tell({ type: 'beat', beat: sign('beat', { ...beat(1), slots: 1, free: 1, takesSteps: true }) });
  await world.advance(100);
  const claim = { by: mallory.did, room: 'lab', leader: a.did, capabilities: [] };
  for (const signed of [
    sign('claim', { ...claim, leader: mallory.did }),
    sign('claim', { ...claim, room: 'other' }),
    sign('claim', { ...claim, capabilities: ['more'] }),
    sign('claim', claim, world.machine('forger').identity),
    sign('act', claim),
  ])
    tell({ type: 'claim', claim: signed });
  await world.advance(4_500);
  expect(stepOf(await get(id), 't').attempts).toBe(0);
  expect(received.filter(({ type }) => type === 'claimWanted')).toHaveLength(5);

  tell({ type: 'claim', claim: sign('claim', claim) });
  await world.advance(100);
  expect(stepOf(await get(id), 't')).toMatchObject({ status: 'claimed', attempts: 1 });
});

test('a node that only runs commands claims again when it gets a handler, though it also works by hand', async () => {
  const { a, b, world, run, summon, get, ended } = await lab({ a: {}, b: {} });
  b.engine.work(() => 'ran', { concurrency: 1, commands: ['lint'] });
  await run(b.client.getPendingSteps());
  const id = await summon([task('lint', [], { run: 'lint' }), task('write', ['lint'])]);
  await world.advance(5_000);
  expect((await get(id)).steps.map(({ attempts }) => attempts)).toEqual([1, 0]);
  b.client.work(agreeable);
  await ended(id);
  const claims = (await run(a.client.auditLog(id))).filter(({ type }) => type === 'claim');
  expect(claims.map(({ detail }) => detail)).toEqual(['standing: run:lint, run-only', 'standing: run:lint']);
});
