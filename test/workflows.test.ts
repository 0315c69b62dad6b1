/** Records of real scientific workflows, from 22 to 2,122 steps, on three daemons. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { LocalMesh } from '../src/cli/mesh/local-mesh.js';
import type { HeldStep } from '../src/index.js';
import { tempFolder } from './support/daemon.js';
import { findData } from './support/data.js';

interface Workflow {
  goal: string;
  steps: { step_id: string; description: string; depends_on: string[] }[];
}

const folder = findData('dags');
const memoOf = (stepId: string) => `did ${stepId}`;

describe.skipIf(!folder)('on three daemons', () => {
  let mesh: LocalMesh;
  beforeAll(async () => {
    mesh = await LocalMesh.start(tempFolder(), [{ name: 'a' }, { name: 'b' }, { name: 'c' }]);
  });
  afterAll(() => mesh.close());

  test.each([
    'srasearch-chameleon-10a-001',
    'rnaseq-dirt02-001',
    '1000genome-chameleon-22ch-250k-001',
    'montage-chameleon-dss-15d-001',
  ])('%s runs each step once, after its dependencies, and every node agrees', { timeout: 180_000 }, async (name) => {
    const workflow: Workflow = JSON.parse(readFileSync(join(folder ?? '', `${name}.json`), 'utf8'));
    const clients = mesh.agents.map(({ client }) => client);
    const ran: HeldStep[] = [];
    function handler(step: HeldStep): string {
      ran.push(step);
      return memoOf(step.step_id);
    }
    for (const client of clients) {
      const worker = client.work(handler, { concurrency: 8 });
      onTestFinished(() => worker.stop());
    }

    const { chain_id } = await mesh.agent('a').client.summon(workflow);
    const [chain, ...copies] = await Promise.all(clients.map((client) => client.waitForChain(chain_id)));
    expect(chain?.status).toBe('completed');
    expect(copies).toEqual([chain, chain]);
    expect(new Set(chain?.steps.map(({ assigned_to }) => assigned_to)).size).toBeGreaterThan(1);

    expect(ran.map(({ step_id }) => step_id).sort()).toEqual(workflow.steps.map(({ step_id }) => step_id).sort());
    const positionOf = new Map(ran.map(({ step_id }, position) => [step_id, position]));
    for (const { step_id, depends_on } of workflow.steps) {
      const position = positionOf.get(step_id) ?? -1;
      expect(depends_on.filter((id) => (positionOf.get(id) ?? Infinity) > position)).toEqual([]);
      expect(ran[position]?.inputs.map(({ memo }) => memo).sort()).toEqual(depends_on.map(memoOf).sort());
    }
    for (const verification of await Promise.all(clients.map((client) => client.verify(chain_id)))) {
      expect(verification).toEqual({ ok: true, problems: [] });
    }
  });
});
