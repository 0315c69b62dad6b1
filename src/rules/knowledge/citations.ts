/** The works that a card cites, and the outcome of looking them up. */
import { z } from 'zod';

const CITATION_STATUSES = ['verified', 'not_found', 'mismatched', 'retracted', 'unchecked'] as const;

/** As an agent gives it on a card. IDs that appear in the card's text count as citations too. */
export const citationSchema = z.strictObject({
  id: z.string().trim().min(1).max(1_000).describe("A record's ID, a DOI, an arXiv ID or a PMID."),
  title: z.string().max(1_000).optional(),
  quote: z.string().max(5_000).optional().describe('Words of the source, exactly as they stand there.'),
});
export type Citation = z.infer<typeof citationSchema>;

/** What the leader found when it looked a citation up. The details are the source's own, not the citing agent's. */
const checkedCitationSchema = z.object({
  card: z.int().optional().describe("The card's place in its result. Left out for a citation among the hypotheses."),
  id: z.string(),
  status: z.enum(CITATION_STATUSES),
  title: z.string().optional(),
  authors: z.array(z.string()).optional(),
  year: z.number().optional(),
  doi: z.string().optional(),
  url: z.string().optional(),
});
export type CheckedCitation = z.infer<typeof checkedCitationSchema>;
export const checkedCitationsSchema = z.array(checkedCitationSchema);
