/** Each hypothesis with its verdict, its evidence in order of weight, and who judged. */

import { agentLabel } from '../../identity/names.js';
import type { Chain } from '../../operations/shapes.js';
import { balanceOf, countedEvidence, type Evidence } from '../../rules/knowledge/evidence.js';
import type { Hypothesis } from '../../rules/knowledge/hypotheses.js';
import type { Checkpoint } from '../../rules/mission/checkpoint.js';
import { BY_WORDING, JUDGING, type Judging } from '../agent/artifacts.js';
import { checkOf, citationOf } from './citations.js';
import type { ReportContext } from './context.js';
import type { ReportEvidence, ReportHypothesis, ReportJudging } from './data.js';
import { doerOf } from './work.js';

/** How a writer names the source of its evidence, and how an earlier release did. */
const SOURCE_AT_END = / \(((?:doi|arxiv|pmid|s2|file):.+)\)$/;

function pieceOf(piece: Evidence, isCounted: boolean, context: ReportContext): ReportEvidence {
  const { stance, text, quote, strength, judge, withdrawn, chain_id, step_id } = piece;
  const isByWording = text.startsWith(BY_WORDING);
  const words = isByWording ? text.slice(BY_WORDING.length).trim() : text;
  const step = context.chains.get(chain_id ?? '')?.steps.find((one) => one.step_id === step_id);
  const named = SOURCE_AT_END.exec(words)?.[1];
  const id = piece.source ?? named;
  const checks = (step?.result?.citations ?? []).filter(({ recheck }) => !recheck);
  const placed = checks.filter(({ places }) => places?.some((one) => one.quote === quote));
  const checked = id && (checkOf(id, placed) ?? checkOf(id, checks) ?? { id, status: 'unchecked' as const });
  const citation = id && checked ? citationOf(checked, { id, quote }, chain_id, context) : undefined;
  const doer = step && doerOf(step, context);
  return {
    stance,
    text: id && words.endsWith(` (${id})`) ? words.slice(0, -` (${id})`.length) : words,
    isByWording,
    isCounted,
    withdrawn,
    strength,
    by: judge ?? (doer && !isByWording ? agentLabel(doer) : undefined),
    reference: citation?.reference,
    citation,
  };
}

function verdictOf(confidence: number, counted: readonly Evidence[]): ReportHypothesis['verdict'] {
  if (counted.length === 0) return 'none';
  const balance = balanceOf(counted);
  if (balance > 0 && confidence > 0.5) return 'supported';
  return balance < 0 && confidence < 0.5 ? 'contradicted' : 'mixed';
}

export function hypothesesOf(
  now: readonly Hypothesis[],
  earlier: Checkpoint | undefined,
  context: ReportContext,
): ReportHypothesis[] {
  return now.map(({ id, statement, status, confidence, evidence }) => {
    const before = earlier?.hypotheses.find((one) => one.id === id);
    const hasMoved = before && (before.status !== status || before.confidence !== confidence);
    const counted = countedEvidence(evidence);
    const tierOf = (piece: Evidence): number => (counted.includes(piece) ? 0 : piece.withdrawn ? 2 : 1);
    return {
      id,
      statement,
      status,
      confidence,
      verdict: verdictOf(confidence, counted),
      ...(hasMoved && { before: { status: before.status, confidence: before.confidence } }),
      evidence: evidence
        .toSorted((a, b) => tierOf(a) - tierOf(b) || (b.strength ?? 0) - (a.strength ?? 0))
        .map((piece) => pieceOf(piece, counted.includes(piece), context)),
    };
  });
}

/** Undefined if no step of the cycle had anything to judge. */
export async function judgingIn({ steps }: Chain, { client }: ReportContext): Promise<Judging[] | undefined> {
  const results = steps.flatMap(({ status, result }) => (status === 'completed' && result) || []);
  const notes = (await Promise.all(results.map((result) => JUDGING.read(client, result)))).flatMap((one) => one ?? []);
  return notes.length > 0 ? notes : undefined;
}

export function judgingOf(latest: readonly Judging[], hypotheses: readonly ReportHypothesis[]): ReportJudging {
  const named = hypotheses.flatMap(({ evidence }) => evidence.flatMap(({ by }) => by ?? []));
  const worked = latest.flatMap(({ judge, problem }) => (problem === undefined && judge) || []);
  const failed = latest.find(({ problem }) => problem !== undefined) ?? latest.find(({ judge }) => !judge);
  return { judges: [...new Set([...named, ...worked])], unjudged: failed && { problem: failed.problem } };
}
