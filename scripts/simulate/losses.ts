/** Which commits a restore or a removal may take off their log's final line. All others must stay on it. */
import { kindOf } from '../../src/protocol/ids.js';
import type { Machine } from '../../test/sim/machine.js';
import { type Entry, lineTo } from './commit-tree.js';

/** What one log lost on one machine, when its drive was put back or repaired. */
export interface Setback {
  readonly machine: Machine;
  readonly first: Entry;
  readonly isDetected: boolean;
  /** The last commit that is still committed there, or -1. */
  readonly keptSeq: number;
  /** Those that the drive held, committed or not, and no longer does. */
  readonly dropped: readonly Entry[];
  /** The last commit that every other member has, or -1. */
  readonly sharedSeq: number;
}

export class Losses {
  readonly #setbacks = new Map<string, Setback[]>();
  /** By log: commits up to this number are safe. */
  readonly #floors = new Map<string, number>();
  /** By removed key: the commits that its cut must keep. */
  readonly #cuts = new Map<string, ReadonlySet<Entry>>();

  add(setback: Setback): void {
    const { log } = setback.first;
    const setbacks = [...(this.#setbacks.get(log) ?? []), setback];
    this.#setbacks.set(log, setbacks);
    const voters = setback.first.charter?.voters ?? [];
    const floor = voters.length > 1 ? floorWithDeputies(setbacks, voters) : floorWithOneWriter(setbacks);
    if (floor < Infinity) this.#floors.set(log, floor);
  }

  /** For a machine that was told to go on alone, which is as if it had never noticed its restore. */
  wentOnAlone(machine: Machine): void {
    for (const setback of [...this.#setbacks.values()].flat())
      if (setback.machine === machine) this.add({ ...setback, isDetected: false });
  }

  /** `held` is what the admin had when it was told to remove the key. */
  cut(key: string, held: ReadonlySet<Entry>): void {
    const before = this.#cuts.get(key);
    this.#cuts.set(key, new Set([...held].filter((entry) => before?.has(entry) ?? true)));
  }

  isRemoved(key: string): boolean {
    return this.#cuts.has(key);
  }

  wasSetBack(machine: Machine, log: string): boolean {
    return this.#setbacks.get(log)?.some((setback) => setback.machine === machine) ?? false;
  }

  mayFork(log: string): boolean {
    return this.#floors.has(log);
  }

  /** Whether anything in the log could be lost. */
  touches(log: string): boolean {
    return this.#setbacks.has(log) || this.#cuts.size > 0;
  }

  mayBeCut(entry: Entry): boolean {
    return this.#cuts.size > 0 && lineTo(entry).some((one) => this.#cuts.get(one.by)?.has(one) === false);
  }

  mayLose(entry: Entry): boolean {
    return entry.seq > (this.#floors.get(entry.log) ?? Infinity) || this.mayBeCut(entry);
  }
}

const lowestKept = (setbacks: readonly Setback[]): number => Math.min(...setbacks.map(({ keptSeq }) => keptSeq));

/** One voter that knows of its restore costs nothing, except a first commit, which needs no majority. */
function floorWithDeputies(all: readonly Setback[], voters: readonly string[]): number {
  const setbacks = all.filter(({ machine }) => voters.includes(machine.did));
  const isSafe = setbacks.every(
    ({ machine, isDetected, keptSeq, sharedSeq }) =>
      isDetected &&
      machine === setbacks[0]?.machine &&
      (machine.did !== voters[0] || Math.max(keptSeq, sharedSeq) >= 0),
  );
  return isSafe ? Infinity : lowestKept(setbacks);
}

/** A writer that knows of its restore gets back at least what every member has. It waits for none to write its own log. */
function floorWithOneWriter(all: readonly Setback[]): number {
  const setbacks = all.filter(({ machine, dropped }) => dropped.some(({ by }) => by === machine.did));
  if (all.some(({ machine }) => machine !== setbacks[0]?.machine)) return lowestKept(setbacks);
  const floors = setbacks.map(({ first, isDetected, keptSeq, sharedSeq }) =>
    isDetected && kindOf(first.log) !== 'agent' ? Math.max(keptSeq, sharedSeq) : keptSeq,
  );
  return Math.min(...floors);
}
