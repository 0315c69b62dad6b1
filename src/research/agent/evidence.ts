/** Finds evidence for and against hypotheses by keyword matching, with no model. */
import type { Hypothesis, HypothesisReport } from '../../rules/knowledge/hypotheses.js';
import { BY_WORDING } from './artifacts.js';
import { type Stance, stanceTo } from './text/claims.js';
import type { Passage } from './text/passages.js';
import { gistOf, stemsOf } from './text/words.js';

/** The most evidence for each hypothesis and stance in one cycle. More would not change the confidence further. */
const MOST_PIECES = 20;

export interface Piece {
  readonly hypothesis: string;
  readonly stance: Stance;
  readonly passage: Passage;
}

/** A record counts once on each side of a hypothesis, and a sentence once however many records repeat it. */
export function evidenceIn(passages: readonly Passage[], hypotheses: readonly Hypothesis[]): Piece[] {
  if (hypotheses.length === 0) return [];
  const stemmed = passages.map((passage) => ({ passage, stems: new Set(stemsOf(passage.text)) }));
  return hypotheses.flatMap(({ id, statement, evidence }) => {
    const stanceOf = stanceTo(statement);
    const subject = stemsOf(statement);
    const textsOn = (side: Stance): string[] => evidence.flatMap(({ stance, text }) => (stance === side ? text : []));
    const counted = { for: textsOn('for'), against: textsOn('against') };
    const pieces = stemmed.flatMap(({ passage, stems }): Piece[] => {
      const stance = subject.filter((stem) => stems.has(stem)).length >= 2 ? stanceOf(passage.text) : undefined;
      if (!stance) return [];
      const repeats = (text: string): boolean =>
        text.endsWith(`(${passage.record.id})`) || gistOf(text).includes(gistOf(passage.text));
      if (counted[stance].some(repeats)) return [];
      counted[stance].push(textOf(passage));
      return [{ hypothesis: id, stance, passage }];
    });
    return ['for', 'against'].flatMap((side) => pieces.filter(({ stance }) => stance === side).slice(0, MOST_PIECES));
  });
}

const textOf = ({ text, record }: Passage): string => `${BY_WORDING} ${text} (${record.id})`;

export function reportsOf(pieces: readonly Piece[]): HypothesisReport[] {
  return [...new Set(pieces.map(({ hypothesis }) => hypothesis))].map((id) => ({
    id,
    evidence: pieces
      .filter(({ hypothesis }) => hypothesis === id)
      .map(({ stance, passage }) => ({ stance, text: textOf(passage) })),
  }));
}
