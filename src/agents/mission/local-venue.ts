/** The engine on a memory disk and no network, with the mission's executors as its only worker. */
import { setImmediate } from 'node:timers/promises';
import { Identity, SEED_BYTES } from '../../identity/identity.js';
import { systemClock } from '../../node/adapters/clock.js';
import { systemEntropy } from '../../node/adapters/entropy.js';
import { noNetwork } from '../../node/adapters/no-network.js';
import { settingsSchema } from '../../node/settings.js';
import { createClient, type SocietyClient } from '../../operations/client.js';
import { diffAmong, showsChange } from '../../operations/diffs.js';
import type { WorkHandler, WorkOutcome } from '../../operations/engine.js';
import { resultSchema } from '../../operations/shapes.js';
import { hashOfParts } from '../../protocol/codec.js';
import { LIMITS } from '../../protocol/limits.js';
import { openMemoryDisk } from '../../state/level-disk.js';
import type { Run } from './context.js';
import type { Executor } from './options.js';
import { inputsOf, remainderOf } from './plan.js';
import { byId, type Delivered, type TrackedStep } from './state.js';
import { FEEDBACK_KEPT } from './tracker.js';
import type { Venue } from './venue.js';

/** The worker cannot vanish without the leader, so an executor that blocks the process should not lose its lease. */
const LEASE_MS = 24 * 3_600_000;

const memoOnlySchema = resultSchema.pick({ status: true, memo: true, cost: true, tokens: true });

async function startPrivateNode(): Promise<SocietyClient> {
  // Loaded only now, so that importing the package loads no Yjs.
  const { startNode } = await import('../../node/node.js');
  const ports = { clock: systemClock, entropy: systemEntropy, network: noNetwork, disk: await openMemoryDisk() };
  const identity = new Identity(systemEntropy.bytes(SEED_BYTES));
  return createClient(await startNode(identity, ports, settingsSchema.parse({ leaseMs: LEASE_MS })));
}

function asOutcome({ artifacts, findings, decision, ...rest }: Delivered): WorkOutcome {
  const contents = artifacts.map(({ artifact_type, content = '' }) => ({ artifact_type, content }));
  return { ...rest, ...findings, artifacts: contents };
}

/** Anything more than a memo is stored in a form that only the engine can give. */
function asDelivered(outcome: WorkOutcome): Delivered | undefined {
  const parsed = memoOnlySchema.safeParse(typeof outcome === 'string' ? { memo: outcome } : outcome);
  if (!parsed.success) return undefined;
  const { status, memo, ...usage } = parsed.data;
  return { memo: memo.toWellFormed(), artifacts: [], ...usage };
}

/** A saved result that only awaits its review is delivered again, and must pass even if no diff was saved with it. */
function lacksSavedDiff(step: TrackedStep | undefined): boolean {
  const saved = step?.progress.result;
  return saved !== undefined && !showsChange(diffAmong(saved.artifacts)?.content ?? '');
}

export async function openLocalVenue(run: Run): Promise<Venue> {
  const { state, session, setup } = run;
  const client = await startPrivateNode();
  const steps = byId(state.steps);
  const earlierFeedback = new Map(state.steps.map(({ spec, progress }) => [spec.step_id, progress.feedback]));
  const delivered = new Map<string, Delivered | undefined>();

  const execute: WorkHandler = async (held, context) => {
    const { step_id } = held;
    const { progress } = steps.get(step_id) as TrackedStep;
    // Work that was delivered in an earlier run needs only its review.
    if (progress.result) return asOutcome(progress.result);
    const step = {
      ...held,
      attempt: progress.attempts,
      // The engine's own key would change with the chain, and so on resuming.
      idempotency_key: hashOfParts(state.id, step_id).slice(0, held.idempotency_key.length),
      inputs: inputsOf(steps, step_id, held.inputs),
      feedback: [...(earlierFeedback.get(step_id) ?? []), ...held.feedback].slice(-FEEDBACK_KEPT),
    };
    const outcome = await (run.executorOf(step_id) as Executor)(step, { ...context, session });
    if (!context.signal.aborted) delivered.set(step_id, asDelivered(outcome));
    return outcome;
  };

  return {
    client,
    async begin(adapt, caughtUp) {
      state.chain_id = undefined;
      for (const { progress } of state.steps) progress.reported = { starts: progress.result ? 1 : 0, ends: 0 };
      client.work(
        async (held, context) => {
          // The events that came with this grant are delivered first, so the hooks before a step end before it starts.
          await setImmediate();
          await caughtUp();
          context.signal.throwIfAborted();
          return execute(held, context);
        },
        { concurrency: setup.concurrency ?? LIMITS.concurrency },
      );
      // Requirements choose among agents, and here the caller has chosen.
      const plan = remainderOf(state.steps).map(({ requirements, edits, ...spec }) =>
        adapt({ ...spec, ...(edits && !lacksSavedDiff(steps.get(spec.step_id)) && { edits }) }),
      );
      const settings = { allow_self_review: true, on_max_retries: 'escalate' } as const;
      return (await client.summon({ goal: state.goal, steps: plan, ...settings })).chain_id;
    },
    deliveredBy: (stepId) => delivered.get(stepId),
    leave: () => client.close(),
  };
}
