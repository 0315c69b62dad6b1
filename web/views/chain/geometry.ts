/** Types and sizes shared by the layout worker and the page. A step is identified by its index in the plan. */
export const NODE = { width: 176, height: 64 };
export const GAP = { x: 20, y: 30 };

export type Point = [x: number, y: number];
/** For each step, the steps that it comes after. */
export type Parents = number[][];

export interface Stage {
  x: number;
  y: number;
  width: number;
  height: number;
}

export interface Layout {
  width: number;
  height: number;
  centres: Point[];
  /** In a small graph, each edge's way round the steps between its ends. */
  routes: { from: number; to: number; points: Point[] }[];
  /** In a large one, the block of steps at each depth. */
  stages: Stage[];
}
