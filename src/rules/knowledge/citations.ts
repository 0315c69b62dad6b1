/** The works that a card cites, and the outcome of looking them up. */
import { z } from 'zod';

const CITATION_STATUSES = ['verified', 'not_found', 'mismatched', 'retracted', 'unchecked'] as const;
/** What can become of a cited work: `changed` means that it no longer holds the quotation. */
export const WITHDRAWALS = ['retracted', 'deleted', 'changed'] as const;
export type Withdrawal = (typeof WITHDRAWALS)[number];
export const STANDINGS = ['stands', ...WITHDRAWALS] as const;

export const MAX_ID_CHARS = 1_000;
export const MAX_QUOTE_CHARS = 5_000;

const ordinal = z.int().min(1).optional();

/** Where a passage stands in a file. Each format gives the fields that it has. Everything counts from 1. */
export const placeSchema = z.object({
  line: ordinal.describe('In a text file, as an editor counts.'),
  page: ordinal.describe('In a PDF, as a viewer counts, whatever number is printed on the page.'),
  cell: ordinal.describe('In a notebook.'),
  row: ordinal.describe('In a table, as a spreadsheet counts.'),
  entry: z.string().optional().describe("In a bibliography: the entry's key."),
  chapter: ordinal.describe('In an EPUB, in reading order.'),
  heading: z.string().optional().describe('The nearest one above, in a format with neither lines nor pages.'),
});

/** As an agent gives it on a card. IDs that appear in the card's text count as citations too. */
export const citationSchema = z.strictObject({
  id: z.string().trim().min(1).max(MAX_ID_CHARS).describe("A record's ID, a DOI, an arXiv ID or a PMID."),
  title: z.string().max(1_000).optional(),
  quote: z.string().max(MAX_QUOTE_CHARS).optional().describe('Words of the source, exactly as they stand there.'),
});
export type Citation = z.infer<typeof citationSchema>;

/** How an earlier citation stands now. Its `id` and `quote` are as the card or the evidence has them. */
export const recheckSchema = z.object({
  id: citationSchema.shape.id,
  quote: citationSchema.shape.quote,
  standing: z.enum(STANDINGS),
  place: placeSchema.optional().describe('Where the quotation is now.'),
});
export type Recheck = z.infer<typeof recheckSchema>;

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
  places: z
    .array(z.object({ quote: z.string(), place: placeSchema }))
    .optional()
    .describe('In a file: where each quotation stood.'),
  recheck: recheckSchema.optional().describe("Set for one of the result's rechecks, which cites nothing new."),
});
export type CheckedCitation = z.infer<typeof checkedCitationSchema>;
export const checkedCitationsSchema = z.array(checkedCitationSchema);
