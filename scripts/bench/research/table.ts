/** The figures as text, each beside the baseline's and its target. */
import { format, table } from '../report.js';
import type { Estimate, Figures } from './figures.js';

export type Mode = 'words' | 'models';
type Bound = { readonly least: number } | { readonly most: number };

export const TITLES: Record<Mode, string> = { words: 'With no models', models: 'With the local models' };

const percent = (share: number): string => `${Math.round(100 * share)}%`;
const decimal = (value: number): string => value.toFixed(3);
const milliseconds = (value: number): string => `${format(value)} ms`;

interface Cell {
  readonly text: string;
  readonly value?: number;
}

interface Row {
  readonly name: string;
  readonly cellOf: (figures: Figures) => Cell;
  readonly targets?: Record<Mode, Bound>;
  readonly show?: (value: number) => string;
}

function shareCell(estimate: Estimate | undefined): Cell {
  if (!estimate) return { text: 'no claims' };
  const { value, low, high, of } = estimate;
  return { value, text: `${percent(value)} (${Math.round(value * of)}/${of}; ${percent(low)} to ${percent(high)})` };
}

const EVIDENCE_TARGETS = { words: { least: 0.75 }, models: { least: 0.8 } };
const NO_VERDICT = { most: 0 };

const ROWS: readonly Row[] = [
  {
    name: 'nDCG@10',
    cellOf: ({ ndcg: { value, low, high } }) => ({
      value,
      text: `${decimal(value)} (${decimal(low)} to ${decimal(high)})`,
    }),
    targets: { words: { least: 0.67 }, models: { least: 0.72 } },
    show: String,
  },
  { name: 'Evidence in first 3, by document', cellOf: (one) => shareCell(one.byDocument), targets: EVIDENCE_TARGETS },
  { name: 'Evidence in first 3, by sentence', cellOf: (one) => shareCell(one.bySentence), targets: EVIDENCE_TARGETS },
  {
    name: 'Settled claims judged rightly',
    cellOf: (one) => shareCell(one.right),
    targets: { words: NO_VERDICT, models: { least: 0.5 } },
  },
  {
    name: 'Settled claims reversed',
    cellOf: (one) => shareCell(one.reversed),
    targets: { words: NO_VERDICT, models: { most: 0.1 } },
  },
  {
    name: 'Open claims given a verdict',
    cellOf: (one) => shareCell(one.openWithVerdict),
    targets: { words: NO_VERDICT, models: { most: 0.3 } },
  },
  {
    name: 'Findings for an open claim',
    cellOf: ({ openFindings: counts }) => ({
      text: counts ? `median ${counts.median}, most ${counts.most}` : 'no claims',
    }),
  },
  {
    name: 'First search in a new process',
    cellOf: ({ firstSearchMs: value }) => ({ value, text: milliseconds(value) }),
    targets: { words: { most: 100 }, models: { most: 500 } },
    show: milliseconds,
  },
];

function targetText({ targets, show = percent }: Row, mode: Mode, { value }: Cell): string {
  const bound = targets?.[mode];
  if (!bound) return '';
  const asked = 'least' in bound ? `at least ${show(bound.least)}` : `at most ${show(bound.most)}`;
  const wanted = bound === NO_VERDICT ? 'no verdict' : asked;
  if (value === undefined) return wanted;
  return `${wanted}: ${('least' in bound ? value >= bound.least : value <= bound.most) ? 'met' : 'MISSED'}`;
}

export function figuresTable(mode: Mode, ours: Figures, baseline: Figures): string {
  const rows = ROWS.map((row) => {
    const cell = row.cellOf(ours);
    return [`  ${row.name}`, row.cellOf(baseline).text, cell.text, targetText(row, mode, cell)];
  });
  return table([[TITLES[mode], 'Plain BM25', 'society-node', 'Target'], ...rows], []);
}
