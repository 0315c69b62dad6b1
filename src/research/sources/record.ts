/** A paper or document, in the one shape that every source gives. */
import { z } from 'zod';
import { SOURCE_NAMES, type SourceName } from '../../mission-kinds/research.js';
import { anchorSchema } from './place.js';

export const sourceRecordSchema = z.object({
  id: z.string().describe('Starts with doi:, arxiv:, pmid:, s2: or file:.'),
  title: z.string().describe('Empty if the source gives none.'),
  abstract: z.string().describe("Empty if the source gives none. For a file, its text's opening."),
  authors: z.array(z.string()),
  year: z.number().optional(),
  doi: z.string().optional().describe('In lower case, with no prefix.'),
  url: z.string().optional(),
  retracted: z.boolean(),
  sources: z.array(z.enum(SOURCE_NAMES)).describe('Those that gave it.'),
  otherIds: z.array(z.string()).default([]).describe('Other IDs of the same work, in the form of `id`.'),
  date: z.string().optional().describe('YYYY-MM-DD: when it was published, or else entered its source.'),
  venue: z.string().optional(),
  text: z.string().optional().describe("A file's full text."),
  format: z
    .enum(['markdown', 'plain', 'pdf', 'outline'])
    .optional()
    .describe('Of `text`. An outline has blank lines between paragraphs, and no markup but "#" and "-" before them.'),
  anchors: z.array(anchorSchema).optional().describe('Where each part of `text` stands in the file.'),
  unread: z.string().optional().describe('Which parts of the file could not be read, and why.'),
  hash: z.string().optional().describe("Of a file's text, so that an edited document is new again."),
});
export type SourceRecord = z.output<typeof sourceRecordSchema>;

/** The type of the artifact that holds a cycle's gathered records, as a JSON list. */
export const RECORDS_ARTIFACT = 'records';

/** Which of these is `id` can change with the sources that answered, so compare records by all of them. */
export const idsOf = (record: SourceRecord): string[] => [record.id, ...record.otherIds];

/** A file that could not be read, or a folder that could not be listed. */
export interface Skipped {
  readonly id: string;
  readonly reason: string;
}

/** How far a folder's index is from being up to date: in files while it reads, and in passages while it embeds. */
export interface IndexProgress {
  readonly stage: 'reading' | 'embedding';
  readonly done: number;
  readonly total: number;
}

export interface SearchRequest {
  /** Plain words, and phrases in double quotes. No service's own syntax applies. */
  readonly query: string;
  /** Leaves out what is older: a Date, an ISO date or epoch milliseconds. */
  readonly since?: Date | string | number;
  /** Default: 20. */
  readonly limit?: number;
  readonly signal?: AbortSignal;
  readonly onSkipped?: (skipped: Skipped) => void;
  readonly onProgress?: (progress: IndexProgress) => void;
}

export interface LookupOptions {
  readonly signal?: AbortSignal;
  /** Tells a file that is there but cannot be read from one that is gone. Neither gives a record. */
  readonly onSkipped?: (skipped: Skipped) => void;
}

/** A failure rejects with `unavailable` or `invalid_input`, and never looks like an empty answer. */
export interface Source {
  readonly name: SourceName;
  /** The best matches first. */
  search(request: SearchRequest): Promise<SourceRecord[]>;
  /** Undefined if the source says that it has no such record. */
  lookup(id: string, options?: LookupOptions): Promise<SourceRecord | undefined>;
  /** In the order of `ids`, and in as few requests as the service allows. */
  lookupMany(ids: readonly string[], options?: LookupOptions): Promise<(SourceRecord | undefined)[]>;
}
