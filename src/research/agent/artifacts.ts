/**
 * The artifacts that a research cycle's steps write for later steps, later cycles and the report. Any agent may have
 * written them, so they are validated when read.
 */
import { z } from 'zod';
import { SOURCE_NAMES } from '../../mission-kinds/research.js';
import type { Artifact } from '../../operations/artifacts.js';
import type { SocietyClient } from '../../operations/client.js';
import { decodeJson, hashOf } from '../../protocol/codec.js';
import type { Citation } from '../../rules/knowledge/citations.js';
import { citationKey } from '../../rules/knowledge/rechecks.js';
import { RECORDS_ARTIFACT, sourceRecordSchema } from '../sources/record.js';

/** Tags a card that is a passage chosen by keyword matching, and not written by a model. */
export const EXTRACTIVE_TAG = 'extractive';
/** Tags a passage that matches only part of the question, and is quoted because none matches better. */
export const PARTIAL_TAG = 'partial match';
/** Tags a passage that is quoted for a hypothesis, or that only comes near the question. */
export const BACKGROUND_TAG = 'background';
/** The prefix of the tag that names a passage's section heading. */
export const SECTION_TAG = 'under: ';
/** The prefix of evidence whose stance was inferred by keyword matching. */
export const BY_WORDING = 'By wording alone:';

const KEY_CHARS = 16;

/** A short name for a quotation from one work, which is the same in every cycle and on every member. */
export const passageKey = (citation: Citation): string => hashOf(citationKey(citation)).slice(0, KEY_CHARS);

const searchLogSchema = z.object({
  queries: z.array(
    z.object({ query: z.string(), from: z.string().describe('Such as "the goal" or "hypothesis h1".') }),
  ),
  since: z.number().optional(),
  sources: z.array(
    z.object({
      source: z.enum(SOURCE_NAMES),
      state: z.enum(['ok', 'down']),
      note: z.string().optional().describe('Why it is down, or what it left out.'),
      newRecords: z.number(),
      hasBacklog: z.boolean(),
    }),
  ),
  records: z.array(
    z.object({
      id: z.string(),
      title: z.string(),
      retracted: z.boolean(),
      lastReadIn: z.string().optional().describe('For an edited document: the chain that gathered it before.'),
    }),
  ),
  reread: z
    .array(z.object({ id: z.string(), title: z.string() }))
    .optional()
    .describe('Read before, and now read whole again: for a hypothesis, or since a quotation has gone from it.'),
  skipped: z.array(z.object({ id: z.string(), reason: z.string() })),
  moreSkipped: z.number().optional().describe('How many more files were not read than are listed.'),
});
export type SearchLog = z.infer<typeof searchLogSchema>;

const cursorSchema = z.object({
  source: z.enum(SOURCE_NAMES),
  query: z.string(),
  fetchedAt: z.number(),
  backlog: z
    .object({ since: z.number().optional(), depth: z.int().min(0).describe('How many results are read already.') })
    .optional()
    .describe('An earlier search that had more results than a cycle reads.'),
});
export type Cursor = z.infer<typeof cursorSchema>;

const seenSchema = z.array(z.object({ chain_id: z.string(), marks: z.array(z.string()) })).describe('Oldest first.');
export type SeenList = z.infer<typeof seenSchema>;

const weighedSchema = z.object({
  read: z.array(z.string()).describe('The hypotheses for which all that was read has been gone through, as hashes.'),
  judged: z.array(z.string()).describe('Those for which a judge was there throughout.'),
  goal: z.string().optional().describe('The goal for which all that was read has been gone through, as a hash.'),
});
export type Weighed = z.infer<typeof weighedSchema>;

const contradictionSchema = z.object({
  card: z.string(),
  other: z.string(),
  verdict: z.enum(['possible', 'judged']),
  reason: z.string(),
});
export type Contradiction = z.infer<typeof contradictionSchema>;

const rankingSchema = z.object({
  by: z.enum(['words', 'meaning']),
  cards: z.array(z.string()).describe("The IDs of the mission's standing findings, of every cycle, best first."),
  hasAnswer: z
    .boolean()
    .describe('False if there are no findings, or if even the best matches only part of the question.'),
  passedOver: z.array(z.string()).optional().describe('The findings ahead of the first that answers the question.'),
  goal: z.string().optional().describe('The question.'),
});
export type Ranking = z.infer<typeof rankingSchema>;

const judgingSchema = z.object({
  judge: z.string().optional().describe("The judge's name. Left out if the step's agent had none."),
  problem: z.string().optional().describe('Why a judge that was set up could not judge.'),
});
export type Judging = z.infer<typeof judgingSchema>;

interface Delivery {
  readonly artifacts: readonly Artifact[];
}

function artifactOf<Value>(artifact_type: string, schema: z.ZodType<Value>) {
  return {
    type: artifact_type,
    schema,
    write: (value: Value) => ({ artifact_type, content: JSON.stringify(value) }),
    /** Undefined if there is none, or it is not what its type says. */
    async read(client: SocietyClient, ...deliveries: (Delivery | undefined)[]): Promise<Value | undefined> {
      const found = deliveries
        .flatMap((delivery) => delivery?.artifacts ?? [])
        .find((artifact) => artifact.artifact_type === artifact_type);
      return found && decodeJson(schema, found.content ?? (await client.getArtifact(found.cid)).content);
    },
  };
}

export const RECORDS = artifactOf(RECORDS_ARTIFACT, z.array(sourceRecordSchema));
export const SEARCH_LOG = artifactOf('search', searchLogSchema);
export const CURSORS = artifactOf('cursors', z.array(cursorSchema));
/** A separate artifact from the cursors, so that a cycle with no new records stores no new copy of it. */
export const SEEN = artifactOf('seen', seenSchema);
export const WEIGHED = artifactOf('weighed', weighedSchema);
export const CONTRADICTIONS = artifactOf('contradictions', z.array(contradictionSchema));
export const RANKING = artifactOf('ranking', rankingSchema);
/** Written by each step that had something to judge, whether or not it had a judge. */
export const JUDGING = artifactOf('judging', judgingSchema);
/** The heading above each quoted passage, by `passageKey`. Its card's tag has it only shortened and in lower case. */
export const HEADINGS = artifactOf('headings', z.record(z.string(), z.string()));
