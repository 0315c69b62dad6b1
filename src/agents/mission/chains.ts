/** The two places where a mission's unfinished steps run as a chain: a private node in this process, or a room. */

import { setImmediate } from 'node:timers/promises';
import { SocietyError } from '../../errors.js';
import { Identity, SEED_BYTES } from '../../identity/identity.js';
import { systemClock as clock } from '../../node/adapters/clock.js';
import { systemEntropy as entropy } from '../../node/adapters/entropy.js';
import { noNetwork as network } from '../../node/adapters/no-network.js';
import { settingsSchema } from '../../node/settings.js';
import { createClient, type SocietyClient } from '../../operations/client.js';
import { diffAmong, showsChange } from '../../operations/diffs.js';
import type { WorkHandler } from '../../operations/engine.js';
import { type Chain, resultSchema, type Step } from '../../operations/shapes.js';
import { hashOfParts } from '../../protocol/codec.js';
import { LIMITS } from '../../protocol/limits.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import { FEEDBACK_KEPT, hasEnded, isHeld, isStuck } from '../../rules/chain/records.js';
import { openMemoryDisk } from '../../state/level-disk.js';
import { redelivered, requireKeepable } from './files.js';
import { type Ending, Follower, ignoring, type Run, readChain } from './follower.js';
import { actionsOf, type Executor } from './options.js';
import { inputsOf, isFinished, lookupOf, remainderOf, type TrackedStep } from './state.js';

/** The private node is its own only worker, so an executor that blocks the process should not lose its lease. */
const LEASE_MS = 24 * 3_600_000;
/** The node stores such a result as it is given. Artifacts and findings have to be read back from the chain. */
const memoOnlySchema = resultSchema.pick({ status: true, memo: true, cost: true, tokens: true });

/** What the mission knows for a step, whichever chain it came from. First steps get the outer step's inputs. */
function contextOf({ outer }: Run, stepOf: (stepId: string) => TrackedStep, stepId: string) {
  const { spec, progress } = stepOf(stepId);
  const inputs = outer && spec.depends_on.length === 0 && !spec.reviews ? outer.inputs : inputsOf(spec, stepOf);
  return { inputs, feedback: [...(outer?.feedback ?? []), ...progress.feedback] };
}

/** The chain retries what the policy says to retry, and leaves any other failure to the follower. */
function summon(run: Run, client: SocietyClient, adapt: (spec: PlanStep) => PlanStep) {
  const { state, room, allowSelfReview } = run;
  const { onToolFailure: failed, onStepTimeout: timed_out } = actionsOf(run);
  const no_retry_on = (['failed', 'timed_out'] as const).filter((how) => ({ failed, timed_out })[how] !== 'retry');
  for (const { spec, progress } of state.steps.filter((step) => !isFinished(step))) {
    // Only the private node can be handed work that awaits its review, and a verdict is always asked for again.
    if (run.client || spec.reviews) progress.result = undefined;
    progress.reported = { starts: progress.result ? 1 : 0, ends: 0 };
  }
  const steps = remainderOf(state.steps).map((spec) => ({ ...adapt(spec), no_retry_on }));
  const allow_self_review = !run.client || allowSelfReview;
  return client.summon({ goal: state.goal, room, steps, allow_self_review, on_max_retries: 'escalate' });
}

export async function runLocally(run: Run): Promise<Ending> {
  const { state, session, concurrency = LIMITS.concurrency } = run;
  const stepOf = lookupOf(state.steps);
  const oldFeedback = new Map(state.steps.map(({ spec, progress }) => [spec.step_id, progress.feedback]));
  const results = new Map<string, Step['result']>();
  // Work and its judges complete together, so they are read from the chain at once, and no hook can save half of them.
  const judged = new Set(
    state.steps.flatMap(({ spec: { step_id, reviews } }) => (reviews ? [step_id, ...reviews] : [])),
  );
  state.chain_id = undefined;

  const execute: WorkHandler = async (held, context) => {
    const { progress } = stepOf(held.step_id);
    if (progress.result) {
      // This was delivered in an earlier run, and needs only its review.
      const { artifacts, findings, memo, output, cost, tokens } = progress.result;
      const contents = await Promise.all(artifacts.map((artifact) => redelivered(artifact, state.files)));
      return { memo, output, cost, tokens, ...findings, artifacts: contents };
    }
    const feedback = [...(run.outer?.feedback ?? []), ...(oldFeedback.get(held.step_id) ?? []), ...held.feedback];
    const step = {
      ...held,
      attempt: progress.attempts,
      // The chain's own key would change on resuming, since every run has a new chain.
      idempotency_key: hashOfParts(state.id, held.step_id).slice(0, held.idempotency_key.length),
      inputs: contextOf(run, stepOf, held.step_id).inputs,
      feedback: feedback.slice(-FEEDBACK_KEPT),
    };
    const outcome = await (run.executorOf(held.step_id) as Executor)(step, { ...context, session });
    await requireKeepable(outcome);
    const { status, memo, ...usage } =
      memoOnlySchema.safeParse(typeof outcome === 'string' ? { memo: outcome } : outcome).data ?? {};
    if (memo !== undefined && !judged.has(held.step_id))
      results.set(held.step_id, { memo: memo.toWellFormed(), artifacts: [], ...usage });
    return outcome;
  };

  // Imported only now, so that importing the package loads no Yjs.
  const { startNode } = await import('../../node/node.js');
  const ports = { clock, entropy, network, disk: await openMemoryDisk() };
  const settings = settingsSchema.parse({ leaseMs: LEASE_MS });
  const client = createClient(await startNode(new Identity(entropy.bytes(SEED_BYTES)), ports, settings));
  try {
    // Requirements choose among agents, and here the caller has chosen.
    const { chain_id } = await summon(run, client, ({ requirements, edits, ...spec }) => {
      // A saved result must reach its review even if it was saved without a diff.
      const saved = stepOf(spec.step_id).progress.result;
      return saved && !showsChange(diffAmong(saved.artifacts)?.content ?? '') ? spec : { ...spec, edits };
    });
    const follower = new Follower(run, client, chain_id);
    const handler: WorkHandler = async (held, context) => {
      // Lets the events of this grant arrive, so that the hooks before a step end before it starts.
      await setImmediate();
      await follower.caughtUp();
      context.signal.throwIfAborted();
      return execute(held, context);
    };
    client.work(handler, { concurrency });
    return await follower.follow((event) => {
      if (event.type !== 'step' || event.attempts !== 1) return undefined;
      const result = event.status === 'completed' ? results.get(event.step_id) : undefined;
      if (result) return { ...event, result, history: [{ outcome: 'accepted' }] };
      return isHeld(event.status) ? { ...event, history: [{ outcome: 'running' }] } : undefined;
    });
  } finally {
    await client.close();
  }
}

/** Whether the chain of an earlier run can go on. If it cannot, the mission keeps what that chain finished. */
async function reopen({ state, audit }: Run, client: SocietyClient, chain: Chain): Promise<boolean> {
  const { chain_id, leader } = chain;
  const stepOf = lookupOf(state.steps);
  const isOurs = !hasEnded(chain) && leader === client.did;
  if (!hasEnded(chain) && !isOurs && (await client.getPeers()).some(({ did }) => did === leader)) {
    const remedy = "Resume with that node's client, or cancel the chain there.";
    throw new SocietyError('not_authorized', `${leader} still leads this mission's chain, ${chain_id}. ${remedy}`);
  }
  for (const seen of chain.steps) {
    const step = stepOf(seen.step_id);
    // A failure that the mission has not seen yet is left to the stall policy.
    const wasSeen = isStuck(seen.status) && step.progress.reported.ends >= seen.attempts;
    if (!isOurs) audit.track(step, seen);
    else if (wasSeen) await client.retryStep(seen.step_id, { chain_id });
  }
  return isOurs || state.steps.every(isFinished);
}

export async function runInRoom(run: Run, client: SocietyClient): Promise<Ending> {
  const { state, audit } = run;
  const old = state.chain_id && (await readChain(client, state.chain_id, state).catch(ignoring('not_found')));
  if (old && (await reopen(run, client, old))) return new Follower(run, client, old.chain_id).follow();
  if (state.chain_id && !old)
    audit.record('warning', `This node does not know ${state.chain_id}, so it starts another.`);
  const stepOf = lookupOf(state.steps);
  const { chain_id, warnings } = await summon(run, client, (left) => {
    const earlier = contextOf(run, stepOf, left.step_id);
    return earlier.inputs.length + earlier.feedback.length > 0 ? { ...left, earlier } : left;
  });
  state.chain_id = chain_id;
  for (const { message, remedy } of warnings) audit.record('warning', `${message} ${remedy}`);
  return new Follower(run, client, chain_id).follow();
}
