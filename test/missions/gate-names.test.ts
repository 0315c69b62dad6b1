import { expect, test } from 'vitest';
import { missionLab } from '../support/missions.js';
import { agreeable, task } from '../support/sim.js';

const stepsWith = (actions: string[]) => actions.map((action, at) => task(`s${at}`, [], { action }));

test.each([
  ['Publish', 'publish'],
  ['delete_data', 'DELETE_DATA'],
  ['ÉCRIRE', 'écrire'],
])('Gated: the gate %s holds back the action %s', async (gate, action) => {
  const { a, run, asked, over } = await missionLab({ a: {} });
  a.client.work(agreeable);
  const spec = { goal: 'g', steps: stepsWith([action]), approvalGates: [gate], maxCycles: 1 };
  const { id, warnings } = await run(a.client.createMission(spec));
  const [request] = await asked();
  expect([request.action, warnings]).toEqual([action, []]);
  await run(a.client.approve(request.id));
  expect((await over(id)).status).toBe('completed');
});

test.each(['PUBLISH', 'pubilsh', 'pub-lish'])('Gated: a handler that asks for %s waits at the gate', async (action) => {
  const { a, create, asked } = await missionLab({ a: {} });
  a.client.work(async (_, { requestApproval }) => `${(await requestApproval(action)).by}`);
  await create({ approvalGates: ['Publish'] });
  expect(await asked()).toMatchObject([{ action }]);
});

test.each([
  ['publsh', ['publish']],
  ['pulbish', ['publish']],
  ['delete-data', ['delete_data']],
  ['deploy', ['deploy_site']],
  ['publishing', ['publish']],
  ['publish', ['publish', 'publsih']],
])('the gate %s is refused beside the actions %j, and nothing is created', async (gate, actions) => {
  const { a, run, create } = await missionLab({ a: {} });
  await expect(create({ steps: stepsWith(actions), approvalGates: [gate] })).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringContaining(`"${gate}" nearly matches the action "${actions.at(-1)}"`),
  });
  expect(await run(a.client.listMissions())).toEqual([]);
});

test.each([
  ['deploy_prod', 'deploy_staging'],
  ['deploy_1', 'deploy_2'],
  ['push', 'pull'],
  ['publish', 'unpublish'],
])('the gate %s leaves the distinct action %s ungated', async (gated, other) => {
  const { a, create, asked } = await missionLab({ a: {} });
  await create({ steps: stepsWith([gated, other]), approvalGates: [gated] });
  a.client.work(agreeable);
  expect(await asked()).toMatchObject([{ action: gated }]);
});
