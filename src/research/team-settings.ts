import { z } from 'zod';
import { parseInput } from '../operations/parse.js';
import { sourceSettingsSchema } from './sources/settings.js';

/** An author and two reviewers. */
const DEFAULT_AGENTS = 3;
export const MAX_RESEARCH_AGENTS = 16;

const researchSchema = z.strictObject({
  /** With 0, the sources serve only to check citations. */
  agents: z.int().min(0).max(MAX_RESEARCH_AGENTS).default(DEFAULT_AGENTS),
  sources: sourceSettingsSchema.prefault({}),
});
export type ResearchOptions = z.input<typeof researchSchema>;
export type ResearchSettings = z.output<typeof researchSchema>;

export function researchSettingsOf(given: boolean | ResearchOptions = false): ResearchSettings {
  const research = typeof given === 'boolean' ? { agents: given ? DEFAULT_AGENTS : 0 } : given;
  return parseInput(z.object({ research: researchSchema }), { research }).research;
}
