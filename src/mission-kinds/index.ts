/**
 * What the kinds of mission add to the stored records, and to the rule for who may take a step. The rules and the node
 * use only the general names here. Every member must agree on all of this, so it is fixed at build time. What only a
 * creator or a leader does comes in through the `MissionKind` port instead.
 */
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import {
  READS_FILES,
  RESEARCH_AGENT,
  type ResearchPolicy,
  researchPolicySchema,
  STAGES,
  type Stage,
} from './research.js';

/** The fields that the kinds add to a mission's header. */
export const kindHeaderShape = { research: researchPolicySchema.optional() };

/** The fields that the kinds add to a step of a plan. */
export const kindStepShape = {
  stage: z.enum(STAGES).optional().describe('Its part in a research cycle, for the built-in research agents.'),
};

export type KindTerms = { researchPolicy: ResearchPolicy };
type KindStep = { stage?: Stage };

/** A mission's terms under their public names, or undefined for a mission of no special kind. */
export function kindTermsOf({ research }: { research?: ResearchPolicy }): KindTerms | undefined {
  return research && { researchPolicy: research };
}

/** For a node without the port, which must not create a mission as if its terms had not been given. */
export function refuseKindTerms({ researchPolicy }: { researchPolicy?: unknown }): void {
  if (researchPolicy)
    throw new SocietyError('invalid_input', 'researchPolicy: this node has no way to check citations.');
}

/** A step's fields from `kindStepShape`, or undefined if it has none. */
export function kindFieldsOf({ stage }: KindStep): KindStep | undefined {
  return stage && { stage };
}

/** A kind's built-in agents take only its own steps. For any other step, this completes "needs the capability …". */
export function kindRestrictionOn(step: KindStep, capabilities: readonly string[]): string | undefined {
  return !step.stage && capabilities.includes(RESEARCH_AGENT) ? 'of working outside a research cycle' : undefined;
}

/** The flags of `society-node start` that give a room an agent with the capabilities that a step needs. */
export function startFlagsFor(step: KindStep, needed: readonly string[]): string[] {
  const flags = step.stage ? ['--research'] : needed.map((capability) => `--capability ${capability}`);
  return needed.includes(READS_FILES) ? [...flags, '--files FOLDER'] : flags;
}
