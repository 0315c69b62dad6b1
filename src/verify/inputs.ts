/** What a step was given. Approvals, verdicts and a rerun's offers each name that by a hash. */
import { type Hash, hashOfParts } from '../protocol/codec.js';
import type { Step } from './plan.js';
import { keyOf } from './records.js';
import type { Chain } from './turn.js';
import { stoodAt, type Work, type Works } from './works.js';

/**
 * Only a judge is given work that can change, and a change ends its attempt and withdraws its requests. So whatever an
 * agent saw committed names the inputs at the start or the end of a commit, and those two states are tried first. The
 * states in between matter only to an act that was signed before its grant or request was committed.
 */
const MAX_STATES_TRIED = 64;

/** The inputs of a step that has children are final, so any late moment shows them. */
const END = Number.MAX_SAFE_INTEGER;

/** Without the whole and the empty one. */
function* subsetsOf<Item>(items: readonly Item[]): Generator<readonly Item[]> {
  for (let kept = 1; kept < 2 ** items.length - 1; kept++)
    yield items.filter((_, index) => Math.floor(kept / 2 ** index) % 2 === 1);
}

/** The items, parameters and added steps that the steps around a step started with, innermost first. */
export function valuesAround({ parent }: Step): string[] {
  if (!parent) return [];
  return [...startValueOf(parent), ...valuesAround(parent)];
}

export function startValueOf({ latest }: Step): string[] {
  const value = latest.start?.value;
  return value === undefined ? [] : [typeof value === 'string' ? value : value.cid];
}

/** The outermost step that has the same inputs. */
function giverOf(step: Step): Step {
  const { parent, needs, outer, roundBefore } = step;
  return parent && parent.form !== 'agent' && needs.size === 0 && outer.length === 0 && !roundBefore
    ? giverOf(parent)
    : step;
}

export class Inputs {
  /** For the steps whose children are given the same, since all the items of a fan-out are. */
  readonly #shared = new Map<Step, Hash[]>();

  constructor(
    private readonly chain: Chain,
    private readonly works: Works,
  ) {}

  /** Whether `digest` names a step's inputs as they were at some time between two moments of the latest commit. */
  had(step: Step, digest: Hash, from: number, to: number): boolean {
    const values = valuesAround(step);
    return this.were(step, from, to, (acts) => hashOfParts(this.chain.id, step.id, acts, ...values) === digest);
  }

  /** `matches` is given the sorted IDs of the acts that delivered them. */
  were(step: Step, from: number, to: number, matches: (acts: Hash[]) => boolean): boolean {
    if (this.chain.hasManyFaults()) return true;
    const giver = giverOf(step);
    if (giver !== step) {
      const [acts = []] = this.#shared.has(giver) ? [this.#shared.get(giver)] : this.#actsOf(giver, END, END);
      this.#shared.set(giver, acts);
      return matches(acts);
    }
    let tried = 0;
    for (const acts of this.#actsOf(step, step.isJudge ? from : to, to)) {
      if (matches(acts)) return true;
      if (++tried === MAX_STATES_TRIED) break;
    }
    return false;
  }

  *#actsOf(step: Step, from: number, to: number): Generator<Hash[]> {
    const sources = [...this.#sourcesOf(step, new Set())];
    const signals = sources.flatMap(({ id, form }) =>
      form === 'signal' ? (this.chain.doc.results.get(keyOf({ step: id, grant: 0 }))?.act ?? []) : [],
    );
    for (const works of this.#statesOf(sources, from, to)) yield [...signals, ...works.map(({ act }) => act)].sort();
  }

  *#statesOf(sources: readonly Step[], from: number, to: number): Generator<readonly Work[]> {
    const works = sources.flatMap((source) => this.works.between(source, from, to));
    const changes = works.flatMap(({ at, until }) => [at + 1, until + 1]).filter((at) => from < at && at < to);
    const doubts: [sure: Work[], doubtful: Work[]][] = [];
    for (const moment of new Set([to, from, ...changes])) {
      const stood = works.filter((work) => stoodAt(work, moment));
      const sure = stood.filter((work) => this.works.surelyStood(work, moment));
      yield sure;
      if (sure.length === stood.length) continue;
      yield stood;
      doubts.push([sure, stood.filter((work) => !this.works.surelyStood(work, moment))]);
    }
    for (const [sure, doubtful] of doubts) for (const subset of subsetsOf(doubtful)) yield [...sure, ...subset];
  }

  /** A step that needs none of its siblings is given what its parent was given. */
  #sourcesOf(step: Step, sources: Set<Step>): Set<Step> {
    const { parent, needs, outer, roundBefore } = step;
    if (parent && needs.size === 0) {
      this.#sourcesOf(parent, sources);
      if (parent.form === 'agent') sources.add(parent);
      if (roundBefore) this.#addResultsOf(roundBefore, sources);
    }
    for (const name of outer) {
      const other = parent?.usesPlan || parent?.form === 'agent' ? undefined : this.chain.plan.named(name, step);
      if (other) this.#addResultsOf(other, sources);
    }
    for (const need of needs) {
      if (!step.isJudgedWith(need)) this.#addResultsOf(need, sources);
      else for (const source of [need, ...need.subjects]) sources.add(source);
    }
    return sources;
  }

  /** For a step that is over. A judge passes on its subjects, and a step with children the results of those. */
  #addResultsOf(step: Step, sources: Set<Step>): void {
    const { form, subjects, children, lastMembers, latest } = step;
    const isCompleted = this.chain.doc.step(step.id).status === 'completed';
    sources.add(step);
    for (const subject of subjects) {
      if (isCompleted) sources.add(subject);
      else this.#addResultsOf(subject, sources);
    }
    if (!isCompleted || !(latest.finish ?? latest.stop)) return;
    const givers = form === 'fan_out' ? children : form === 'repeat' ? children.slice(-1) : lastMembers.values();
    for (const child of givers) this.#addResultsOf(child, sources);
  }
}
