/** Places a plan from top to bottom. */
import { coordCenter, coordSimplex, decrossDfs, graph, layeringLongestPath, type MutGraph, sugiyama } from 'd3-dag';
import { GAP, type Layout, NODE, type Parents, type Point, type Stage } from './geometry.js';

/** Routing costs a hidden node wherever an edge crosses a layer, and far more than linear time in them. */
const MAX_ROUTED_NODES = 60;
const MAX_ROUTED_CROSSINGS = 300;
const PITCH = { x: NODE.width + GAP.x, y: NODE.height + GAP.x };
const STAGE_GAP = 70;
const ASPECT = 2.2;
const MIN_COLUMNS = 6;

function depthsOf(parents: Parents): number[] {
  const depths = parents.map(() => 0);
  const unplaced = parents.map(({ length }) => length);
  const children = parents.map((): number[] => []);
  for (const [child, own] of parents.entries()) for (const parent of own) children[parent]?.push(child);
  const ready = [...parents.keys()].filter((at) => unplaced[at] === 0);
  for (const parent of ready) {
    for (const child of children[parent] ?? []) {
      depths[child] = Math.max(depths[child] ?? 0, (depths[parent] ?? 0) + 1);
      unplaced[child] = (unplaced[child] ?? 0) - 1;
      if (unplaced[child] === 0) ready.push(child);
    }
  }
  return depths;
}

function graphOf(parents: Parents) {
  const dag: MutGraph<number, undefined> = graph();
  const nodes = parents.map((_, at) => dag.node(at));
  for (const [at, child] of nodes.entries())
    for (const parent of parents[at] ?? []) nodes[parent]?.child(child, undefined);
  return { dag, nodes };
}

function routed(parents: Parents): Layout {
  const { dag, nodes } = graphOf(parents);
  const size = sugiyama().nodeSize([NODE.width, NODE.height]).gap([GAP.x, GAP.y]).coord(coordSimplex())(dag);
  return {
    ...size,
    centres: nodes.map(({ x, y }) => [x, y]),
    routes: [...dag.links()].map(({ source, target, points }) => ({ from: source.data, to: target.data, points })),
    stages: [],
  };
}

/** The steps at each depth, with relatives side by side. Edges that skip a layer are left out, to keep it linear. */
function orderedLayers(parents: Parents, depths: number[]): number[][] {
  const near = parents.map((own, at) => own.filter((parent) => (depths[parent] ?? 0) + 1 === depths[at]).slice(0, 2));
  const { dag, nodes } = graphOf(near);
  sugiyama().layering(layeringLongestPath()).decross(decrossDfs()).coord(coordCenter())(dag);
  const layers: number[][] = [];
  for (const { data: at } of nodes.toSorted((a, b) => a.x - b.x)) {
    const depth = depths[at] ?? 0;
    layers[depth] ??= [];
    layers[depth].push(at);
  }
  return layers;
}

/** A layer of two thousand steps would be a line a hundred screens long, so it is folded into a block. */
function folded(layers: number[][], count: number): Layout {
  const heightWith = (columns: number): number =>
    layers.reduce((sum, { length }) => sum + Math.ceil(length / columns) * PITCH.y + GAP.x + STAGE_GAP, -STAGE_GAP);
  const widest = layers.reduce((most, { length }) => Math.max(most, length), 1);
  let columns = Math.min(widest, MIN_COLUMNS);
  while (columns < widest && columns * PITCH.x < ASPECT * heightWith(columns)) columns += Math.ceil(columns / 16);
  const width = Math.min(widest, columns) * PITCH.x + GAP.x;

  const centres = new Array<Point>(count);
  let y = 0;
  const stages = layers.map((layer): Stage => {
    const rows = Math.ceil(layer.length / columns);
    const across = Math.ceil(layer.length / rows);
    const size = { width: across * PITCH.x + GAP.x, height: rows * PITCH.y + GAP.x };
    const stage = { x: (width - size.width) / 2, y, ...size };
    for (const [nth, at] of layer.entries()) {
      const [column, row] = [Math.floor(nth / rows), nth % rows];
      centres[at] = [stage.x + GAP.x / 2 + (column + 0.5) * PITCH.x, y + GAP.x / 2 + (row + 0.5) * PITCH.y];
    }
    y += size.height + STAGE_GAP;
    return stage;
  });
  return { width, height: y - STAGE_GAP, centres, routes: [], stages };
}

export function layOut(parents: Parents): Layout {
  const depths = depthsOf(parents);
  const crossings = parents.reduce(
    (sum, own, at) => own.reduce((more, parent) => more + (depths[at] ?? 0) - (depths[parent] ?? 0), sum),
    0,
  );
  const isSmall = parents.length <= MAX_ROUTED_NODES && crossings <= MAX_ROUTED_CROSSINGS;
  if (!isSmall) return folded(orderedLayers(parents, depths), parents.length);
  // The items of a fan-out have no edges to route, and read better as a block than as one long row.
  const isBlock = crossings === 0 && parents.length > MIN_COLUMNS;
  return isBlock ? { ...folded([[...parents.keys()]], parents.length), stages: [] } : routed(parents);
}
