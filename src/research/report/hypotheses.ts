import type { Hypothesis } from '../../rules/knowledge/hypotheses.js';
import type { Checkpoint } from '../../rules/mission/checkpoint.js';
import { BY_WORDING } from '../agent/artifacts.js';
import type { ReportContext } from './context.js';
import type { ReportHypothesis } from './data.js';

const SOURCE_AT_END = / \(((?:doi|arxiv|pmid|s2|file):.+)\)$/;

function pieceOf({ stance, text }: Hypothesis['evidence'][number], { references }: ReportContext) {
  const isByWording = text.startsWith(BY_WORDING);
  const words = isByWording ? text.slice(BY_WORDING.length).trim() : text;
  const reference = references.find(SOURCE_AT_END.exec(words)?.[1] ?? '')?.number;
  return { stance, text: reference ? words.replace(SOURCE_AT_END, '') : words, isByWording, reference };
}

export function hypothesesOf(
  now: readonly Hypothesis[],
  earlier: Checkpoint | undefined,
  context: ReportContext,
): ReportHypothesis[] {
  return now.map(({ evidence, ...hypothesis }) => {
    const before = earlier?.hypotheses.find(({ id }) => id === hypothesis.id);
    const hasMoved = before && (before.status !== hypothesis.status || before.confidence !== hypothesis.confidence);
    return {
      ...hypothesis,
      ...(hasMoved && { before: { status: before.status, confidence: before.confidence } }),
      evidence: evidence.map((piece) => pieceOf(piece, context)),
    };
  });
}
