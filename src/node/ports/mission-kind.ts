/** The port for a kind of mission that brings its own templates, terms and check of results. */
import type { KindTerms } from '../../mission-kinds/index.js';
import type { Member } from '../../operations/members.js';
import type { StepInput, Warning } from '../../operations/shapes.js';
import type { InputOf } from '../../operations/table.js';
import type { StepNode } from '../../rules/chain/graph.js';
import type { Template } from '../../rules/chain/templates.js';
import type { CheckedCitation } from '../../rules/knowledge/citations.js';
import type { Findings } from '../../rules/knowledge/findings.js';
import type { MissionHeader } from '../../rules/mission/records.js';
import type { ChosenPlan } from '../../rules/templates.js';

export interface ResultToCheck {
  readonly terms: KindTerms;
  readonly step: StepNode;
  readonly findings: Findings;
  inputs(): StepInput[];
}

export interface ResultVerdict {
  /** Any problem sends the result back. */
  readonly problems: string[];
  /** Stored beside a result that passes. */
  readonly citations?: CheckedCitation[];
}

export interface MissionKind {
  /** For missions only: they cannot be summoned. */
  readonly templates: readonly Template[];
  /** The checked plan and extra header fields of a new mission, or undefined if it is not of this kind. */
  prepare(
    spec: Pick<InputOf<'createMission'>, 'steps' | 'template' | 'params' | 'allowSelfReview' | keyof KindTerms>,
  ): (ChosenPlan & { header: Partial<MissionHeader> }) | undefined;
  /** The leader calls it before it accepts a result with findings. It must end in bounded time. */
  checkResult(result: ResultToCheck, signal: AbortSignal): Promise<ResultVerdict>;
  /** Warnings about the kind's built-in agents, after members have been removed from a room. */
  warningsOnRemoval(removed: readonly Member[], remaining: readonly Member[]): Warning[];
}
