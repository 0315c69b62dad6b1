/** A leader's signed word that its chain or mission has ended. It is small, and can be checked without the log. */
import { z } from 'zod';
import { type Did, didSchema } from '../identity/did.js';
import { countSchema, type Hash, hashOf } from './codec.js';
import { type Head, timeSchema } from './commit.js';
import { kindOf, logIdSchema } from './ids.js';
import { afterChanges } from './lineage.js';
import { signedSchema } from './signed.js';
import type { Signer } from './signer.js';

const endingSchema = z.object({
  by: didSchema,
  log: logIdSchema,
  /** The log had ended by the commit of this number. */
  seq: countSchema,
  status: z.enum(['completed', 'failed', 'cancelled']),
  reason: z.string().optional(),
  ended_at: timeSchema,
});
export type Ending = z.infer<typeof endingSchema>;
export type Outcome = Pick<Ending, 'status' | 'reason' | 'ended_at'>;

/** A signed ending, and the commits that changed the log's leader before it. */
export const endingProofSchema = z.object({ signed: signedSchema, lineage: z.array(signedSchema) });
export type EndingProof = z.infer<typeof endingProofSchema>;

export interface ProvenEnding extends Ending {
  readonly proof: EndingProof;
}

export const idOfEnding = ({ proof }: ProvenEnding): Hash => hashOf(proof.signed.body);

/** Only a failed chain can go on. Any other ending holds against every branch that lacks it, however long. */
export const isFinal = ({ log, status }: Ending): boolean => status !== 'failed' || kindOf(log) === 'mission';

/** Whether a copy of the log that is unfinished at `head` has yet to learn of the ending. */
export const isNewsAt = (ending: Ending, head: Head): boolean => ending.seq > head.seq || isFinal(ending);

export const endingIn = (signer: Signer, { signed }: EndingProof): Ending | undefined =>
  signer.open(endingSchema, 'ending', signed);

/** The ending, if it is news to this node's copy of its log, and was signed by the last leader that either knows of. */
export function openEnding(
  signer: Signer,
  proof: EndingProof,
  logs: { head(log: Ending['log']): Head | undefined; voters(log: Ending['log']): readonly Did[] },
): ProvenEnding | undefined {
  const ending = endingIn(signer, proof);
  const head = ending && logs.head(ending.log);
  if (!ending || !head || !isNewsAt(ending, head)) return undefined;
  const lineage = signer.openCommits(proof.lineage).filter(({ log, seq }) => log === head.log && seq <= ending.seq);
  const missed = lineage.filter(({ seq }) => seq > head.seq);
  if (afterChanges(head, missed, logs.voters(head.log))?.leader !== ending.by) return undefined;
  return { ...ending, proof: { signed: proof.signed, lineage: lineage.map(({ signed }) => signed) } };
}
