/** The home of any release opens, whole, in this one's daemon. */
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { packageVersion } from '../../src/api/version.js';
import { loadRelayIdentity } from '../../src/node/adapters/home.js';
import { decodeInvite } from '../../src/protocol/invite.js';
import { missionReport } from '../../src/research/report/report.js';
import { cli, PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { RELEASES } from './releases.js';

const WAIT = { timeoutMs: PATIENTLY.timeout };

test('this version has its fixtures, which "npm run compat:release" writes', () => {
  expect(RELEASES.map(({ version }) => version)).toContain(packageVersion());
});

describe.each(RELEASES)('what $version wrote', ({ folder }) => {
  const textOf = (name: string) => readFileSync(join(folder, name), 'utf8');
  const ids = JSON.parse(textOf('ids.json'));
  const home = tempFolder();
  const told = join(tempFolder(), 'told');
  let daemon: TestDaemon;

  beforeAll(async () => {
    cpSync(join(folder, 'home'), home, { recursive: true });
    daemon = await startDaemon(['--research', '--research-agents=1', `--notify-exec=cat >> "${told}"`], home);
  });
  afterAll(() => daemon.stop());

  test('the home keeps its identities, config, token and rooms', async () => {
    const { client, api } = daemon;
    expect(await client.getStatus()).toMatchObject({
      did: ids.ada,
      name: 'ada',
      capabilities: ['writing'],
      queued: 1,
      problems: [],
    });
    expect(await client.getPeers('lab')).toMatchObject([{ did: ids.researcher }]);
    expect(loadRelayIdentity(home).did).toBe(ids.relay);

    const headers = { authorization: `Bearer ${textOf('home/api-token').trim()}` };
    const rooms = await (await fetch(`${api}/v1/listRooms`, { method: 'POST', headers })).json();
    expect(rooms.map(({ name }) => name).sort()).toEqual(['lab', 'private', 'team']);
    const members = (await client.listMembers('team')).map(({ did }) => did);
    expect(members.sort()).toEqual([ids.ada, ids.ben, ids.researcher].sort());
  });

  test('the key that it removed is still out, now by a statement', async () => {
    expect(await daemon.client.listRemovedMembers('team')).toMatchObject([{ name: 'cyd', revoked: false }]);
  });

  test('it gives the answers that it gave then', async () => {
    const answers = JSON.parse(textOf('answers.json'));
    expect(answers.length).toBeGreaterThan(0);
    for (const { name, args, answer } of answers) {
      expect(await daemon.client[name](...args), `${name}(${JSON.stringify(args)})`).toMatchObject(answer);
    }
  });

  test('its cards are found, its research is reported, and what it pruned stays pruned', async () => {
    const { client } = daemon;
    expect(await client.searchCards({ query: 'queen' })).toMatchObject([
      { id: ids.card, content: 'A queen lays eggs daily.', author: ids.ben, votes: { up: 1, down: 0 } },
    ]);
    expect(await client.getCard(ids.retracted)).toMatchObject({ retracted: true, retraction_reason: 'Overstated.' });
    expect((await missionReport(client, ids.researched)).markdown).toMatch(
      /shivering their flight muscles.*file:winter\.md/s,
    );
    await expect(client.getChain(ids.pruned)).rejects.toMatchObject({
      code: 'not_found',
      message: expect.stringMatching(/pruned/),
    });
  });

  test('its invite is to the same room and secret, where the finished chain keeps its review and artifact', async () => {
    const { client } = daemon;
    const { room_id } = await client.joinRoom(textOf('invite.txt'));
    const { key } = decodeInvite((await client.getInvite('team')).invite);
    expect(decodeInvite(textOf('invite.txt')).key).toEqual({ ...key, id: room_id, epoch: 1 });

    const [draft, check] = (await client.getChain(ids.finished)).steps;
    expect(draft).toMatchObject({ assigned_to: ids.ben, attempts: 2, result: { memo: 'Colméia 🐝' } });
    expect(check).toMatchObject({ assigned_to: ids.ada, result: { decision: 'approve' } });
    expect((await client.getArtifact(draft.result.artifacts[0].cid)).content).toBe('Bzz. '.repeat(500));
  });

  test('it tells of a new approval, and not again of the one that it had told of', async () => {
    const steps = [{ step_id: 'sell', description: 'Sell the honey.', action: 'publish' }];
    const { chain_id } = await daemon.client.summon({ goal: 'Sell', steps, room: 'private' });
    await expect.poll(() => readFileSync(told, 'utf8'), PATIENTLY).toContain(chain_id);
    expect(readFileSync(told, 'utf8')).not.toContain(ids.approval);
  });

  test('its running chain and its gated mission go on to their ends, and every history verifies', async () => {
    const { client } = daemon;
    const inputs = [];
    const worker = client.work((step) => {
      inputs.push(...step.inputs.map(({ memo }) => memo));
      return step.kind === 'review' ? { decision: 'approve' } : 'Done.';
    });
    onTestFinished(() => worker.stop());
    expect(await client.approve(ids.approval)).toEqual({ state: 'accepted' });

    expect(await client.waitForChain(ids.running, WAIT)).toMatchObject({ status: 'completed', leader: ids.ada });
    expect(inputs).toContain('Ten frames.');
    expect(await client.waitForMission(ids.gated, WAIT)).toMatchObject({
      status: 'completed',
      cycles: [{ status: 'completed' }, { status: 'completed' }],
      hypotheses: [{ id: 'h1', confidence: 0.6 }],
      spent: { steps: 2, cost: 1.5 },
    });
    for (const id of [ids.finished, ids.running, ids.gated, ids.paused, ids.researched, ids.queued]) {
      expect(await client.verify(id)).toEqual({ ok: true, problems: [] });
    }
  });

  test('the verdicts in its finished work are in the history', async () => {
    const verdict = { status: 'approved', decided_by: ids.ada, decided_at: expect.any(Number) };
    const history = await daemon.client.listApprovalHistory({ text: `${ids.gated}.1` });
    expect(history).toMatchObject([{ chain_id: `${ids.gated}.1`, action: 'publish', ...verdict }]);
  });

  test('its missions say why they can be neither run nor updated', async () => {
    const refusal = { code: 'invalid_state', message: expect.stringContaining('created by an earlier release') };
    await expect(daemon.client.runMission(ids.paused)).rejects.toMatchObject(refusal);
    await expect(daemon.client.updateMission(ids.paused, { cadence: 'manual' })).rejects.toMatchObject(refusal);
  });

  test('its kept run is resumed, and the finished step is not run again', async () => {
    const flags = ['--resume', '--agents=1', '--cwd=/', '--exec=echo Stuck.', '--json'];
    const { code, stdout, stderr } = await cli(home, 'run', join(folder, 'plan.yaml'), ...flags);
    expect(code, stderr).toBe(0);
    expect(JSON.parse(stdout).steps.map(({ result }) => result.memo)).toEqual(['Printed.', 'Stuck.']);
  });
});
