/**
 * A snapshot stands for a log's commits up to one of them, so that those can be pruned while the log goes on. As in
 * Raft it is no part of the log, and costs nothing to a member that keeps everything. The log's leader signs it.
 */
import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { bytesSchema, countSchema, hashSchema } from './codec.js';
import { type Charter, type Commit, follows, headOf, headSchema, openCommit, timeSchema } from './commit.js';
import { blobRefSchema } from './content.js';
import { docNameSchema, logIdSchema, MAIN_DOC } from './ids.js';
import { afterChanges } from './lineage.js';
import { openSigned, signedSchema } from './signed.js';

const statementSchema = z.object({
  by: didSchema,
  /** The last commit that it stands for, and that commit's time. */
  head: headSchema,
  time: timeSchema,
  /** For a mission: the cycle that this commit starts. */
  cycle: countSchema.min(1).optional(),
  /** Its `SnapshotContent`, as DAG-CBOR. */
  data: blobRefSchema,
});
export type SnapshotStatement = z.infer<typeof statementSchema>;

export const snapshotContentSchema = z.object({
  /** So that no two logs share a snapshot's blob, which is deleted when either gets a later one. */
  log: logIdSchema,
  /** The whole of the main doc, and of the cycle that has just started. */
  updates: z.array(z.object({ doc: docNameSchema, update: bytesSchema })),
  /** The acts that were applied to the main doc, which must not apply again. */
  acts: z.array(hashSchema),
  /** The accepted results of earlier cycles that hold cards: each as its agent signed it, and when it was delivered. */
  cards: z.array(z.object({ act: signedSchema, at: timeSchema })),
  /** The blobs that those records and cards cannot be read without. */
  blobs: z.array(blobRefSchema),
});
export type SnapshotContent = z.infer<typeof snapshotContentSchema>;

/** A signed statement, with the log's first commit and then each commit that changed its leader. */
export const snapshotProofSchema = z.object({ signed: signedSchema, lineage: z.array(signedSchema) });
export type SnapshotProof = z.infer<typeof snapshotProofSchema>;

export interface Snapshot extends SnapshotStatement {
  readonly charter: Charter;
  readonly proof: SnapshotProof;
}

export const docsOf = ({ cycle }: Pick<Snapshot, 'cycle'>): string[] => (cycle ? [MAIN_DOC, `${cycle}`] : [MAIN_DOC]);

/** The snapshot, if it was signed by the agent that led the log at its head, or by one that took over later. */
export function openSnapshot(proof: SnapshotProof, room: string): Snapshot | undefined {
  const statement = openSigned(statementSchema, proof.signed, 'snapshot', room);
  const [first, ...rest] = proof.lineage.map((signed) => openCommit(signed, room));
  if (!statement || !first?.charter || !follows(first, undefined, []) || rest.includes(undefined)) return undefined;
  const { head, by, cycle } = statement;
  const { charter } = first;
  if (first.log !== head.log || charter.kind !== (cycle ? 'mission' : 'agent')) return undefined;

  const changes = rest as Commit[];
  const earlier = changes.filter(({ seq }) => seq <= head.seq);
  const atHead = afterChanges(headOf(first), earlier, charter.voters);
  const isSound = atHead?.leader === head.leader && atHead.term === head.term && atHead.handovers === head.handovers;
  const signer = afterChanges(headOf(first), changes, charter.voters)?.leader;
  return isSound && signer === by ? { ...statement, charter, proof } : undefined;
}
