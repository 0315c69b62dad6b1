/** Fickle agents. Most run a handler; some work by hand, which gives receipts to hold the nodes to. */
import type { WorkHandler } from '../../src/operations/engine.js';
import type { HeldStep, Verdict } from '../../src/operations/shapes.js';
import { blobRefOf } from '../../src/protocol/content.js';
import type { Random } from '../../test/sim/random.js';
import type { Host } from '../../test/sim/world.js';
import { LEASE_MS, type Stage } from './stage.js';

const BY_HAND_WAIT_MS = 60_000;
/** Too long to travel inside a commit. */
const LONG_TEXT = 'Long. '.repeat(1000);
const USAGE = { cost: 0.1, tokens: 100 };

function effortMs({ isCalm }: Stage, random: Random): number {
  return isCalm ? random.between([0, 40]) : random.between([0, random.chance(0.5) ? 1.5 * LEASE_MS : 600]);
}

function verdictOn({ isCalm }: Stage, random: Random, { subjects }: HeldStep): Verdict {
  if (isCalm || random.chance(0.6)) return { decision: 'approve' };
  return {
    decision: random.pick(['reject', 'request_revision'] as const),
    feedback: 'Not yet.',
    subjects: subjects && random.chance(0.5) ? [random.pick(subjects)] : undefined,
  };
}

function handlerOf(stage: Stage, host: Host, random: Random): WorkHandler {
  return async (step, { signal, requestApproval }) => {
    if (step.action) stage.checker.beginsGated(step, step.action);
    await host.delay(effortMs(stage, random), signal).catch(() => {});
    if (signal.aborted) return { status: 'failed', ...USAGE };
    if (!stage.isCalm && random.chance(0.1)) {
      await requestApproval('send');
      stage.checker.beginsGated(step, 'send');
    }
    if (!stage.isCalm && random.chance(0.1)) throw new Error('It broke.');
    if (step.kind === 'review') return verdictOn(stage, random, step);
    const memo = random.chance(0.1) ? LONG_TEXT : `Done by ${host.name}`;
    return { memo, frontier: [`After ${step.step_id}`], ...USAGE };
  };
}

async function answerByHand(stage: Stage, host: Host, random: Random, step: HeldStep): Promise<void> {
  const { acknowledged } = stage.checker;
  const { client, did: by } = host;
  const { chain_id, step_id } = step;
  if (step.action) stage.checker.beginsGated(step, step.action);
  await host.delay(effortMs(stage, random));
  if (step.kind === 'review') {
    const { state } = await client.reviewStep(step_id, { chain_id, ...verdictOn(stage, random, step) });
    if (state === 'accepted') acknowledged.record({ call: 'reviewStep', id: chain_id, by, step_id });
    return;
  }
  const memo = `${host.name} at ${stage.world.elapsedMs}`;
  const artifacts = random.chance(0.3) ? [{ artifact_type: 'text', content: memo + LONG_TEXT }] : [];
  const { state } = await client.submitStep(step_id, { chain_id, memo, artifacts, ...USAGE });
  if (state !== 'accepted') return;
  acknowledged.record({ call: 'submitStep', id: chain_id, by, step_id, memo });
  for (const { content } of artifacts)
    acknowledged.record({ call: 'artifact', id: chain_id, by, content, cid: blobRefOf(Buffer.from(content)).cid });
}

/** Ends with the node: a closed one refuses, and a crashed one never answers. */
async function workByHand(stage: Stage, host: Host, random: Random): Promise<void> {
  for (const { client } = host; ; ) {
    for (const step of await client.getPendingSteps({ waitMs: BY_HAND_WAIT_MS })) {
      await answerByHand(stage, host, random, step).catch(stage.findings.unlessRefused);
      await host.delay(1);
    }
  }
}

/** Call each time that a host has started. */
export function employ(stage: Stage, host: Host): void {
  const { world, checker, findings } = stage;
  for (const type of ['step', 'notice', 'fork', 'leader'] as const) {
    host.client.on(type, (event) => {
      if (event.type === 'step')
        findings.tell(`${host.name} sees ${event.step_id} ${event.status}, attempt ${event.attempts}`);
      if (event.type === 'leader')
        findings.tell(`${host.name} follows ${world.hosts.find(({ did }) => did === event.leader)?.name}`);
      checker.hear(host, event);
    });
  }
  const random = world.random.fork(`agent ${host.name} ${world.elapsedMs}`);
  if (random.chance(0.35)) workByHand(stage, host, random).catch(findings.unlessRefused);
  else host.client.work(handlerOf(stage, host, random), { concurrency: random.between([1, 2]) });
}

export async function hire(stage: Stage): Promise<void> {
  const { world, checker } = stage;
  const host = await world.start(`agent${world.hosts.length}`, { capabilities: ['code'], leaseMs: LEASE_MS });
  checker.published.watch(host);
  employ(stage, host);
}
