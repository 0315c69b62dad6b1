/** Works out, from the plan and the signed acts, the decision that a step calls for. */
import { isDeepStrictEqual } from 'node:util';
import { counted } from '../../protocol/counted.js';
import { LIMITS } from '../../protocol/limits.js';
import { type Json, parseValue } from '../../values/json.js';
import { bindParams } from '../../values/params.js';
import { type Form, layoutOf, type Spec } from '../layout.js';
import type { Decided, Step } from '../plan.js';
import { brief, quote } from '../problems.js';
import { keyOf } from '../records.js';
import type { Chain, Turn } from '../turn.js';
import type { Works } from '../works.js';
import { Expressions } from './expressions.js';
import type { Settled } from './settled.js';
import type { Signals } from './signals.js';

/** `why` completes the sentence "The leader decided otherwise, but …". With no type, no decision is called for. */
export interface Expected extends Partial<Pick<Decided, 'type' | 'signal' | 'cause'>> {
  readonly why: string;
  /** The items of a fan-out, or the parameters of a used plan. */
  readonly value?: Json;
}

/** What the decisions so far have made of one step. */
export interface Course {
  /** The one under which it waits or has its children. */
  start?: Decided;
  last?: Decided;
  hasPassed?: boolean;
  rounds: number;
  /** Since it last failed. A retry gives a repeat as many rounds again. */
  roundsThisTry: number;
  failures: number;
  /** The number of the last signal that did not fit it. */
  misfit: number;
}

const KEPT_FORMS: readonly Form[] = ['agent', 'signal', 'sleep'];

const fail = (why: string): Expected => ({ type: 'fail', why });

/** Whether every step that it needs was left out by a condition, so that it is on a branch that was not taken. */
export function isOffTheBranch({ needs }: Step): boolean {
  for (const need of needs) if (!need.latest.skip) return false;
  return needs.size > 0;
}

const leastSizes = new WeakMap<readonly unknown[], number>();

/** The fewest steps that an item comes to. A step inside it may be skipped by its condition, or have no items. */
function leastSizeOf({ steps, when }: Spec, depth = 0): number {
  // No deeper step could have an ID within the limit.
  if (!steps || when !== undefined || depth > LIMITS.stepIdChars) return 1;
  const sizeOf = (spec: Spec): number => (spec.for_each === undefined ? leastSizeOf(spec, depth + 1) : 1);
  const size = leastSizes.get(steps) ?? (layoutOf(steps) ?? []).reduce((sum, { spec }) => sum + sizeOf(spec), 1);
  leastSizes.set(steps, size);
  return size;
}

export class Deriver {
  readonly #expressions: Expressions;
  readonly #denied = new Set<string>();

  constructor(
    private readonly chain: Chain,
    private readonly works: Works,
    private readonly settled: Settled,
    private readonly signals: Signals,
  ) {
    this.#expressions = new Expressions(chain, settled);
  }

  begin(): void {
    for (const { after } of this.chain.doc.approvals.changes.values())
      if (after.status === 'denied') this.#denied.add(after.step);
  }

  /** The decision's own type is read only where the leader has a choice, or where a commit does not show the order. */
  expectedAt(decided: Decided, course: Course, turn: Turn): Expected {
    const { step, type } = decided;
    const { form, spec } = step;
    if (course.start && form === 'sleep')
      return this.#restart(decided, course.start) ?? this.#wake(decided, course.start);
    if (course.start && form === 'signal')
      return this.#restart(decided, course.start) ?? this.#hear(decided, course.start, turn);
    if (course.start) return this.#close(decided, course, turn);
    const isOpen = course.hasPassed || (spec.when === undefined && type !== 'pass' && type !== 'keep');
    return form === 'agent' && isOpen && type !== 'skip'
      ? this.#expand(decided, turn)
      : this.#open(decided, course, turn);
  }

  #value(field: string, source: string, step: Step, turn: Turn, round?: Step): { value: Json; why?: never } | Expected {
    const outcome = this.#expressions.evaluate(source, step, turn.report, round);
    return 'fault' in outcome
      ? fail(`its ${field}, ${quote(source)}, cannot be evaluated: ${brief(outcome.fault)}`)
      : outcome;
  }

  #holds(field: string, source: string, step: Step, turn: Turn, round?: Step): boolean | Expected {
    const outcome = this.#value(field, source, step, turn, round);
    if (outcome.why !== undefined) return outcome;
    return typeof outcome.value === 'boolean'
      ? outcome.value
      : fail(`its ${field}, ${quote(source)}, is neither true nor false`);
  }

  #open(decided: Decided, course: Course, turn: Turn): Expected {
    const { step, type } = decided;
    const { form, spec } = step;
    const hadDelivered = (need: Step): boolean =>
      step.isJudgedWith(need) &&
      (this.works.between(need, turn.start, turn.end).length > 0 || this.chain.doc.step(need.id).status === 'skipped');
    // A step that is tried again has had its needs looked at.
    const unmet = course.last
      ? undefined
      : [...step.needs].find((need) => !this.settled.has(need) && !hadDelivered(need));
    if (unmet) return { why: `it needs ${quote(unmet.id)}, which had not ended` };
    if (!this.settled.hasItsTurn(step)) return { why: `max_parallel is ${step.parent?.spec.max_parallel}` };

    if (isOffTheBranch(step)) return { type: 'skip', why: 'all that it depends on was skipped' };
    // Its subjects may have been skipped later in the commit, so only a skip is held to this.
    const isSkipped = ({ id }: Step): boolean => this.chain.doc.step(id).status === 'skipped';
    if (type === 'skip' && step.isJudge && [...step.subjects].every(isSkipped))
      return { type, why: 'all that it reviews was skipped' };

    const when = form === 'fan_out' ? undefined : spec.when;
    const holds = when === undefined || this.#holds('when', when, step, turn);
    if (typeof holds !== 'boolean') return holds;
    const why = when === undefined ? 'it has no condition' : `its when, ${quote(when)}, is ${holds}`;
    if (!holds) return { type: 'skip', why };
    if (type === 'keep')
      return KEPT_FORMS.includes(form) ? { type, why } : { why: 'only its children have results to keep' };
    if (form === 'agent') return { type: 'pass', why };
    if (form === 'sleep') return { type: 'start', why };
    if (form === 'signal') {
      const signal = Math.max(course.misfit, this.signals.takenBefore(step, spec.wait_for as string)) + 1;
      return { type: 'start', why, signal };
    }
    if (form === 'fan_out') return this.#fanOut(decided, turn);
    const start = { type: 'start', why } as const;
    if (form === 'repeat') return this.#ifRoom(decided, 0, start);
    const bound = step.usesPlan ? this.#arguments(step, turn) : { value: undefined };
    return 'type' in bound ? bound : this.#ifRoom(decided, spec.steps, { ...start, value: bound.value });
  }

  #ifRoom({ step, size }: Decided, given: unknown, expected: Expected): Expected {
    const obstacle = this.chain.plan.obstacleTo(step, given, size);
    return obstacle ? fail(`it cannot have its steps: ${obstacle}`) : expected;
  }

  #fanOut(decided: Decided, turn: Turn): Expected {
    const { step, size } = decided;
    const { for_each = [] } = step.spec;
    const outcome = typeof for_each === 'string' ? this.#value('for_each', for_each, step, turn) : { value: for_each };
    if ('type' in outcome) return outcome;
    const { value } = outcome;
    if (!Array.isArray(value)) return fail('its for_each gives no list');
    const why = `its for_each gives ${counted(value.length, 'item')}`;
    if (size + value.length * leastSizeOf(step.spec) > LIMITS.stepsPerChain)
      return fail(`${why}, which pass the limit of ${LIMITS.stepsPerChain} steps`);
    return this.#ifRoom(decided, parseValue(JSON.stringify(value)), { type: 'start', why, value });
  }

  #arguments(step: Step, turn: Turn): { value: Json } | Expected {
    const args: [string, Json][] = [];
    for (const [name, source] of Object.entries(step.spec.with ?? {})) {
      const outcome = this.#value(`with.${brief(name)}`, source, step, turn);
      if (outcome.why !== undefined) return outcome;
      args.push([name, outcome.value]);
    }
    const bound = bindParams(step.spec.params ?? {}, Object.fromEntries(args));
    return 'fault' in bound ? fail(`its with does not fit: ${brief(bound.fault)}`) : { value: bound.values };
  }

  #expand(decided: Decided, turn: Turn): Expected {
    const { doc, blobs } = this.chain;
    const { id, spec } = decided.step;
    const { status, grant } = doc.step(id);
    if (!spec.expands || status !== 'completed') return { why: 'it is for an agent to do, and has no steps to add' };
    const steps = doc.results.get(keyOf({ step: id, grant }))?.steps;
    if (decided.type === 'start' && !isDeepStrictEqual(decided.value, steps))
      return { why: 'the steps that it adds are not those that its agent signed' };
    const start = { type: 'start', why: 'the steps that its result gave can be added' } as const;
    return steps === undefined ? start : this.#ifRoom(decided, blobs.json(steps, turn.report)?.value, start);
  }

  #restart({ type, at }: Decided, start: Decided): Expected | undefined {
    if (type !== 'start') return undefined;
    return at < start.at
      ? { type, why: 'the clock went back', signal: start.signal }
      : { why: 'it is waiting already, and the clock has not gone back' };
  }

  #wake({ step, at }: Decided, start: Decided): Expected {
    const { sleep = 0 } = step.spec;
    const why = `it has slept for ${at - start.at} ms of ${sleep}`;
    return at - start.at >= sleep ? { type: 'finish', why } : { why };
  }

  #hear(decided: Decided, { at: from, signal = 0 }: Decided, turn: Turn): Expected {
    const { wait_for = '', timeout_ms, output } = decided.step.spec;
    const named = `signal ${signal} of ${quote(wait_for)}`;
    const deed = this.signals.nth(wait_for, signal);
    const mayTimeOut = decided.type === 'fail' && decided.signal === undefined && (!deed || deed.at >= turn.start);
    if (mayTimeOut && timeout_ms !== undefined) {
      const why = `it has waited for ${decided.at - from} ms of ${timeout_ms}`;
      return decided.at - from >= timeout_ms ? fail(why) : { why };
    }
    if (!deed) return { why: `${named} has not come` };
    const misfit = this.chain.blobs.misfit(deed.intent.data ?? 'null', output, 'data', turn.report);
    return misfit
      ? { type: 'fail', why: `${named} does not fit: ${brief(misfit)}`, signal }
      : { type: 'finish', why: `${named} has come, and fits`, signal };
  }

  #close(decided: Decided, course: Course, turn: Turn): Expected {
    const { step } = decided;
    const { repeat } = step.spec;
    // Each earlier round was looked at before the next began.
    const children = step.form === 'repeat' ? step.children.slice(course.rounds - 1, course.rounds) : step.children;
    const open = children.find((child) => !this.settled.has(child));
    if (open) return { why: `${quote(open.id)} had not ended` };
    const stop = this.#stop(step, children);
    if (stop) return stop;
    if (step.form !== 'repeat' || !repeat) return { type: 'finish', why: 'all of its steps ended well' };

    const holds = this.#holds('until', repeat.until, step, turn, children[0]);
    if (typeof holds !== 'boolean') return holds;
    const why = `its until, ${quote(repeat.until)}, is ${holds} after ${counted(course.roundsThisTry, 'round')} of ${repeat.max}`;
    if (holds) return { type: 'finish', why };
    return course.roundsThisTry >= repeat.max
      ? fail(why)
      : this.#ifRoom(decided, course.rounds, { type: 'round', why });
  }

  /** A denial always stops what builds on the parent. A review or a round that was given up does, but not in a fan-out. */
  #stop({ form }: Step, children: readonly Step[]): Expected | undefined {
    const denied = children.find(({ id, latest }) => this.#denied.has(id) || latest.stop?.cause === 'denied');
    if (denied) return { type: 'stop', cause: 'denied', why: `${quote(denied.id)} was denied` };
    const stops = ({ id, latest, isJudge }: Step): boolean =>
      latest.stop !== undefined ||
      ((isJudge || form === 'repeat') && this.chain.doc.step(id).status === 'skipped' && !latest.skip);
    const skipped = form === 'fan_out' ? undefined : children.find(stops);
    return skipped && { type: 'stop', cause: 'skipped', why: `${quote(skipped.id)} was given up` };
  }
}
