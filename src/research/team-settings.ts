import { z } from 'zod';
import { parseInput } from '../operations/parse.js';
import { embedderChoiceSchema, judgeChoiceSchema } from './meaning/settings.js';
import { sourceSettingsSchema } from './sources/settings.js';

/** An author and two reviewers. */
const DEFAULT_AGENTS = 3;
export const MAX_RESEARCH_AGENTS = 16;

const researchSchema = z
  .strictObject({
    /** With 0, the sources serve only to check citations. */
    agents: z.int().min(0).max(MAX_RESEARCH_AGENTS).default(DEFAULT_AGENTS),
    sources: sourceSettingsSchema.prefault({}),
    /** Searches folders and cards by meaning. Default: the local model, once it has been pulled. */
    embedder: embedderChoiceSchema.optional(),
    /** Weighs passages against hypotheses. Default: the node's `model`, or else the local one, once it has been pulled. */
    judge: judgeChoiceSchema.optional(),
  })
  .refine(({ agents, judge }) => agents > 0 || !judge, {
    path: ['judge'],
    error: 'applies to research agents, and this node has none',
  });
export type ResearchOptions = z.input<typeof researchSchema>;
export type ResearchSettings = z.output<typeof researchSchema>;

export function researchSettingsOf(given: boolean | ResearchOptions = false): ResearchSettings {
  const research = typeof given === 'boolean' ? { agents: given ? DEFAULT_AGENTS : 0 } : given;
  return parseInput(z.object({ research: researchSchema }), { research }).research;
}
