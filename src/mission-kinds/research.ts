/** The stored and public names of research missions. What they do is in `src/research`. */
import { z } from 'zod';

/** The parts of a research cycle. */
export const STAGES = ['gather', 'extract', 'challenge', 'review', 'scan', 'digest'] as const;
export type Stage = (typeof STAGES)[number];

/** Any agent with this may write and review findings. */
export const WRITES_RESEARCH = 'research';

/** A built-in research agent. It takes the steps that have a `stage`, and no others. */
export const RESEARCH_AGENT = 'research:agent';

/** A research agent whose node has a folder of documents. */
export const READS_FILES = 'research:files';

export const SOURCE_NAMES = ['arxiv', 'pubmed', 'crossref', 'semantic-scholar', 'files'] as const;
export type SourceName = (typeof SOURCE_NAMES)[number];

const MAX_QUERIES = 20;
const MAX_QUERY_CHARS = 500;

const instantSchema = z
  .union(
    [z.number(), z.date(), z.iso.date(), z.iso.datetime({ offset: true })],
    'expected a date such as 2026-01-31, or epoch milliseconds',
  )
  .transform((instant) => new Date(instant).getTime())
  .pipe(z.int('is not a date').min(0, 'must be after 1970'));

/** What a mission may read, and what a finding must pass. It names no path, URL or key: those are each node's own. */
export const researchPolicyInputSchema = z.strictObject({
  sources: z
    .array(z.enum(SOURCE_NAMES))
    .min(1, 'must name at least one source')
    .overwrite((names) => [...new Set(names)])
    .optional()
    .describe('The only sources to search and to cite. Default: those that the creating node is set up for.'),
  dualReview: z.boolean().default(true).describe('A finding needs two approvals, and not one.'),
  extractCitations: z.boolean().default(true).describe('Citations are looked up, and quotations checked.'),
  scanContradictions: z.boolean().default(true).describe('Each new finding is set against the nearest cards.'),
  queries: z
    .array(z.string().trim().min(1, 'must not be empty').max(MAX_QUERY_CHARS))
    .min(1)
    .max(MAX_QUERIES)
    .optional()
    .describe("Default: the goal's key terms."),
  since: instantSchema.optional().describe('Leave out what is older.'),
});

/** As it is stored in a mission. */
export const researchPolicySchema = z.object({
  ...researchPolicyInputSchema.shape,
  sources: z.array(z.enum(SOURCE_NAMES)),
});
export type ResearchPolicy = z.output<typeof researchPolicySchema>;
