/** A release that adds a feature shares its room with one that lacks it. */
import { describe, expect, test } from 'vitest';
import { packageVersion } from '../../src/api/version.js';
import { FEATURES, featuresSchema, RELEASE, requiredBy } from '../../src/protocol/features.js';
import { chainStepSchema } from '../../src/rules/chain/chain-step.js';
import { CHAIN_TABLES } from '../../src/rules/chain/records.js';
import { withinRequirements } from '../../src/rules/mission/proposal.js';
import { MISSION_TABLES } from '../../src/rules/mission/records.js';
import { verifyExport } from '../../src/verify/export.js';
import { withMallory } from '../support/mallory.js';
import { LATER, PRESENT, WAGGLE } from '../support/releases.js';
import { agreeable, lab, stepOf, task } from '../support/sim.js';

const REFUSED = { code: 'upgrade_needed', message: expect.stringContaining('the feature "waggle"') };
const upgradesOf = ({ findings }) => findings.filter(({ code }) => code === 'must_upgrade');

describe('this build', () => {
  test('announces the version of its package, and features that others can read', () => {
    expect(RELEASE.version).toBe(packageVersion());
    expect(featuresSchema.safeParse(Object.keys(FEATURES)).error).toBeUndefined();
  });

  // Add a name here only if a member that drops the field still does the right thing. Otherwise add a feature.
  const NEED_NO_FEATURE = `step_id description kind depends_on requirements reviews action role edits stage max_retries
    retry_delay_ms timeout_ms no_retry_on earlier goal plan template allow_self_review on_max_retries asks_to_retry team
    trust lease_ms created_at name policy is_planned research is_continuous max_cycles from`.split(/\s+/);

  test('has a feature for every field of a plan that an earlier release would drop', () => {
    const ofStep = Object.keys(chainStepSchema.shape).filter(
      (field) => !requiredBy(FEATURES, { header: {}, steps: [{ [field]: true }] }),
    );
    const ofHeader = Object.keys({ ...CHAIN_TABLES.header.shape, ...MISSION_TABLES.header.shape }).filter(
      (field) => !requiredBy(FEATURES, { header: { [field]: true }, steps: [] }),
    );
    expect([...ofStep, ...ofHeader].sort()).toEqual(NEED_NO_FEATURE.sort());
  });
});

describe('a log that requires a feature which one member lacks', () => {
  test('reaches a third member through it, blobs and all, after its leader has gone', async () => {
    const { a, old, world, run, summon, ended } = await lab({ a: LATER, old: {} });
    const memo = 'Bzz. '.repeat(1_000);
    a.client.work(() => memo);
    const id = await summon([task('t')], WAGGLE);
    await ended(id);
    await world.advance(5_000);
    await a.stop();
    await old.restart();

    const c = await world.start('c', { ...LATER, peers: [old] });
    expect(stepOf(await ended(id, c), 't').result.memo).toBe(memo);
    expect((await run(old.client.getStatus())).problems).toEqual([expect.stringMatching(/must upgrade.*"waggle"/)]);
  });

  test('is refused to that member by every operation that would read or change it', async () => {
    const { a, old, run, summon } = await lab({ a: LATER, old: {} });
    const chain_id = await summon([task('t')], WAGGLE);
    const { id } = await run(a.client.createMission({ ...WAGGLE, steps: [task('t')] }));
    const calls = [
      (client) => client.waitForChain(chain_id),
      (client) => client.getChain(chain_id),
      (client) => client.cancelChain(chain_id),
      (client) => client.claimStep('t', { chain_id }),
      (client) => client.submitStep('t', { chain_id, memo: 'Done.' }),
      (client) => client.retryStep('t', { chain_id }),
      (client) => client.handOver(chain_id, a.did),
      (client) => client.auditLog(chain_id),
      (client) => client.waitForMission(id),
      (client) => client.getMission(id),
      (client) => client.pauseMission(id),
      (client) => client.getChain(`${id}.1`),
    ];
    for (const call of calls) await expect(run(call(old.client)), String(call)).rejects.toMatchObject(REFUSED);
    expect(await run(old.client.listChains())).toEqual([]);
  });

  test('is called neither sound nor broken by its verify, and its export holds the same bytes', async () => {
    const { a, old, world, run, summon, ended } = await lab({ a: LATER, old: {} });
    a.client.work(agreeable);
    const id = await summon([task('t')], WAGGLE);
    await ended(id);
    await world.advance(5_000);

    const problems = ['Unchecked: commit 0: the log requires the feature "waggle", which this release lacks.'];
    expect(await run(old.client.verify(id))).toEqual({ ok: false, inconclusive: true, problems });
    const { text } = await run(old.client.exportLog(id));
    expect(text).toBe((await run(a.client.exportLog(id))).text);
    expect(verifyExport(text)).toEqual({ ok: false, inconclusive: true, problems });
  });

  test('says why its step waits, while that member does other work, and goes on once it is upgraded', async () => {
    const { a, old, world, run, summon, ended, get } = await lab({ a: LATER, old: {} });
    old.client.work(agreeable);
    const id = await summon([task('t')], WAGGLE);
    expect((await ended(await summon([task('plain')]))).status).toBe('completed');
    await world.advance(10_000);

    expect(stepOf(await get(id), 't')).toMatchObject({
      attempts: 0,
      waiting: { reason: 'no_eligible_agent', detail: expect.stringMatching(/lacks the feature "waggle".*upgrade/) },
    });
    expect(await run(a.client.getPeers())).toMatchObject([
      { version: RELEASE.version, features: Object.keys(FEATURES) },
    ]);
    expect(upgradesOf(await run(a.client.diagnose()))).toMatchObject([
      { level: 'warning', message: expect.stringMatching(new RegExp(`^old .* must upgrade.*"waggle".*${id}`)) },
    ]);
    expect(upgradesOf(await run(old.client.diagnose()))).toMatchObject([
      { level: 'problem', message: expect.stringMatching(new RegExp(`^This node must upgrade.*"waggle".*${id}`)) },
    ]);

    await old.restart(LATER);
    old.client.work(agreeable);
    expect(stepOf(await ended(id, old), 't').assigned_to).toBe(old.did);
    for (const host of [a, old]) expect(upgradesOf(await run(host.client.diagnose()))).toEqual([]);
  });

  test('is read from its own disk after an upgrade, with its cycles and cards', async () => {
    const { a, old, world, run } = await lab({ a: LATER, old: {} });
    a.client.work(({ cycle }) => ({ memo: 'Done.', cards: [`Dance number ${cycle} points at the sun.`] }));
    const cadence = { intervalMs: 100 };
    const { id } = await run(a.client.createMission({ ...WAGGLE, steps: [task('t')], cadence, maxCycles: 2 }));
    const mission = await run(a.client.waitForMission(id));
    await world.advance(5_000);
    await a.stop();

    for (let start = 0; start < 2; start++) {
      await old.stop();
      await old.restart(LATER);
      expect(await run(old.client.getMission(id))).toEqual(mission);
      expect(await run(old.client.listChains())).toHaveLength(2);
      expect(await run(old.client.searchCards({ query: 'sun' }))).toHaveLength(2);
      expect(await run(old.client.verify(id))).toEqual({ ok: true, problems: [] });
    }
  });

  test('cannot be handed to that member', async () => {
    const { a, old, run, summon } = await lab({ a: LATER, old: {} });
    await expect(run(a.client.handOver(await summon([task('t')], WAGGLE), old.did))).rejects.toMatchObject(REFUSED);
  });

  test('gets no vote from that member, and fails over once it is upgraded', async () => {
    const { a, b, old, world, run, summon, get, ended } = await lab({ a: LATER, b: LATER, old: {} });
    const id = await summon([task('t')], { ...WAGGLE, deputies: [b.did, old.did] });
    expect(upgradesOf(await run(a.client.diagnose()))).toMatchObject([{ level: 'problem' }]);
    a.crash();
    b.client.work(agreeable);
    await world.advance(30_000);
    expect(await get(id, b)).toMatchObject({ status: 'open', leader: a.did });
    expect((await run(b.client.getStatus())).leaders).toMatchObject([{ majority: false }]);

    await old.restart(LATER);
    expect((await ended(id, b)).status).toBe('completed');
  });

  test('warns its summoner of deputies who cannot vote', async () => {
    const { a, b, c, run } = await lab({ a: LATER, b: {}, c: {} });
    const { warnings, steps } = await run(a.client.summon({ ...WAGGLE, steps: [task('t')], deputies: [b.did, c.did] }));
    const why = expect.stringContaining('lacks the feature "waggle", and must upgrade to vote');
    expect(warnings).toContainEqual(expect.objectContaining({ code: 'no_majority', message: why }));
    expect(steps[0].waiting).toEqual({ reason: 'no_majority', detail: why });
  });

  test('is left alone by its own leader for as long as that runs without the feature', async () => {
    const { a, b, world, run, summon, get, ended } = await lab({ a: LATER, b: LATER });
    const id = await summon([task('t')], WAGGLE);
    await world.advance(1_000);
    await a.restart(PRESENT);
    b.client.work(agreeable);
    await world.advance(30_000);
    expect((await get(id, b)).status).toBe('open');
    await expect(run(a.client.getChain(id))).rejects.toMatchObject(REFUSED);

    await a.restart(LATER);
    expect((await ended(id)).status).toBe('completed');
  });
});

describe('a member whose beat has no features', () => {
  test('is listed, and named as one that must upgrade', async () => {
    const { a, world, run, gossip, sign, beat } = await withMallory({ a: {} });
    gossip({ type: 'beat', beat: sign('beat', beat(1)) });
    await world.advance(100);

    const [peer] = await run(a.client.getPeers());
    expect([peer.version, peer.features]).toEqual([undefined, []]);
    expect(upgradesOf(await run(a.client.diagnose()))).toMatchObject([
      { level: 'problem', message: expect.stringMatching(/^beat 1 .* must upgrade/) },
    ]);
  });

  test('gets no step of a log that requires one, though it asks', async () => {
    const { a, mallory, world, summon, get, gossip, tell, sign, beat, act } = await withMallory({ a: LATER });
    const ids = [await summon([task('t')], WAGGLE), await summon([task('t')])];
    gossip({ type: 'beat', beat: sign('beat', { ...beat(1), slots: 2, free: 2, takesSteps: true }) });
    await world.advance(100);
    tell({ type: 'claim', claim: sign('claim', { by: mallory.did, room: 'lab', leader: a.did, capabilities: [] }) });
    const byHand = { type: 'claim', capabilities: [], boot: 'b', standing: false };
    tell({ type: 'acts', acts: [sign('act', act(ids[0], byHand))] });
    await world.advance(1_000);
    expect([stepOf(await get(ids[0]), 't').attempts, stepOf(await get(ids[1]), 't').attempts]).toEqual([0, 1]);
  });
});

test("a later cycle's plan can use only the features that its mission requires", () => {
  const features = { conditions: { isUsedBy: ({ steps }) => steps.some(({ when }) => when !== undefined) } };
  const vetted = { plan: [task('t', [], { when: 'false' })] };
  const mission = (requires) => ({ header: {}, charter: { requires } });
  expect(withinRequirements(vetted, mission(['conditions']), features)).toBe(vetted);
  expect(withinRequirements(vetted, mission(undefined), features)).toEqual({
    declined: 'it uses the feature "conditions", which the mission began without.',
  });
});
