/** Stored results as people and agents read them, with their blobs turned back into text. */

import type { StepInput } from '../operations/shapes.js';
import { MAX_ANSWER_BYTES } from '../operations/too-large.js';
import { decodeJson } from '../protocol/codec.js';
import { type Content, sizeOfContent, sizeOfPieces } from '../protocol/content.js';
import { LIMITS } from '../protocol/limits.js';
import { commitsAmong } from '../protocol/workspace.js';
import type { StepNode } from '../rules/chain/graph.js';
import type { AttemptRecord, ResultRecord } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';
import { type GivenResult, givenResults, type ShownResult } from '../rules/flow/results.js';
import { checkedCitationsSchema } from '../rules/knowledge/citations.js';
import { readFindings } from '../rules/knowledge/findings.js';
import type { Blobs } from '../state/blobs.js';
import { artifactView } from './artifacts.js';
import { setValue } from './values.js';

export type ResultView = Omit<StepInput, 'step_id' | 'subjects'>;

/** What a result's view needs of its chain. */
interface Source extends Pick<ChainState, 'text'> {
  readonly header: { readonly workspace?: object | boolean };
}

/** Every member holds the artifacts up to this size, so every member shows the same. */
export const artifactsUpTo = (maxMemoBytes = Number.POSITIVE_INFINITY): number =>
  Math.min(maxMemoBytes, LIMITS.eagerArtifactBytes);

/** How much text a view of these results would hold. */
export function shownBytes(results: readonly ShownResult[], maxMemoBytes = Number.POSITIVE_INFINITY): number {
  let bytes = 0;
  for (const { memo, output, artifacts } of results) {
    if (sizeOfPieces(output) <= maxMemoBytes) bytes += sizeOfPieces(output);
    if (sizeOfContent(memo) <= maxMemoBytes) bytes += sizeOfContent(memo);
    for (const { size } of artifacts) if (size <= artifactsUpTo(maxMemoBytes)) bytes += size;
  }
  return bytes;
}

/** For a call that must answer however large the results are: the limit that was asked for, or else one that fits. */
export function fittingLimit(results: readonly ShownResult[], maxMemoBytes?: number): number | undefined {
  return shownBytes(results, maxMemoBytes) > MAX_ANSWER_BYTES ? LIMITS.inlineTextBytes : maxMemoBytes;
}

function memoView(blobs: Blobs, memo: Content, upTo: number): Pick<ResultView, 'memo' | 'omitted_memo'> {
  const size = sizeOfContent(memo);
  if (size <= upTo) return { memo: blobs.text(memo) };
  return { memo: '', omitted_memo: { size, cid: typeof memo === 'string' ? undefined : memo.cid } };
}

function addOutput(view: ResultView, chain: Source, { output }: ShownResult, upTo: number): ResultView {
  if (output === undefined) return view;
  const pieces = [output].flat();
  const size = sizeOfPieces(pieces);
  const cid = pieces.length === 1 && typeof pieces[0] === 'object' ? pieces[0].cid : undefined;
  if (size > Math.min(upTo, MAX_ANSWER_BYTES)) view.omitted_output = { size, cid };
  else setValue(view, 'output', pieces.map((piece) => chain.text(piece)).join(''));
  return view;
}

/** Its output may be a getter, which spreading the view would call. */
export function resultView(
  blobs: Blobs,
  chain: Source,
  result: ShownResult,
  contentUpTo: number,
  memoUpTo = Number.POSITIVE_INFINITY,
): ResultView {
  const artifacts = result.artifacts.map((artifact) => artifactView(blobs, artifact, contentUpTo));
  const { decision, cost, tokens } = result;
  const findings = result.findings === undefined ? undefined : readFindings(blobs.text(result.findings));
  const commits = chain.header.workspace ? commitsAmong(result.artifacts) : undefined;
  const view = {
    ...memoView(blobs, result.memo, memoUpTo),
    artifacts,
    ...(commits && { commits: { base: commits.base, head: commits.head } }),
    ...(decision && { decision }),
    ...(findings && { findings }),
    ...(result.citations && { citations: decodeJson(checkedCitationsSchema, blobs.text(result.citations)) }),
    ...(cost !== undefined && { cost }),
    ...(tokens !== undefined && { tokens }),
  };
  return addOutput(view, chain, result, memoUpTo);
}

export function givenView(
  blobs: Blobs,
  chain: Source,
  given: readonly GivenResult[],
  contentUpTo: number,
  memoUpTo?: number,
): StepInput[] {
  return given.map(({ id, result, subjects }) => {
    const view = Object.assign(resultView(blobs, chain, result, contentUpTo, memoUpTo), { step_id: id });
    return subjects
      ? Object.assign(view, { subjects: givenView(blobs, chain, subjects, contentUpTo, memoUpTo) })
      : view;
  });
}

export function inputsView(blobs: Blobs, chain: ChainState, node: StepNode, contentUpTo: number): StepInput[] {
  return givenView(blobs, chain, givenResults(chain, node), contentUpTo);
}

/** The failure or the verdict whose memo says why an attempt did not stand. */
export function resultBehind(chain: ChainState, key: string, attempt: AttemptRecord): ResultRecord | undefined {
  const source = attempt.judged_by ?? (attempt.outcome === 'failed' ? key : undefined);
  return source === undefined ? undefined : chain.results.get(source);
}

/** Why an attempt did not stand: its error or its reviewer's feedback in full, or else the leader's short note. */
export function detailOf(
  blobs: Blobs,
  chain: ChainState,
  key: string,
  attempt: AttemptRecord,
  memoUpTo = Number.POSITIVE_INFINITY,
): string | undefined {
  const memo = resultBehind(chain, key, attempt)?.memo;
  return memo && sizeOfContent(memo) <= memoUpTo ? blobs.text(memo) : attempt.detail;
}
