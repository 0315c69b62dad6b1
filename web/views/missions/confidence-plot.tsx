import type { VNode } from 'preact';
import { confidencePercent } from '../../../src/views/confidence-text.js';
import { useWidth } from './use-width.js';
import './confidence-plot.css';

export interface Point {
  cycle: number;
  confidence: number;
}

export interface Series {
  id: string;
  /** Which of the `LOOKS` it is drawn in. */
  look: number;
  points: readonly Point[];
}

/** Each has dashes and a marker of its own, so that it can be told apart without colour. */
export const LOOKS = [
  { dashes: 'none', marker: 'M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0' },
  { dashes: '8 4', marker: 'M-4-4h8v8h-8z' },
  { dashes: '2 3', marker: 'M0-5L5 4H-5z' },
  { dashes: '10 3 2 3', marker: 'M0-5L5 0L0 5L-5 0z' },
  { dashes: '4 4', marker: 'M-4-4L4 4M4-4L-4 4' },
  { dashes: '16 4', marker: 'M0 5L5-4H-5z' },
] as const;

const HEIGHT = 220;
const MARGIN = { top: 10, right: 22, bottom: 40, left: 50 };
const PX_PER_MARKER = 40;
const PX_PER_TICK = 70;
const GRID = [0, 0.25, 0.5, 0.75, 1];

type Spot = readonly [x: number, y: number];

function Line({ look, spots, marked }: { look: number; spots: readonly Spot[]; marked: readonly Spot[] }): VNode {
  const { dashes, marker } = LOOKS[look] ?? LOOKS[0];
  return (
    <g class={`series series-${look}`}>
      <polyline points={spots.join(' ')} stroke-dasharray={dashes} />
      {marked.map((spot) => (
        <path key={spot[0]} d={marker} transform={`translate(${spot})`} />
      ))}
    </g>
  );
}

export function Swatch({ look }: { look: number }): VNode {
  const at = (x: number): Spot => [x, 7];
  return (
    <svg class="swatch" width="44" height="14" aria-hidden="true">
      <Line look={look} spots={[at(0), at(44)]} marked={[at(22)]} />
    </svg>
  );
}

/** Whole numbers that are 1, 2 or 5 times a power of ten apart. */
function ticksBetween(first: number, last: number, most: number): number[] {
  const least = Math.max(1, (last - first) / most);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const start = Math.ceil(first / step) * step;
  return Array.from({ length: Math.floor((last - start) / step) + 1 }, (_, at) => start + at * step);
}

function summaryOf({ id, points }: Series): string {
  const ends = points.filter((_, at) => at === 0 || at === points.length - 1);
  return `${id}: ${ends.map(({ cycle, confidence }) => `${confidencePercent(confidence)} after cycle ${cycle}`).join(', ')}.`;
}

/** Confidence over the checkpoints of cycles `first` to `last`. */
export function ConfidencePlot({ series, first, last }: { series: Series[]; first: number; last: number }): VNode {
  const [frame, width] = useWidth();
  const span = Math.max(PX_PER_TICK, width - MARGIN.left - MARGIN.right);
  const xOf = (cycle: number): number => MARGIN.left + span * (last > first ? (cycle - first) / (last - first) : 0.5);
  const yOf = (share: number): number => MARGIN.top + (HEIGHT - MARGIN.top - MARGIN.bottom) * (1 - share);
  const cyclesPerMarker = Math.max(1, Math.ceil(((last - first) * PX_PER_MARKER) / span));
  return (
    <div ref={frame} class="confidence-plot">
      <svg height={HEIGHT} role="img" aria-label={`Confidence by cycle. ${series.map(summaryOf).join(' ')}`}>
        {GRID.map((share) => (
          <g key={share} transform={`translate(${MARGIN.left} ${yOf(share)})`}>
            <line x2={span} />
            <text x="-10" dy="0.35em" text-anchor="end">
              {confidencePercent(share)}
            </text>
          </g>
        ))}
        {ticksBetween(first, last, span / PX_PER_TICK).map((cycle) => (
          <text key={cycle} x={xOf(cycle)} y={yOf(0) + 19} text-anchor="middle">
            {cycle}
          </text>
        ))}
        <text x={MARGIN.left + span / 2} y={HEIGHT - 4} text-anchor="middle">
          After cycle
        </text>
        {series.map(({ id, look, points }) => {
          const spots = points.map(({ cycle, confidence }): Spot => [xOf(cycle), yOf(confidence)]);
          const marked = spots.filter((_, at) => (spots.length - 1 - at) % cyclesPerMarker === 0);
          return <Line key={id} look={look} spots={spots} marked={marked} />;
        })}
      </svg>
    </div>
  );
}
