/** Who opens the file that a step uses: the program that summons, and nobody else. */
import { readFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { serveApi } from '../../src/api/server.js';
import { connect, createNode, readPlanFile } from '../../src/index.js';
import { tempFolder } from '../support/daemon.js';
import { openEngine } from '../support/engine.js';
import { DEPLOY, saved, TRIAGE } from './support.js';

const listen = ['/ip4/127.0.0.1/tcp/0'];
const uses = relative(process.cwd(), saved('deploy.yaml', DEPLOY));
const ship = { step_id: 'ship', uses, with: { target: "'prod'" } };

async function served() {
  const home = tempFolder();
  const engine = await openEngine({ home, listen });
  const api = await serveApi(engine, { home });
  onTestFinished(() => api.close().then(() => engine.close()));
  return { home, url: api.url };
}

test.each([
  ['a node', () => createNode({ listen })],
  ['connect()', async () => connect({ home: (await served()).home })],
])('%s reads it for a chain or a mission, but never for a result', async (_way, open) => {
  const client = await open();
  onTestFinished(() => client.close());
  const chain = await client.summon({ goal: 'g', steps: [{ step_id: 'all', steps: [ship] }] });
  expect(chain.steps.map(({ step_id }) => step_id)).toEqual(['all', 'all/ship', 'all/ship/push']);
  expect((await client.exportLog(chain.chain_id)).text).not.toContain('deploy.yaml');
  await client.createMission({ goal: 'g', steps: [ship] });
  await client.summon({ ...(await readPlanFile(saved('triage.yaml', TRIAGE))), args: { repo: 'shop' } });

  const broken = saved('broken.yaml', '- step_id: a\n  description: d\n  depends_on: z');
  await expect(client.summon({ goal: 'g', steps: [{ step_id: 's', uses: broken }] })).rejects.toMatchObject({
    code: 'invalid_plan',
    message: expect.stringMatching(/broken\.yaml: line 3: step "s\/a"/),
  });

  const grow = { step_id: 'grow', description: 'd', expands: true, max_retries: 0 };
  const { chain_id } = await client.summon({ goal: 'g', steps: [grow] });
  await client.claimStep('grow');
  const refusal = await client.submitStep('grow', { steps: [ship] }).then(
    async () => (await client.waitForChain(chain_id)).reason,
    (error: Error) => error.message,
  );
  expect(refusal).toMatch(/is a file, which only the program that summons/);
});

test('the HTTP API opens none', async () => {
  const { home, url } = await served();
  const headers = { authorization: `Bearer ${readFileSync(join(home, 'api-token'), 'utf8').trim()}` };
  const plan = { goal: 'g', steps: [ship] };
  for (const [name, input] of Object.entries({
    summon: plan,
    createMission: plan,
    readPlan: { text: JSON.stringify(plan) },
  })) {
    const answer = await fetch(`${url}/v1/${name}`, { method: 'POST', headers, body: JSON.stringify(input) });
    expect(await answer.text()).toMatch(/is a file, which only the program that summons/);
  }
});
