/** Unreliable agents. Most run a handler. Some work by hand, which gives receipts that the checker can look for later. */

import { attachingFiles } from '../../src/operations/attach.js';
import type { WorkHandler } from '../../src/operations/engine.js';
import type { HeldStep, StepResult, Verdict } from '../../src/operations/shapes.js';
import { blobRefOf } from '../../src/protocol/content.js';
import type { Random } from '../../test/sim/random.js';
import type { Host } from '../../test/sim/world.js';
import { LATER } from '../../test/support/releases.js';
import { COMMAND, drawAddedSteps, drawData } from './plans/draw.js';
import { drawFile } from './plans/files.js';
import { askInPlace, questionFrom } from './questions.js';
import { founderOf, LEASE_MS, type Run } from './run.js';

/** The ID of a step whose first attempt always fails. */
export const FAILS_ONCE = 'fails_once';

const BY_HAND_WAIT_MS = 60_000;
/** Too long to travel inside a commit. */
const LONG_TEXT = 'Long. '.repeat(1000);
const USAGE = { cost: 0.1, tokens: 100 };

function effortMs({ scenario, isRecovering }: Run, random: Random): number {
  if (isRecovering) return random.between([0, 40]);
  // These plans have more steps, and the faults should meet the later ones too.
  if (scenario.hasDynamicPlans && random.chance(0.7)) return random.between([0, 400]);
  // A restore or a cut tests most when there are results on both sides of it.
  if (scenario.first && random.chance(0.7)) return random.between([100, 1_000]);
  return random.between([0, random.chance(0.5) ? 1.5 * LEASE_MS : 600]);
}

const mustFail = ({ step_id, attempt }: HeldStep): boolean => step_id === FAILS_ONCE && attempt === 1;

function memoOf({ world, checker }: Run, host: Host, random: Random, step: HeldStep): string {
  if (random.chance(0.05)) return `The key is ${checker.secretOf(host)}`;
  const memo = `Done by ${host.name} at ${world.elapsedMs}. ${random.chance(0.1) ? LONG_TEXT : ''}`;
  checker.madeFrom(step, memo);
  return memo;
}

/** What a plan that decides as it runs asks of a result. */
function dataFor({ scenario, isRecovering }: Run, random: Random, step: HeldStep): StepResult {
  if (!scenario.hasDynamicPlans) return {};
  const isCheck = step.kind === 'verification' && step.subjects !== undefined;
  if (isCheck && !isRecovering && random.chance(0.3)) return { status: 'failed' };
  return {
    output: step.output && (!isRecovering && random.chance(0.1) ? { n: 'many' } : drawData(random)),
    steps: step.expands && random.chance(0.8) ? drawAddedSteps(random, step) : undefined,
    ...(random.chance(0.1) && { artifacts: [drawFile(random)] }),
  };
}

function verdictOn({ isRecovering }: Run, random: Random, { subjects }: HeldStep): Verdict {
  if (isRecovering || random.chance(0.6)) return { decision: 'approve' };
  return {
    decision: random.pick(['reject', 'request_revision'] as const),
    feedback: 'Not yet.',
    subjects: subjects && random.chance(0.5) ? [random.pick(subjects)] : undefined,
  };
}

function handlerOf(run: Run, host: Host, random: Random): WorkHandler {
  return async (step, { signal, requestApproval, ask }) => {
    if (step.action) run.checker.beginsGated(step, step.action);
    if (mustFail(step)) throw new Error('It broke.');
    await host.delay(effortMs(run, random), signal).catch(() => {});
    if (signal.aborted) return { status: 'failed', ...USAGE };
    if (!run.isRecovering && random.chance(0.1)) {
      await requestApproval('send');
      run.checker.beginsGated(step, 'send');
    }
    if (run.scenario.hasQuestions) await askInPlace(run, random, step, ask);
    const question = questionFrom(run, random, step);
    if (question) return { ...question, ...USAGE };
    if (!run.isRecovering && random.chance(0.1)) throw new Error('It broke.');
    if (step.kind === 'review') return verdictOn(run, random, step);
    return {
      memo: memoOf(run, host, random, step),
      frontier: [`After ${step.step_id}`],
      ...dataFor(run, random, step),
      ...USAGE,
    };
  };
}

async function answerByHand(run: Run, host: Host, random: Random, step: HeldStep): Promise<void> {
  const { acknowledged } = run.checker;
  const { client, did: by } = host;
  const { chain_id, step_id } = step;
  if (step.action) run.checker.beginsGated(step, step.action);
  if (mustFail(step)) return void (await client.submitStep(step_id, { chain_id, status: 'failed', memo: 'It broke.' }));
  await host.delay(effortMs(run, random));
  const question = questionFrom(run, random, step);
  if (question) return void (await client.submitStep(step_id, { chain_id, ...question, ...USAGE }));
  if (step.kind === 'review') {
    const { state } = await client.reviewStep(step_id, { chain_id, ...verdictOn(run, random, step) });
    if (state === 'accepted') acknowledged.record({ call: 'reviewStep', id: chain_id, by, step_id });
    return;
  }
  const memo = `${host.name} at ${run.world.elapsedMs}`;
  run.checker.madeFrom(step, memo);
  const artifacts = random.chance(0.3) ? [{ artifact_type: 'text', content: memo + LONG_TEXT }] : [];
  const data = dataFor(run, random, step);
  const result = { ...data, memo, artifacts: [...artifacts, ...(data.artifacts ?? [])], ...USAGE };
  const { state } = await client.submitStep(step_id, { chain_id, ...result });
  if (state !== 'accepted' || data.status === 'failed') return;
  acknowledged.record({ call: 'submitStep', id: chain_id, by, step_id, memo });
  for (const { content } of artifacts)
    acknowledged.record({ call: 'artifact', id: chain_id, by, content, cid: blobRefOf(Buffer.from(content)).cid });
}

/** Ends with the node: a closed one refuses, and a crashed one never answers. */
async function workByHand(run: Run, host: Host, random: Random): Promise<void> {
  for (const { client } = host; ; ) {
    for (const step of await client.getPendingSteps({ waitMs: BY_HAND_WAIT_MS })) {
      await answerByHand(run, host, random, step).catch(run.recorder.unlessRefused);
      await host.delay(1);
    }
  }
}

/** Call each time that a host has started. */
export function startAgent(run: Run, host: Host): void {
  const { world, checker, recorder } = run;
  for (const type of ['step', 'notice', 'fork', 'leader'] as const) {
    host.client.on(type, (event) => {
      if (event.type === 'step')
        recorder.trace(
          `${host.name} sees ${event.step_id} of ${event.chain_id.slice(-6)} ${event.status}, attempt ${event.attempts}`,
        );
      if (event.type === 'leader')
        recorder.trace(
          `${host.name} follows ${world.hosts.find(({ did }) => did === event.leader)?.name} in ${event.id.slice(-6)}`,
        );
      checker.onEvent(host, event);
    });
  }
  const random = world.random.fork(`agent ${host.name} ${world.elapsedMs}`);
  if (random.chance(0.35)) workByHand(run, host, random).catch(recorder.unlessRefused);
  else host.client.work(handlerOf(run, host, random), { concurrency: random.between([1, 2]) });
  if (run.scenario.hasDynamicPlans)
    host.engine?.work(attachingFiles(handlerOf(run, host, random), host.engine.files), {
      concurrency: 1,
      commands: [COMMAND],
    });
}

export async function addHost(run: Run): Promise<void> {
  const { scenario, world, checker, recorder } = run;
  const invited = run.removal && (await world.run(founderOf(run).client.getInvite()));
  // The secret is about to be replaced, which voids the invite. The caller tries again.
  if (invited?.warnings.some(({ code }) => code === 'secret_unsafe')) return;
  const room = invited?.invite ?? run.room;
  const isOlder = scenario.hasOlderNode && world.hosts.length === scenario.hosts - 1;
  const release = scenario.hasOlderNode && !isOlder ? LATER : {};
  const settings = { capabilities: ['code'], leaseMs: LEASE_MS, rooms: room ? [room] : [], ...release };
  const host = await world.start(`agent${world.hosts.length}`, settings);
  checker.watch(host);
  if (!room) {
    run.room = (await world.run(host.client.createRoom('lab'))).invite;
    await world.run(host.client.useRoom('lab'));
    recorder.count('private rooms');
  }
  startAgent(run, host);
}
