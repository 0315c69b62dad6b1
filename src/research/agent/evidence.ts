/** Finds the passages that a judge takes to support or contradict the hypotheses. */

import type { Evidence } from '../../rules/knowledge/evidence.js';
import type { HypothesisReport } from '../../rules/knowledge/hypotheses.js';
import type { Embedder } from '../../search/embedder.js';
import type { Pair } from '../meaning/judge.js';
import type { Judging } from './artifacts.js';
import { hypothesesOf, type Job } from './job.js';
import { JudgeSession, judgingWriter, NO_JUDGE, WRITER } from './judging.js';
import type { Passage } from './text/passages.js';
import { rankedFor } from './text/ranking.js';
import { shortened } from './wording.js';

/** The judge reads this many passages for a hypothesis, and as many more for as long as those gave evidence. */
const ROUND_PASSAGES = 4;
const MOST_ROUNDS = 6;
const RECORD_PASSAGES = 3;
const CONTEXT_CHARS = 4_000;
/** A shorter title is a label, and a longer one is a paragraph that was taken for a title. */
const TITLE_WORDS = { fewest: 6, most: 40 };

export interface Piece extends Required<Pick<Evidence, 'stance' | 'strength' | 'judge'>> {
  readonly hypothesis: string;
  readonly passage: Passage;
}

export interface Weighed {
  readonly pieces: Piece[];
  /** Both are left out if the mission has no hypotheses. */
  readonly judging?: Judging;
  readonly memo?: string;
}

async function candidatesFor(
  statement: string,
  passages: readonly Passage[],
  embedder: Embedder | undefined,
  signal: AbortSignal,
) {
  const taken = new Map<string, number>();
  const best = (await rankedFor(statement, passages, { embedder, signal })).map(({ passage }) => passage);
  return best.filter(({ record: { id } }) => {
    taken.set(id, (taken.get(id) ?? 0) + 1);
    return (taken.get(id) ?? 0) <= RECORD_PASSAGES;
  });
}

function pairOf({ record, heading, paragraph, text }: Passage, claim: string): Pair {
  return { passage: text, claim, context: shortened([record.title, heading, paragraph].join('\n'), CONTEXT_CHARS) };
}

/** A paper's title often states its result more plainly than any sentence does. A file's name is no such title. */
function titleOf({ record }: Passage): Passage[] {
  const { title, text = title } = record;
  const words = title.split(/\s+/).length;
  const isStatement = words >= TITLE_WORDS.fewest && words <= TITLE_WORDS.most && !title.includes('?');
  return isStatement && text.includes(title)
    ? [{ record, heading: '', paragraph: title, quote: title, text: title }]
    : [];
}

/** A record's stance is that of its best passage that has one. */
async function piecesFor(hypothesis: string, claim: string, candidates: readonly Passage[], session: JudgeSession) {
  const pieces = new Map<string, Piece>();
  let left = candidates;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const asked = [...left.slice(0, ROUND_PASSAGES), ...(round === 0 ? left.slice(0, 1).flatMap(titleOf) : [])];
    const found = pieces.size;
    const judgements = await session.ask(asked.map((passage) => pairOf(passage, claim)));
    for (const [at, passage] of asked.entries()) {
      const { stance = 'neither', strength = 0 } = judgements[at] ?? {};
      if (stance === 'neither' || pieces.has(passage.record.id)) continue;
      pieces.set(passage.record.id, { hypothesis, stance, strength, judge: session.judge.name, passage });
    }
    if (pieces.size === found) break;
    left = left.slice(ROUND_PASSAGES).filter(({ record }) => !pieces.has(record.id));
  }
  return [...pieces.values()];
}

/** `reported` is this cycle's evidence so far. A writer read whole records, so its word on a record stands. */
export async function evidenceIn(
  job: Job,
  passages: readonly Passage[],
  reported: readonly HypothesisReport[] = [],
): Promise<Weighed> {
  const { meaning, context } = job;
  const hypotheses = hypothesesOf(job);
  if (hypotheses.length === 0) return { pieces: [] };
  const judge = await meaning.judge();
  if (!judge && judgingWriter(job)) return { pieces: [], judging: { judge: WRITER } };
  if (!judge) return { pieces: [], judging: {}, memo: `No hypothesis was weighed. ${NO_JUDGE}` };

  const session = new JudgeSession(judge, context.signal);
  const embedder = await meaning.embedder();
  const pieces: Piece[] = [];
  for (const { id, statement, evidence } of hypotheses) {
    const covered = reported
      .flatMap((report) => (report.id === id && report.evidence) || [])
      .flatMap(({ source, judge }) => (judge === WRITER ? source : []));
    const open = passages.filter(({ record }) => !covered.includes(record.id));
    const found = await piecesFor(
      id,
      statement,
      await candidatesFor(statement, open, embedder, context.signal),
      session,
    );
    const isKnown = ({ passage: { record, quote } }: Piece): boolean =>
      evidence.some((known) => !known.withdrawn && known.source === record.id && known.quote === quote);
    pieces.push(...found.filter((piece) => !isKnown(piece)));
  }
  return { pieces, judging: session.judging, memo: session.memo };
}

export function reportsOf(pieces: readonly Piece[]): HypothesisReport[] {
  return [...new Set(pieces.map(({ hypothesis }) => hypothesis))].map((id) => ({
    id,
    evidence: pieces.flatMap(({ hypothesis, passage: { text, quote, record }, ...judged }) =>
      hypothesis === id ? { ...judged, text, source: record.id, quote } : [],
    ),
  }));
}
