/** What an attempt writes as it works. Offsets count the bytes of its UTF-8, including any that were left out. */
import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { bytesSchema, countSchema } from './codec.js';
import { type Attachment, attachmentsOf, blobRefSchema } from './content.js';
import { LIMITS, OUTPUT_LIMITS } from './limits.js';

/** Enough for the line that says what was left out. */
const NOTE_BYTES = 256;

export const transcriptSchema = z.object({
  text: z.union([
    z.string().max(LIMITS.inlineTextBytes),
    blobRefSchema.extend({ size: countSchema.max(OUTPUT_LIMITS.keptBytes + NOTE_BYTES) }),
  ]),
  /** The memo of the attempt's result belongs at this offset. A command prints its answer, which is not stored twice. */
  memo_at: countSchema.optional(),
  /** Of the bytes `written`, the text has only the first `head` and the last `tail`, with a note between them. */
  cut: z.object({ head: countSchema, tail: countSchema, written: countSchema }).optional(),
});
export type Transcript = z.infer<typeof transcriptSchema>;

/** Only the leader and the voters fetch a transcript unasked. */
export const attachmentsOfTranscript = (transcript: Transcript | undefined): Attachment[] =>
  attachmentsOf(transcript?.text).map((blob) => ({ ...blob, lazy: true }));

/** Two branches of a log can make a grant of the same number, so its time is part of an attempt's name. */
export const attemptNameSchema = z.object({
  chain: z.string().max(LIMITS.nameChars),
  step: z.string().max(2 * LIMITS.stepIdChars),
  grant: countSchema,
  started_at: countSchema,
});
export type AttemptName = z.infer<typeof attemptNameSchema>;

export const keyOfAttempt = ({ chain, step, grant, started_at }: AttemptName): string =>
  `${chain} ${grant} ${started_at} ${step}`;

/** It is signed, because any member can answer in another's name by way of gossip. */
export const outputSchema = attemptNameSchema.extend({
  by: didSchema,
  at: countSchema,
  bytes: bytesSchema.refine(({ length }) => length <= OUTPUT_LIMITS.answerBytes),
  written: countSchema,
});
export type Excerpt = Pick<z.infer<typeof outputSchema>, 'at' | 'bytes' | 'written'>;
