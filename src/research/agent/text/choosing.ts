/** The passages that are worth reporting. */
import { interleaved } from '../../interleaved.js';
import { byRecord, isAbstract, type Passage } from './passages.js';
import { type RankingOptions, rankedFor, type Scored } from './ranking.js';
import { singleSpaced } from './sentences.js';
import { synonymsOf } from './synonyms.js';
import { stemsOf, subjectOf } from './words.js';

/** Thresholds of `match`: for any finding at all, for one that may be an answer, and for those after the first few. */
export const MATCH = { partial: 0.33, answers: 0.42, close: 0.5 };
/** The later findings must also come this near to the best match, so that a good answer is not buried under poor ones. */
const OF_BEST_MATCH = 0.75;
/** A passage this near in meaning may name the question's subject in other words. */
const PARAPHRASE_NEARNESS = 0.75;
const FIRST_FEW = 3;
const LIMITS = { abstract: { findings: 2, joinedChars: 400 }, document: { findings: 4, joinedChars: 600 } };
/** How far behind the best score a record's further findings may lie, and a passage behind the one that it joins. */
const BEHIND = { further: 3, joined: 6 };
/** Bounds a step's embedding, however many queries and hypotheses the mission has. */
const MOST_QUESTIONS_BY_MEANING = 6;

export interface ChoosingOptions extends RankingOptions {
  /** The mission has findings already, so a passage that matches only in part would add nothing. */
  readonly hasFindings?: boolean;
  /** Statements to quote for as well. A passage on one of them is not thereby an answer. */
  readonly hypotheses?: readonly string[];
}

export interface Choice {
  /** Best first. */
  readonly passages: Passage[];
  /** False if they all match only in part. */
  readonly hasAnswer: boolean;
  /** Those that match a question well enough to be taken for its answer. */
  readonly answers: Passage[];
}

/** Neighbouring passages of one paragraph, which are quoted as one. */
type Run = readonly Passage[];

const joined = (run: Run): Passage => ({
  ...(run[0] as Passage),
  quote: run.map(({ quote }) => quote).join(' '),
  text: run.map(({ text }) => text).join(' '),
});

function isQuotable(run: Run, mostChars: number): boolean {
  const { quote, paragraph } = joined(run);
  return quote.length <= mostChars && singleSpaced(paragraph).includes(quote);
}

/**
 * In a document, the sentence that has the question's words often only leads up to the answer or follows from it. So a
 * quotation grows to take in the other relevant sentences of its paragraph, the best first, with whatever lies between.
 */
function runAround(best: Scored, ranked: readonly Scored[], unquoted: Run, mostChars: number): Run {
  let run: Run = [best.passage];
  if (best.passage.record.text === undefined) return run;
  for (const { passage, score } of ranked) {
    if (score < best.score - BEHIND.joined) break;
    if (passage.paragraph !== best.passage.paragraph || !unquoted.includes(passage)) continue;
    const places = [...run, passage].map((one) => unquoted.indexOf(one));
    const longer = unquoted.slice(Math.min(...places), Math.max(...places) + 1);
    if (isQuotable(longer, mostChars)) run = longer;
  }
  return run;
}

function runsAmong(ranked: readonly Scored[], records: ReadonlyMap<string, Run>, leastMatch: number): Run[] {
  const bestScore = ranked[0]?.score ?? 0;
  const bestMatch = Math.max(...ranked.slice(0, FIRST_FEW).map(({ match }) => match));
  const leastLater = Math.max(MATCH.close, OF_BEST_MATCH * bestMatch);
  const quoted = new Set<Passage>();
  const runs: Run[] = [];
  for (const one of ranked) {
    const { passage, score, match } = one;
    const isEarly = runs.length < FIRST_FEW;
    if (quoted.has(passage) || match < (isEarly ? leastMatch : leastLater)) continue;
    const ofRecord = records.get(passage.record.id) ?? [];
    const { findings, joinedChars } = LIMITS[isAbstract(ofRecord) ? 'abstract' : 'document'];
    const taken = runs.filter(([first]) => first?.record.id === passage.record.id).length;
    if (taken >= (isEarly || score >= bestScore - BEHIND.further ? findings : 1)) continue;
    const unquoted = ofRecord.filter((other) => !quoted.has(other));
    const run = runAround(one, ranked, unquoted, joinedChars);
    for (const part of run) quoted.add(part);
    runs.push(run);
  }
  // A run holds the answer if any of its passages does, so their odds add up.
  const odds = new Map(ranked.map(({ passage, score }) => [passage, Math.exp(score - bestScore)]));
  const oddsOf = (run: Run): number => run.reduce((total, passage) => total + (odds.get(passage) ?? 0), 0);
  return runs.sort((a, b) => oddsOf(b) - oddsOf(a));
}

/** The best for each question, then the second best for each, and so on. No passage is quoted twice. */
function inTurns(lists: readonly Run[][]): Run[] {
  const quoted = new Set<Passage>();
  return interleaved(lists).filter((run) => {
    if (run.some((passage) => quoted.has(passage))) return false;
    for (const passage of run) quoted.add(passage);
    return true;
  });
}

/** What a record says of coffee does not answer a question about tea, however many other words they share. */
function isOnSubject(question: string, { passage, nearness = 0 }: Scored, ofRecord: Run): boolean {
  const subject = subjectOf(question);
  if (subject === undefined || nearness >= PARAPHRASE_NEARNESS) return true;
  const names = [subject, ...synonymsOf(subject)];
  const texts = [passage.record.title, passage.heading, ...ofRecord.map(({ text }) => text)];
  return texts.some((text) => stemsOf(text).some((stem) => names.includes(stem)));
}

/** `passages` are in the order of their records' search rank, and the main question comes first. */
export async function bestOf(
  passages: readonly Passage[],
  questions: readonly string[],
  { embedder, signal, hasFindings = false, hypotheses = [] }: ChoosingOptions = {},
): Promise<Choice> {
  const records = new Map(byRecord(passages).map((ofRecord) => [(ofRecord[0] as Passage).record.id, ofRecord]));
  const answering: Run[][] = [];
  const partial: Run[][] = [];
  const answers = new Set<Passage>();
  for (const [at, question] of [...new Set([...questions, ...hypotheses])].entries()) {
    const options = { embedder: at < MOST_QUESTIONS_BY_MEANING ? embedder : undefined, signal };
    const ranked = await rankedFor(question, passages, options);
    const runs = runsAmong(ranked, records, hasFindings ? MATCH.answers : MATCH.partial);
    const chosen = new Set(runs.flat());
    const close = ranked.flatMap(({ passage, match }) =>
      match >= MATCH.answers && chosen.has(passage) ? passage : [],
    );
    (close.length > 0 ? answering : partial).push(runs);
    if (close.length === 0 || !questions.includes(question)) continue;
    // The best run may owe its place to more than its match.
    const offered = new Set([...(runs[0] ?? []), ...close]);
    for (const one of ranked.filter(({ passage }) => offered.has(passage))) {
      if (isOnSubject(question, one, records.get(one.passage.record.id) ?? [])) answers.add(one.passage);
    }
  }
  const hasAnswer = answering.length > 0;
  const runs = hasAnswer ? inTurns(answering) : inTurns(partial).slice(0, FIRST_FEW);
  const quoted = runs.map(joined);
  return { passages: quoted, hasAnswer, answers: quoted.filter((_, at) => runs[at]?.some((one) => answers.has(one))) };
}
