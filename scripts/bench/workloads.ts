/** The work, in terms that every engine can take, and what is asked of this one beside the others. */
import type { Target } from './targets.js';

/** `chains` at once, each either `size` steps in sequence or 1 → `size` → 1. */
export interface Work {
  shape: 'sequence' | 'fan-out';
  size: number;
  chains: number;
  /** For this engine alone: the fan-out is a `for_each` over a list that its first step gives. */
  isForEach?: boolean;
}

export type EngineName = 'society-node' | 'BullMQ' | 'LangGraph';

export interface Workload {
  /** What the command line calls it. */
  id: 'sequence' | 'fan-out' | 'chains';
  name: string;
  work: Work;
  unit: 'ms a step' | 'steps a second';
  /** For this engine's score divided by the peer's. */
  targets: Partial<Record<EngineName, Target>>;
}

export const WORKERS = 2;
export const CONCURRENCY = 32;

export const WORKLOADS: Workload[] = [
  {
    id: 'sequence',
    name: '200 steps in sequence',
    work: { shape: 'sequence', size: 200, chains: 1 },
    unit: 'ms a step',
    targets: { BullMQ: { atMost: 1.5 }, LangGraph: { below: 1 } },
  },
  {
    id: 'fan-out',
    name: '1 → 1,000 → 1 fan-out',
    work: { shape: 'fan-out', size: 1_000, chains: 1 },
    unit: 'steps a second',
    targets: { BullMQ: { atLeast: 1.2 } },
  },
  {
    id: 'chains',
    name: '200 chains of 5 steps',
    work: { shape: 'sequence', size: 5, chains: 200 },
    unit: 'steps a second',
    targets: { BullMQ: { atLeast: 1 } },
  },
];

export const stepsIn = ({ shape, size, chains }: Work): number => chains * (shape === 'fan-out' ? size + 2 : size);

export const scoreOf = ({ work, unit }: Workload, ms: number): number =>
  unit === 'ms a step' ? ms / stepsIn(work) : (1_000 * stepsIn(work)) / ms;
