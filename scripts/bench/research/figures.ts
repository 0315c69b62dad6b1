/** Scores searches and reports against SciFact's labels. */
import { median, sum } from '../numbers.js';
import type { Abstract, Claim } from './scifact.js';

export const RANKS_SCORED = 10;
const FIRST_FINDINGS = 3;
/** For intervals of 95%. */
const Z = 1.96;
const VERDICT_OF_LABEL = { SUPPORT: 'supported', CONTRADICT: 'contradicted' } as const;

export interface Answer {
  readonly verdict: 'supported' | 'contradicted' | 'mixed' | 'none';
  /** Best first. */
  readonly findings: readonly { readonly docIds: readonly number[]; readonly text: string }[];
}

export interface Run {
  readonly searches: readonly { readonly claim: Claim; readonly docIds: readonly number[] }[];
  readonly answers: readonly (Answer & { readonly claim: Claim })[];
  readonly firstSearchMs: number;
}

export interface Estimate {
  readonly value: number;
  readonly low: number;
  readonly high: number;
  readonly of: number;
}

function ndcgOf(ranked: readonly number[], relevant: ReadonlySet<number>): number {
  const gain = (hits: boolean[]) => sum(hits.slice(0, RANKS_SCORED).map((hit, at) => +hit / Math.log2(at + 2)));
  return gain(ranked.map((id) => relevant.has(id))) / gain([...relevant].map(() => true));
}

function meanOf(values: readonly number[]): Estimate {
  const of = values.length;
  const value = sum(values) / of;
  const margin = Z * Math.sqrt(sum(values.map((one) => (one - value) ** 2)) / Math.max(1, of - 1) / of);
  return { value, low: Math.max(0, value - margin), high: Math.min(1, value + margin), of };
}

/** With Wilson's interval, which holds for few items and for a share of 0. Undefined if there are no items. */
function shareOf<Item>(items: readonly Item[], counts: (item: Item) => boolean): Estimate | undefined {
  const of = items.length;
  if (of === 0) return undefined;
  const count = items.filter(counts).length;
  const middle = (count + Z ** 2 / 2) / (of + Z ** 2);
  const margin = (Z / (of + Z ** 2)) * Math.sqrt((count * (of - count)) / of + Z ** 2 / 4);
  return { value: count / of, low: Math.max(0, middle - margin), high: Math.min(1, middle + margin), of };
}

/** SciFact and the product may end a sentence at different places, so either text may hold the other. */
function overlaps(a: string, b: string): boolean {
  const [one = '', other = ''] = [a, b].map((text) => text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, ''));
  return one !== '' && other !== '' && (one.includes(other) || other.includes(one));
}

export function figuresOf({ searches, answers, firstSearchMs }: Run, corpus: readonly Abstract[]) {
  type Answered = (typeof answers)[number];
  const sentences = new Map(corpus.map(({ doc_id, abstract }) => [doc_id, abstract]));
  const truthOf = ({ claim }: Answered) => Object.values(claim.evidence).flat()[0]?.label;
  const isRight = (one: Answered) => one.verdict === VERDICT_OF_LABEL[truthOf(one) ?? 'SUPPORT'];
  const hasVerdict = ({ verdict }: Answered) => verdict === 'supported' || verdict === 'contradicted';
  const rationalesIn = ({ evidence }: Claim, docId: number): string[] =>
    (evidence[docId] ?? []).flatMap((one) => one.sentences.flatMap((at) => sentences.get(docId)?.[at] ?? []));
  const opensWith =
    (isEvidence: (text: string, rationale: string) => boolean) =>
    ({ claim, findings }: Answered) =>
      findings
        .slice(0, FIRST_FINDINGS)
        .some(({ docIds, text }) => docIds.some((id) => rationalesIn(claim, id).some((one) => isEvidence(text, one))));

  const settled = answers.filter(truthOf);
  const open = answers.filter((one) => !truthOf(one));
  const counts = open.map(({ findings }) => findings.length);
  return {
    ndcg: meanOf(searches.map(({ claim, docIds }) => ndcgOf(docIds, new Set(claim.cited_doc_ids)))),
    byDocument: shareOf(
      settled,
      opensWith(() => true),
    ),
    bySentence: shareOf(settled, opensWith(overlaps)),
    right: shareOf(settled, isRight),
    reversed: shareOf(settled, (one) => hasVerdict(one) && !isRight(one)),
    openWithVerdict: shareOf(open, hasVerdict),
    openFindings: open.length === 0 ? undefined : { median: median(counts), most: Math.max(...counts) },
    firstSearchMs,
  };
}

export type Figures = ReturnType<typeof figuresOf>;
