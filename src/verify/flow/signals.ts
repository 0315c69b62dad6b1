/** Attributable: the doc holds each signal as it was signed, once, in the order of the acts. */
import { isDeepStrictEqual } from 'node:util';
import { shortDid } from '../../identity/did.js';
import { hashOfParts } from '../../protocol/codec.js';
import type { Step } from '../plan.js';
import { quote } from '../problems.js';
import type { Chain, Deed, Turn } from '../turn.js';

/** The outermost step that can start exactly when this one can, and so comes after the same steps. */
function anchorOf(step: Step): Step {
  return step.parent && step.needs.size === 0 && !step.roundBefore ? anchorOf(step.parent) : step;
}

function stepsBefore(step: Step): Iterable<Step> {
  const { needs, roundBefore } = anchorOf(step);
  return roundBefore ? [roundBefore] : needs;
}

export class Signals {
  readonly #byName = new Map<string, Deed<'signal'>[]>();
  readonly #keys = new Set<string>();
  #count = 0;
  readonly #taken = new Map<Step, number>();
  /** By name: the highest number that any step has taken. */
  readonly #highest = new Map<string, number>();
  /** By the IDs of anchor and name, because all the items of a fan-out ask the same. */
  readonly #takenBefore = new Map<string, number>();

  constructor(private readonly chain: Chain) {}

  /** They count from 1. */
  nth(name: string, number: number): Deed<'signal'> | undefined {
    return this.#byName.get(name)?.[number - 1];
  }

  take(step: Step, name: string, number: number): void {
    this.#taken.set(step, number);
    this.#highest.set(name, Math.max(this.#highest.get(name) ?? 0, number));
  }

  /** The highest number among the signals of this name that the steps before a step took. */
  takenBefore(step: Step, name: string): number {
    const key = JSON.stringify([anchorOf(step).id, name]);
    const taken = this.#takenBefore.get(key) ?? this.#search(step, name);
    this.#takenBefore.set(key, taken);
    return taken;
  }

  #search(step: Step, name: string): number {
    const highest = this.#highest.get(name);
    if (highest === undefined) return 0;
    let found = 0;
    const earlier = new Set(stepsBefore(step));
    for (const other of earlier) {
      const taken = other.spec.wait_for === name ? this.#taken.get(other) : undefined;
      if (taken === highest) return taken;
      if (taken !== undefined) found = Math.max(found, taken);
      else for (const next of [...other.children, ...stepsBefore(other)]) earlier.add(next);
    }
    return found;
  }

  check(turn: Turn): void {
    const { signals } = this.chain.doc;
    const signed = new Set<string>();
    for (const deed of turn.all('signal')) {
      const { name, data, key } = deed.intent;
      if (key !== undefined) {
        const unique = hashOfParts(name, key);
        if (this.#keys.has(unique)) continue;
        this.#keys.add(unique);
      }
      const ofName = this.#byName.get(name) ?? [];
      ofName.push(deed);
      this.#byName.set(name, ofName);

      const number = String(++this.#count);
      signed.add(number);
      const held = signals.get(number);
      if (
        isDeepStrictEqual([held?.name, held?.data, held?.key, held?.act, held?.by], [name, data, key, deed.id, deed.by])
      )
        continue;
      turn.report('Attributable', `the doc does not hold the signal ${quote(name)} that ${shortDid(deed.by)} signed`);
    }
    for (const [number, { before, after }] of signals.changes) {
      if (before || signed.has(number)) continue;
      turn.report(
        'Attributable',
        `it has a signal ${quote(after.name)} that nobody signed, or whose key was used before`,
      );
    }
  }
}
