/** Stored results as people and agents read them, with their blobs turned back into text. */

import { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import type { StepInput } from '../../operations/shapes.js';
import { decodeJson } from '../../protocol/codec.js';
import { LIMITS } from '../../protocol/limits.js';
import type { StepNode } from '../../rules/chain/graph.js';
import type { AttemptRecord, ResultRecord } from '../../rules/chain/records.js';
import type { ChainState } from '../../rules/chain/state.js';
import { readFindings } from '../../rules/knowledge/findings.js';
import { checkedCitationsSchema } from '../../rules/research/citations.js';
import type { Blobs } from '../../state/blobs.js';
import type { ChainDoc } from '../../state/doc.js';
import type { Room } from '../room/room.js';

export type ResultView = Omit<StepInput, 'step_id' | 'subjects'>;

/** Every member holds the artifacts up to the default `contentUpTo`, so every member shows the same. */
export function resultView(
  blobs: Blobs,
  result: ResultRecord,
  contentUpTo: number = LIMITS.eagerArtifactBytes,
): ResultView {
  const artifacts = result.artifacts.map(({ artifact_type, cid, size }) =>
    size <= contentUpTo
      ? { artifact_type, cid, size, content: blobs.text({ cid, size }) }
      : { artifact_type, cid, size },
  );
  const { decision, cost, tokens } = result;
  const findings = result.findings === undefined ? undefined : readFindings(blobs.text(result.findings));
  return {
    memo: blobs.text(result.memo),
    artifacts,
    ...(decision && { decision }),
    ...(findings && { findings }),
    ...(result.citations && { citations: decodeJson(checkedCitationsSchema, blobs.text(result.citations)) }),
    ...(cost !== undefined && { cost }),
    ...(tokens !== undefined && { tokens }),
  };
}

/** The results of a step's dependencies. A skipped one has none. */
export function inputsView(blobs: Blobs, chain: ChainState, node: StepNode, contentUpTo?: number): StepInput[] {
  const viewOf = (input: StepNode): StepInput[] => {
    const result = chain.resultOf(input);
    return result ? [{ step_id: input.id, ...resultView(blobs, result, contentUpTo) }] : [];
  };
  const direct = new Set(node.needs.map(({ on }) => on));
  return [...direct].flatMap((input) => {
    const subjects = input.subjects.filter((subject) => !direct.has(subject)).flatMap(viewOf);
    return viewOf(input).map((view) => (subjects.length > 0 ? { ...view, subjects } : view));
  });
}

/** In full, why an attempt did not stand: its error, its reviewer's feedback, or the leader's note. */
export function detailOf(blobs: Blobs, chain: ChainState, key: string, attempt: AttemptRecord): string | undefined {
  const source = attempt.judged_by ?? (attempt.outcome === 'failed' ? key : undefined);
  const memo = source === undefined ? undefined : chain.results.get(source)?.memo;
  return memo ? blobs.text(memo) : attempt.detail;
}

export async function fetchArtifacts(room: Room, doc: ChainDoc, results: readonly ResultRecord[]): Promise<void> {
  const artifacts = results.flatMap((result) => result.artifacts);
  if (await room.exchange.fetchAll(artifacts, [room.ledger.leaderOf(doc.log) as Did])) return;
  throw new SocietyError('unavailable', "No member in reach has an artifact among the step's inputs.");
}
