/** Draws on a canvas what is too numerous for DOM elements: the edges, and the steps when zoomed out. */
import type { Step } from '../../../src/operations/shapes.js';
import { lookOf, type Tone } from '../../ui/status.js';
import type { Camera } from './camera.js';
import { type Layout, NODE, type Parents, type Point } from './geometry.js';
import { shownStatus } from './steps.js';

/** More lines than this from one step are a smear, and slow to draw. */
const MAX_OWN_EDGES = 150;
const MIN_CELL_PX = 1.5;
/** A long sequence, seen whole, would otherwise be a hairline. */
const MIN_GRAPH_PX = 32;
const MIN_MARKED_PX = 4;
/** How full a step's cell is, so that progress shows without colour. */
const FILL: Record<Tone, number> = { idle: 0, busy: 0.5, wait: 0.5, good: 1, bad: 0 };

export interface Scene {
  layout: Layout;
  parents: Parents;
  steps: Step[];
  camera: Camera;
  open?: number;
  /** The steps to draw as cells. */
  cells: number[];
  isDimmed(step: Step): boolean;
  colours: Record<Tone | 'line', string>;
}

type Pen = CanvasRenderingContext2D;

function edge(pen: Pen, { camera: { transform } }: Scene, route: Point[]): void {
  const half = (transform.k * NODE.height) / 2;
  const [first, ...rest] = route.map((point) => transform.apply(point));
  if (!first) return;
  let [x, y] = [first[0], first[1] + half];
  pen.beginPath();
  pen.moveTo(x, y);
  for (const [nth, [nextX, nextY]] of rest.entries()) {
    const [top, middle] = [nextY - half, (y + nextY - half) / 2];
    pen.bezierCurveTo(x, middle, nextX, middle, nextX, top);
    [x, y] = [nextX, nth === rest.length - 1 ? top : nextY + half];
    pen.lineTo(x, y);
  }
  pen.stroke();
  arrowhead(pen, x, y, 5 * transform.k);
}

function arrowhead(pen: Pen, x: number, y: number, size: number): void {
  pen.beginPath();
  pen.moveTo(x, y);
  pen.lineTo(x - 0.8 * size, y - 1.3 * size);
  pen.lineTo(x + 0.8 * size, y - 1.3 * size);
  pen.fill();
}

function setInk(pen: Pen, colour: string, alpha: number, lineWidth = 1): void {
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, globalAlpha: alpha, lineWidth });
}

function paintStages(pen: Pen, { layout, camera: { transform, height }, colours }: Scene): void {
  const { k } = transform;
  if (k * NODE.height < MIN_CELL_PX) return;
  for (const [nth, stage] of layout.stages.entries()) {
    const [x, y] = transform.apply([stage.x, stage.y]);
    if (y > height + 100 || y + k * stage.height < 0) continue;
    setInk(pen, colours.line, 1);
    pen.strokeRect(x, y, k * stage.width, k * stage.height);
    setInk(pen, colours.idle, 0.7);
    if (nth > 0) arrowhead(pen, x + (k * stage.width) / 2, y - 12 * k, Math.min(14, 34 * k));
  }
}

function ownRoutes({ layout: { routes, centres }, parents, open }: Scene): Point[][] {
  if (open === undefined) return [];
  if (routes.length > 0)
    return routes.filter(({ from, to }) => from === open || to === open).map(({ points }) => points);
  const ends = [
    ...(parents[open] ?? []).map((parent) => [parent, open]),
    ...parents.flatMap((own, child) => (own.includes(open) ? [[open, child]] : [])),
  ];
  const stride = Math.ceil(ends.length / MAX_OWN_EDGES);
  return ends.filter((_, nth) => nth % stride === 0).map((pair) => pair.map((at) => centres[at] as Point));
}

function paintCells(pen: Pen, { layout, steps, cells, camera: { transform }, colours, isDimmed, open }: Scene): void {
  const width = Math.max(MIN_CELL_PX, transform.k * NODE.width, (MIN_GRAPH_PX * NODE.width) / layout.width);
  const height = Math.max(MIN_CELL_PX, transform.k * NODE.height);
  let ink = '';
  let lastPixel = '';
  for (const at of cells) {
    const step = steps[at] as Step;
    const [centreX, centreY] = transform.apply(layout.centres[at] as Point);
    const [x, y] = [centreX - width / 2, centreY - height / 2];
    const { tone } = lookOf(shownStatus(step));
    const alpha = isDimmed(step) ? 0.15 : 1;
    const nextInk = tone + alpha;
    // In a very long chain, dozens of steps fall on one pixel.
    const pixel = `${Math.round(x)} ${Math.round(y)} ${nextInk}`;
    if (pixel === lastPixel) continue;
    lastPixel = pixel;
    if (nextInk !== ink) pen.fillStyle = pen.strokeStyle = colours[tone];
    ink = nextInk;

    const isMarked = height >= MIN_MARKED_PX;
    const fill = isMarked || tone !== 'bad' ? FILL[tone] : 1;
    pen.globalAlpha = alpha * 0.22;
    if (fill < 1) pen.fillRect(x, y, width, height);
    pen.globalAlpha = alpha;
    if (fill > 0) pen.fillRect(tone === 'wait' ? x + width / 4 : x, y, width * fill, height);
    if (isMarked && tone === 'bad') {
      pen.stroke(new Path2D(`M${x} ${y}l${width} ${height}m0 ${-height}l${-width} ${height}`));
    }
    if (at === open) pen.strokeRect(x - 2, y - 2, width + 4, height + 4);
  }
}

export function paint(canvas: HTMLCanvasElement, scene: Scene): void {
  const { camera, colours, layout } = scene;
  const pen = canvas.getContext('2d');
  if (!pen) return;
  canvas.width = camera.width * devicePixelRatio;
  canvas.height = camera.height * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);

  paintStages(pen, scene);
  setInk(pen, colours.idle, 0.6, 1.25);
  for (const { points } of layout.routes) edge(pen, scene, points);
  const own = ownRoutes(scene);
  const isCrowded = own.length > 20;
  setInk(pen, colours.busy, isCrowded ? 0.35 : 1, isCrowded ? 1 : 1.75);
  for (const route of own) edge(pen, scene, route);
  paintCells(pen, scene);
}
