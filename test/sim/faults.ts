import type { Range } from './random.js';

/** Read each time they apply, so a test may change them while the world runs. */
export interface Faults {
  /** How long a frame takes over one link. */
  delayMs: Range;
  /** The chance that a link loses a frame. */
  loss: number;
  /** The chance that it delivers a frame twice. */
  duplication: number;
  /** The chance that it holds a frame back by `reorderMs`, so that later ones overtake it. */
  reordering: number;
  reorderMs: Range;
  /** How long a batch takes to reach the disk. */
  writeMs: Range;
  /** Each machine's wall clock starts up to this far from true, either way. */
  skewMs: number;
}

export const NO_FAULTS: Readonly<Faults> = {
  delayMs: [1, 3],
  loss: 0,
  duplication: 0,
  reordering: 0,
  reorderMs: [5, 200],
  writeMs: [1, 2],
  skewMs: 0,
};
