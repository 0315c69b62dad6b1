/** Adds up the operations that the nodes of this process report. */
import { type Count, type Counted, countChannel } from '../../src/counts.js';
import { sum } from './numbers.js';
import { stepsIn, type Work } from './workloads.js';

export type Counts = Record<Counted, number>;

export const COUNT_NAMES: Record<Counted, string> = {
  commits: 'Commits',
  encodes: 'CBOR encodes',
  keys: 'LevelDB keys written',
  hashes: 'SHA-256 hashes',
  signatures: 'Signatures made',
  checks: 'Signatures checked',
  syncs: 'Synced writes',
};
export const KINDS = Object.keys(COUNT_NAMES) as Counted[];

const countsBy = (countOf: (kind: Counted) => number) =>
  Object.fromEntries(KINDS.map((kind) => [kind, countOf(kind)])) as Counts;

export class Counter {
  #counts = countsBy(() => 0);

  start(): void {
    this.#counts = countsBy(() => 0);
    countChannel.subscribe(this.#add);
  }

  stop(): Counts {
    countChannel.unsubscribe(this.#add);
    return this.#counts;
  }

  readonly #add = (message: unknown): void => {
    const [kind, times] = message as Count;
    this.#counts[kind] += times;
  };
}

export const perStep = (ofProcesses: Counts[], work: Work): Counts =>
  countsBy((kind) => sum(ofProcesses.map((counts) => counts[kind])) / stepsIn(work));
