/** Holds every chain of a drawn plan to the oracle, and counts what those plans reached. */
import { isDeepStrictEqual } from 'node:util';
import type { AuditEntry } from '../../../src/operations/audit.js';
import type { MissionInfo } from '../../../src/operations/missions.js';
import type { Chain, HeldStep, Step } from '../../../src/operations/shapes.js';
import { decisionIn } from '../commit-tree.js';
import type { Recorder } from '../recorder.js';
import type { Args } from './expressions.js';
import { formOf, Oracle } from './oracle.js';

const REASONS = {
  'expressions that failed': 'could not evaluate',
  'signals that did not fit': 'got a signal that does not fit',
  'waits that timed out': 'no signal',
  'repeats that ran out of rounds': 'none satisfied',
};

function* reachedBy(step: Step, parent: Step | undefined): Generator<string> {
  const { status, reason = '', reviews, kind, max_parallel, history } = step;
  for (const [name, words] of Object.entries(REASONS)) if (reason.includes(words)) yield name;
  if (history.some(({ detail }) => detail?.includes('does not fit'))) yield 'outputs that did not fit';
  if (reason.startsWith('its condition is false')) {
    const isItem = parent?.for_each !== undefined;
    yield `false conditions on ${reviews ? 'reviews' : isItem ? 'items' : step.group ? 'groups' : 'other steps'}`;
  }
  if (status !== 'completed') return;
  yield `completed ${formOf(step)}`;
  if (parent?.parent && formOf(step) !== 'plain steps') yield 'constructs nested three deep';
  if (max_parallel) yield 'fan-outs with max_parallel';
  if (parent?.expands && step.action) yield 'added actions';
  if (kind === 'verification' && reviews) yield 'checks';
  if (/\/(do_task|conclude)$/.test(step.step_id)) yield 'used templates';
}

export class PlanChecks {
  /** Reported only after `verify` has had its turn, so that a planted fault shows whether that finds it. */
  #fault: string | undefined;
  /** By chain, step and memo: what the result was made from. */
  readonly #given = new Map<string, Pick<HeldStep, 'params' | 'item' | 'index'>>();
  readonly #counted = new Set<string>();
  /** By mission and key. */
  readonly #argsOfRuns = new Map<string, Partial<Args>>();
  readonly #argsOfCycles = new Map<string, Partial<Args> | undefined>();

  constructor(private readonly recorder: Recorder) {}

  madeFrom({ chain_id, step_id, params, item, index }: HeldStep, memo: string): void {
    this.#given.set(`${chain_id} ${step_id} ${memo}`, { params, item, index });
  }

  askedFor(mission: string, key: string, args: Partial<Args>): void {
    this.#argsOfRuns.set(`${mission} ${key}`, args);
  }

  ended({ id, cycles }: MissionInfo): void {
    const runs = cycles.filter(({ key }) => key !== undefined);
    for (const { key, chain_id } of runs) {
      this.recorder.count('cycles run on request');
      this.#argsOfCycles.set(chain_id, this.#argsOfRuns.get(`${id} ${key}`));
    }
    if (new Set(runs.map(({ key }) => key)).size < runs.length)
      this.recorder.violate(`Once: one key started two cycles of ${id}`);
  }

  countDecisions(trail: readonly AuditEntry[]): void {
    for (const type of trail.flatMap((entry) => decisionIn(entry) ?? [])) this.recorder.count(`decisions to ${type}`);
  }

  observe(chain: Chain): void {
    this.#fault ??= new Oracle(chain).faults().next().value;
    for (const step of chain.steps) {
      const parent = chain.steps.find(({ step_id }) => step_id === step.parent);
      for (const name of reachedBy(step, parent)) {
        if (this.#counted.size < this.#counted.add(`${chain.chain_id} ${step.step_id} ${name}`).size)
          this.recorder.count(`plans: ${name}`);
      }
    }
  }

  /** For the chains as they have ended. */
  check(chains: readonly Chain[]): void {
    for (const chain of chains) {
      this.observe(chain);
      const asked = this.#argsOfCycles.get(chain.chain_id);
      if (asked && !isDeepStrictEqual(chain.args, { ...chain.args, ...asked }))
        this.#fault ??= `${chain.chain_id} ran with other arguments than were asked for`;
      for (const step of chain.steps) this.#checkGiven(chain, step);
    }
    if (this.#fault) this.recorder.violate(`Planned: ${this.#fault}`);
  }

  #checkGiven(chain: Chain, step: Step): void {
    const given = this.#given.get(`${chain.chain_id} ${step.step_id} ${step.result?.memo}`);
    if (!given) return;
    const { params, item, index } = new Oracle(chain).givenTo(step);
    // A template has no parameters.
    if (!isDeepStrictEqual(given, { params: given.params?.list ? params : given.params, item, index }))
      this.#fault ??= `${step.step_id} of ${chain.chain_id} was done with the wrong item or parameters`;
  }
}
