/** What a mission has learnt by the end of a cycle, drawn from that cycle's accepted results and no others. */

import { z } from 'zod';
import { decodeJson } from '../../protocol/codec.js';
import type { Content } from '../../protocol/content.js';
import type { StepNode } from '../chain/graph.js';
import { grantKey } from '../chain/records.js';
import type { ChainState } from '../chain/state.js';
import { checkedCitationsSchema, type Recheck, recheckSchema } from '../knowledge/citations.js';
import { type Findings, MAX_FRONTIER, readFindings } from '../knowledge/findings.js';
import {
  hypothesisReportSchema,
  hypothesisSchema,
  MAX_HYPOTHESES,
  reweighed,
  updateHypotheses,
} from '../knowledge/hypotheses.js';
import { MAX_RECHECKS, withRechecks } from '../knowledge/rechecks.js';
import type { Texts } from '../tables.js';
import type { MissionState } from './state.js';

export const checkpointSchema = z.object({
  missionId: z.string(),
  cycle: z.int().min(0),
  frontier: z.array(z.string()).max(MAX_FRONTIER).describe('What is promising or still open.'),
  knowledgeCards: z.number().min(0).describe('How many cards the mission has produced so far.'),
  hypotheses: z.array(hypothesisSchema).max(MAX_HYPOTHESES),
  rechecks: z
    .array(recheckSchema)
    .max(MAX_RECHECKS)
    .optional()
    .describe('The citations whose works have been retracted, edited or deleted since.'),
  timestamp: z.number().describe('Epoch milliseconds.'),
});
export type Checkpoint = z.infer<typeof checkpointSchema>;

/** The stored part of a checkpoint. The other fields are derived from its mission and cycle number. */
const learntSchema = checkpointSchema.omit({ missionId: true, cycle: true });
export type Learnt = z.infer<typeof learntSchema>;

export interface Accepted {
  readonly node: StepNode;
  readonly findings: Findings;
  /** The findings as their agent wrote them. */
  readonly json: string;
  /** What the leader found of the rechecks that the findings ask for. */
  readonly rechecks: readonly Recheck[];
}

/** Number 0 is what the mission began with. */
export function checkpointOf(mission: MissionState, cycle: number, texts: Texts): Checkpoint | undefined {
  const stored = mission.checkpoints.get(cycle);
  const learnt = stored === undefined ? undefined : decodeJson(learntSchema, texts.text(stored));
  return learnt && { missionId: mission.id, cycle, ...learnt };
}

export const addedHypothesesSchema = z.array(hypothesisReportSchema).max(MAX_HYPOTHESES);

export function withAdded<Known extends Learnt>(known: Known, lists: readonly Content[], texts: Texts): Known {
  const added = lists.flatMap((json) => decodeJson(addedHypothesesSchema, texts.text(json)) ?? []);
  return { ...known, hypotheses: updateHypotheses(known.hypotheses, added) };
}

/**
 * What the running cycle started from, or between cycles what the last one left. A hypothesis that is added or reworded
 * meanwhile waits for the cycle's end, so that evidence is never set against other words than it was judged for.
 */
export function startingCheckpoint(mission: MissionState, texts: Texts): Checkpoint | undefined {
  const { cycle } = mission.course;
  const saved = checkpointOf(mission, cycle, texts) ?? checkpointOf(mission, cycle - 1, texts);
  return saved && withAdded(saved, mission.addedHypotheses.inCycle, texts);
}

/** With all the hypotheses that updates have added since it was saved. */
export function latestCheckpoint(mission: MissionState, texts: Texts): Checkpoint | undefined {
  const started = startingCheckpoint(mission, texts);
  return started && withAdded(started, mission.addedHypotheses.later, texts);
}

/** The last checkpoint, with what has been accepted since in `running`, whose cards are in the pool already. */
export function learntSoFar(mission: MissionState, running: ChainState | undefined, texts: Texts): Learnt | undefined {
  const started = running?.hasHadFindings && startingCheckpoint(mission, texts);
  if (!started) return latestCheckpoint(mission, texts);
  const learnt = learn(started, acceptedFindings(running, texts), running.id, started.timestamp);
  return withAdded(learnt, mission.addedHypotheses.later, texts);
}

/** The accepted findings in order of delivery, so that a later step overrides an earlier one. */
export function acceptedFindings(chain: ChainState, texts: Texts): Accepted[] {
  const deliveredAt = (node: StepNode): number =>
    chain.attempts.get(grantKey(node.id, chain.step(node).grant))?.ended_at ?? 0;
  return [...chain.graph.values()]
    .flatMap((node) => {
      const result = chain.step(node).status === 'completed' ? chain.resultOf(node) : undefined;
      if (result?.findings === undefined) return [];
      const json = texts.text(result.findings);
      const findings = readFindings(json);
      const checked =
        findings?.rechecks && result.citations ? decodeJson(checkedCitationsSchema, texts.text(result.citations)) : [];
      return findings ? { node, findings, json, rechecks: checked?.flatMap(({ recheck }) => recheck ?? []) ?? [] } : [];
    })
    .sort((a, b) => deliveredAt(a.node) - deliveredAt(b.node));
}

/** What was learnt, with the rechecks of a cycle that may still be running. */
export function afterRechecks<Known extends Learnt>(before: Known, accepted: readonly Accepted[]): Known {
  const later = accepted.flatMap(({ rechecks }) => rechecks);
  if (later.length === 0) return before;
  return {
    ...before,
    hypotheses: before.hypotheses.map((hypothesis) => reweighed(hypothesis, later)),
    rechecks: withRechecks(before.rechecks ?? [], later),
  };
}

/** A cycle that reports a frontier replaces the last one. A cycle that reports none keeps it. */
export function learn(before: Learnt, accepted: readonly Accepted[], chain_id: string, now: number): Learnt {
  const frontiers = accepted.flatMap(({ findings }) => (findings.frontier ? [findings.frontier] : []));
  const { hypotheses, rechecks } = afterRechecks(before, accepted);
  return {
    frontier: frontiers.length > 0 ? [...new Set(frontiers.flat())].slice(-MAX_FRONTIER) : before.frontier,
    knowledgeCards: accepted.reduce(
      (count, { findings }) => count + (findings.cards?.length ?? 0),
      before.knowledgeCards,
    ),
    hypotheses: accepted.reduce(
      (known, { node, findings }) => updateHypotheses(known, findings.hypotheses ?? [], { chain_id, step_id: node.id }),
      hypotheses,
    ),
    ...(rechecks && { rechecks }),
    timestamp: now,
  };
}
