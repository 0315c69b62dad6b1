/** A leader's signed word that its chain or mission has ended. It is small, and can be checked without the log. */
import { z } from 'zod';
import { type Did, didSchema } from '../identity/did.js';
import { countSchema } from './codec.js';
import { type Head, timeSchema } from './commit.js';
import { logIdSchema } from './ids.js';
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

/** The ending, if it lies beyond this node's copy of its log and was signed by whoever led the log at that point. */
export function openEnding(
  signer: Signer,
  proof: EndingProof,
  logs: { head(log: Ending['log']): Head | undefined; voters(log: Ending['log']): readonly Did[] },
): ProvenEnding | undefined {
  const ending = signer.open(endingSchema, 'ending', proof.signed);
  const head = ending && logs.head(ending.log);
  if (!ending || !head || ending.seq <= head.seq) return undefined;
  const lineage = signer.openCommits(proof.lineage).filter(({ log, seq }) => log === head.log && seq <= ending.seq);
  const missed = lineage.filter(({ seq }) => seq > head.seq);
  if (afterChanges(head, missed, logs.voters(head.log))?.leader !== ending.by) return undefined;
  return { ...ending, proof: { signed: proof.signed, lineage: lineage.map(({ signed }) => signed) } };
}
