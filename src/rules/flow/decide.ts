/** The leader's own decisions: which steps run, which are added, and when a step with children is over. */
import { formatDuration } from '../../duration.js';
import { messageOf } from '../../errors.js';
import { counted } from '../../protocol/counted.js';
import type { Json, JsonObject } from '../../values/json.js';
import { bindParams } from '../../values/params.js';
import type { Draft } from '../chain/draft.js';
import { completeIfApproved, skip } from '../chain/endings.js';
import { isJudge, type StepNode } from '../chain/graph.js';
import type { PlanStep } from '../chain/plan.js';
import { type DecisionRecord, isDone, type SignalRecord } from '../chain/records.js';
import { brief, failChainOver, giveUp } from '../chain/retries.js';
import type { ChainState, Span } from '../chain/state.js';
import type { Texts } from '../tables.js';
import { objectionToGrowth } from './children.js';
import { type Holdings, keep } from './rerun.js';
import { Scope } from './scope.js';
import { misfitOfData, signalFor } from './signals.js';

type Details = Pick<DecisionRecord, 'value' | 'signal'>;

/** Thrown to fail the step. `reason` completes the sentence "The step …". */
class Failure {
  constructor(
    readonly reason: string,
    readonly signal?: number,
  ) {}
}

const kindOf = (value: Json): string =>
  Array.isArray(value) ? 'a list' : value !== null && typeof value === 'object' ? 'an object' : JSON.stringify(value);

function fail(draft: Draft, node: StepNode, { reason: whole, signal }: Failure): void {
  const reason = brief(whole);
  draft.decide(node, { type: 'fail', signal });
  if (isDone(draft.step(node).status)) {
    // Its own result is final, so only the chain can fail over the steps that the result gave.
    draft.updateStep(node, { reason });
    failChainOver(draft, node);
  } else giveUp(draft, node, 'failed', reason);
}

function finish(draft: Draft, node: StepNode, signal?: number): void {
  draft.decide(node, { type: 'finish', signal });
  draft.updateStep(node, { status: 'completed', is_expanding: undefined });
}

/** The fewest steps that each item or round will come to. */
function leastSizeOf({ steps = [], when }: PlanStep): number {
  const inner = when === undefined ? steps : [];
  return inner.reduce((sum, step) => sum + (step.for_each === undefined ? leastSizeOf(step) : 1), 1);
}

/**
 * Why what builds on a step with children must not run. A denial stops all that builds on it, as it does among plain
 * steps. A skipped review does so too, except that a fan-out goes on with its other items.
 */
function stopOf(chain: ChainState, node: StepNode): { cause: 'denied' | 'skipped'; child: StepNode } | undefined {
  const children = chain.childrenOf(node);
  const causeAt = (child: StepNode) => chain.decisionAt(child, 'stop')?.cause;
  const wasDenied = (child: StepNode): boolean =>
    causeAt(child) === 'denied' ||
    [...chain.approvalIdsOf(child)].some((id) => chain.approvals.get(id)?.status === 'denied');
  const denied = children.find(wasDenied);
  if (denied || node.form === 'fan_out') return denied && { cause: 'denied', child: denied };

  const wasGivenUp = (child: StepNode): boolean =>
    chain.step(child).status === 'skipped' && !chain.decisionAt(child, 'skip');
  const child = children.find((one) => causeAt(one) || (wasGivenUp(one) && (isJudge(one) || node.form === 'repeat')));
  return child && { cause: 'skipped', child };
}

/** Stops a step with children, if what became of one of them requires it. Returns whether it did. */
export function stopIfBound(draft: Draft, node: StepNode): boolean {
  const stop = stopOf(draft.chain, node);
  if (!stop) return false;
  const reason = `"${stop.child.id}" was ${stop.cause}`;
  draft.decide(node, { type: 'stop', cause: stop.cause });
  if (node.form !== 'agent') {
    skip(draft, node, reason, true);
    return true;
  }
  draft.updateStep(node, { is_expanding: undefined, reason });
  for (const { step } of node.neededBy)
    if (!isDone(draft.step(step).status)) skip(draft, step, `it depends on "${node.id}", and ${reason}`, true);
  return true;
}

class Decider {
  readonly scope: Scope;
  readonly #chain: ChainState;

  constructor(
    private readonly draft: Draft,
    private readonly node: StepNode,
    private readonly blobs: Texts & Holdings,
  ) {
    this.#chain = draft.chain;
    this.scope = new Scope(draft.chain, node);
  }

  decide(): void {
    const { node } = this;
    const chain = this.#chain;
    if (chain.hasStarted(node) && node.form === 'signal') this.#takeSignal();
    else if (chain.hasStarted(node)) this.#close();
    else if (chain.step(node).is_expanding) this.#start({ value: chain.resultOf(node)?.steps });
    else this.#open();
  }

  #open(): void {
    const { draft, node } = this;
    const chain = this.#chain;
    const skipped = chain.reasonToSkip(node) ?? this.#unmetCondition();
    if (skipped) {
      draft.decide(node, { type: 'skip' });
      draft.updateStep(node, { status: 'skipped', reason: brief(skipped) });
      completeIfApproved(draft, node.group);
    } else if (keep(draft, node, this.blobs)) draft.decide(node, { type: 'keep' });
    else if (node.form === 'agent') draft.decide(node, { type: 'pass' });
    else this.#start(this.#detailsOfStart());
  }

  #value(field: string, source: string, round?: StepNode): Json {
    const outcome = this.scope.evaluate(source, round);
    if ('fault' in outcome) throw new Failure(`could not evaluate its ${field}: ${outcome.fault}`);
    return outcome.value;
  }

  #holds(field: string, source: string, round?: StepNode): boolean {
    const value = this.#value(field, source, round);
    if (typeof value !== 'boolean')
      throw new Failure(`needs true or false from its ${field}, and got ${kindOf(value)}`);
    return value;
  }

  /** A fan-out leaves its condition to its items. */
  #unmetCondition(): string | undefined {
    const { when } = this.node.spec;
    if (when === undefined || this.node.form === 'fan_out' || this.#holds('when', when)) return undefined;
    return `its condition is false: ${when}`;
  }

  #detailsOfStart(): Details {
    const { form, spec } = this.node;
    if (form === 'signal') {
      const { signal, cost } = signalFor(this.#chain, this.node);
      this.scope.cost += cost;
      return { signal };
    }
    const value = form === 'fan_out' ? this.#items() : form === 'group' && spec.params ? this.#arguments() : undefined;
    return { value: value && this.blobs.putText(JSON.stringify(value)) };
  }

  #items(): Json[] {
    const { spec } = this.node;
    const items = typeof spec.for_each === 'string' ? this.#value('for_each', spec.for_each) : (spec.for_each ?? []);
    if (!Array.isArray(items)) throw new Failure(`needs a list from its for_each, and got ${kindOf(items)}`);
    // Before any item has run, and not half-way through.
    const objection = objectionToGrowth(this.#chain.graph, items.length * leastSizeOf(spec));
    if (objection) throw new Failure(objection);
    return items;
  }

  #arguments(): JsonObject {
    const { params = {}, with: sources = {} } = this.node.spec;
    const args = Object.entries(sources).map(([name, source]) => [name, this.#value(`with.${name}`, source)]);
    const bound = bindParams(params, Object.fromEntries(args));
    if ('fault' in bound) throw new Failure(`gives the plan that it uses a wrong value: ${bound.fault}`);
    return bound.values;
  }

  #start(details: Details, type: 'start' | 'round' = 'start'): void {
    try {
      // Tried first, because a record that cannot be applied would stop this node.
      this.scope.cost += this.#chain.childrenFor(this.node, { type, ...details }).length;
    } catch (error) {
      throw new Failure(messageOf(error));
    }
    this.draft.decide(this.node, { type, ...details });
  }

  #takeSignal(): void {
    const { draft, node } = this;
    const { act, data } = this.#chain.signalAwaitedBy(node) as SignalRecord;
    const { signal } = this.#chain.decisionAt(node, 'start') as DecisionRecord;
    const misfit = misfitOfData(this.#chain, node.spec, data);
    if (misfit) throw new Failure(`got a signal that does not fit its output: ${misfit}`, signal);
    draft.setResult(node, { act, memo: '', artifacts: [], output: data });
    finish(draft, node, signal);
  }

  #close(): void {
    const { draft, node } = this;
    if (stopIfBound(draft, node)) return;
    if (node.form === 'repeat' && !this.#isRepeatOver()) this.#start({}, 'round');
    else finish(draft, node);
  }

  #isRepeatOver(): boolean {
    const { until, max } = this.node.spec.repeat as NonNullable<PlanStep['repeat']>;
    if (this.#holds('until', until, this.#chain.childrenOf(this.node).at(-1))) return true;
    // A retry by hand gives it as many rounds again.
    const decisions = this.#chain.decisionsAt(this.node);
    const rounds = decisions.length - 1 - decisions.findLastIndex(({ type }) => type === 'fail');
    if (rounds >= max) throw new Failure(`ran ${counted(max, 'round')}, and none satisfied its until: ${until}`);
    return false;
  }
}

/** Makes the one decision that a due step waits for. Returns its cost, in the units of `evaluate`. */
export function decideStep(draft: Draft, node: StepNode, blobs: Texts & Holdings): number {
  const decider = new Decider(draft, node, blobs);
  try {
    decider.decide();
  } catch (thrown) {
    if (!(thrown instanceof Failure)) throw thrown;
    fail(draft, node, thrown);
  }
  return decider.scope.cost;
}

/** For a step in `timed`, once the clock has passed its deadline or gone back to before its start. */
export function decideByTime(draft: Draft, node: StepNode): void {
  const { from, until } = draft.chain.timed.get(node) as Span;
  const { now } = draft.moment;
  const { wait_for, timeout_ms = 0 } = node.spec;
  // A wait that began in the future was timed by a clock that has since been put right.
  if (now < from) draft.decide(node, { type: 'start', signal: draft.chain.decisionAt(node, 'start')?.signal });
  else if (now < until) return;
  else if (node.form === 'sleep') finish(draft, node);
  else fail(draft, node, new Failure(`timed out: no signal "${wait_for}" came within ${formatDuration(timeout_ms)}`));
}
