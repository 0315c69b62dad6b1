import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { z } from 'zod';
import { createNode, type NodeOptions } from '../src/index.js';
import { withoutPeerId } from './ports/member.js';
import { tempFolder } from './support/daemon.js';
import { runScript } from './support/script.js';

async function start(options?: NodeOptions) {
  const node = await createNode(options);
  onTestFinished(() => node.close());
  return node;
}

test('a home keeps its identity, and admits one node at a time', async () => {
  const home = tempFolder();
  const first = await start({ home });
  await expect(start({ home })).rejects.toMatchObject({ code: 'home_locked' });
  await first.close();
  expect((await start({ home })).did).toBe(first.did);
});

test('with no options, a node is new each time and listens on loopback only', async () => {
  const [a, b] = [await start(), await start()];
  expect(a.did).not.toBe(b.did);
  expect(a.addresses).toEqual([expect.stringMatching(/^\/ip4\/127\.0\.0\.1\/tcp\/\d+\/p2p\//)]);
});

test.each([{ peers: ['nowhere'] }, { listen: ['4001'] }, { room: 'misspelt' }])(
  '%j is refused before the home is made',
  async (options) => {
    const home = join(tempFolder(), 'home');
    await expect(start({ home, ...options })).rejects.toMatchObject({ code: 'invalid_input' });
    expect(existsSync(home)).toBe(false);
  },
);

test('a fault in a plan is worded the same whatever the host program has set in its own zod', async () => {
  const node = await start();
  z.config({ customError: () => 'Non.' });
  onTestFinished(() => void z.config({ customError: undefined }));
  const steps = [{ step_id: 't', description: 'Try.', max_retries: -1, dependsOn: [] }];
  await expect(node.summon({ goal: 'A goal', steps })).rejects.toThrow(
    /"dependsOn" \(a step's fields are in snake_case\).*max_retries: must be at least 0/,
  );
});

test('a node that cannot listen lets go of its home', async () => {
  const home = tempFolder();
  const listen = (await start()).addresses.map(withoutPeerId);
  await expect(start({ home, listen })).rejects.toMatchObject({ code: 'address_in_use' });
  expect((await start({ home })).addresses).toHaveLength(1);
});

test('two nodes that have worked together and closed leave no handle open', async () => {
  const output = await runScript(`
    import { createNode } from 'society-node';
    const a = await createNode({ home: ${JSON.stringify(tempFolder())}, rooms: ['lab'] });
    const b = await createNode({ rooms: ['lab'], peers: a.addresses });
    b.work(() => 'done');
    const { chain_id } = await a.summon({ goal: 'Try it', template: 'simple_task' });
    const { status } = await a.waitForChain(chain_id);
    await Promise.all([a.close(), b.close()]);
    await new Promise((resolve) => setImmediate(() => setImmediate(resolve)));
    console.log(status, ...process.getActiveResourcesInfo().filter((kind) => /TCP|Timeout/.test(kind)));
  `);
  expect(output).toBe('completed');
});

test('a lone node summons from a template into a room that it names, takes a step and submits it', async () => {
  const client = await createNode();
  const chain = await client.summon({
    goal: 'Weigh a move to Lisbon',
    room: 'planning',
    template: 'strategic_analysis',
  });
  const steps = await client.getPendingSteps();
  const artifacts = [{ artifact_type: 'table', content: 'rent, tax, talent' }];
  const receipt = await client.submitStep(steps[0].step_id, {
    status: 'completed',
    memo: 'Three things matter.',
    artifacts,
  });
  const after = await client.getChain(chain.chain_id);
  await client.close();

  expect(receipt).toEqual({ state: 'accepted' });
  expect(after).toMatchObject({ room_id: 'planning', status: 'running' });
  expect(after.steps[0]).toMatchObject({ status: 'completed', assigned_to: client.did, result: { artifacts } });
});
