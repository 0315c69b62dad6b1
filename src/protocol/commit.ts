import { z } from 'zod';
import { type Did, didSchema } from '../identity/did.js';
import { type Act, openAct, type Refusal, refusalSchema } from './act.js';
import { bytesSchema, countSchema, type Hash, hashOf, hashSchema, PROTOCOL_VERSION } from './codec.js';
import { attachmentSchema, type BlobRef, blobRefSchema } from './content.js';
import { agentLogId, docNameSchema, idOf, LOG_KINDS, type LogId, logIdSchema } from './ids.js';
import { LIMITS } from './limits.js';
import { openSigned, type Signed, signedSchema } from './signed.js';

/** What needs an approval: every step, every step or request that names an action, or only the listed actions. */
export const gatesSchema = z.union([z.enum(['every_step', 'every_action']), z.array(z.string())]);
export type Gates = z.infer<typeof gatesSchema>;

/** The terms of a log, fixed by its first commit and so by its ID. */
const charterSchema = z.object({
  kind: z.enum(LOG_KINDS),
  nonce: bytesSchema,
  voters: z.array(didSchema),
  approvers: z.array(didSchema),
  gates: gatesSchema,
});
export type Charter = z.infer<typeof charterSchema>;

/** The last instant that a JavaScript date can hold. */
const END_OF_TIME = 8.64e15;
export const timeSchema = countSchema.max(END_OF_TIME);

const commitBodySchema = z.object({
  v: z.literal(PROTOCOL_VERSION),
  room: z.string(),
  by: didSchema,
  term: countSchema,
  seq: countSchema,
  /** The leader's wall clock, for people to read. Nothing is ordered by it. */
  time: timeSchema,
  /** The first commit has a charter. Every later one has `log` and `prev`. */
  charter: charterSchema.optional(),
  log: logIdSchema.optional(),
  prev: hashSchema.optional(),
  /** An act with `refused` left a trace in the doc without getting what it asked for. */
  acts: z.array(signedSchema.extend({ refused: refusalSchema.optional() })),
  /** A Yjs update for each doc that changed. A large one is a blob, which keeps every commit fit for gossip. */
  updates: z.array(z.object({ doc: docNameSchema, update: z.union([bytesSchema, blobRefSchema]) })),
  blobs: z.array(attachmentSchema),
});
export type CommitBody = z.infer<typeof commitBodySchema>;

export interface CommittedAct extends Act {
  readonly refused?: Refusal;
}

export interface Commit extends Omit<CommitBody, 'acts' | 'log'> {
  readonly log: LogId;
  readonly hash: Hash;
  readonly acts: CommittedAct[];
  readonly signed: Signed;
}

/** The blobs without which a member does not apply a commit. */
export function blobsNeededBy({ blobs, updates }: Commit): BlobRef[] {
  const largeUpdates = updates.flatMap(({ update }) => (update instanceof Uint8Array ? [] : update));
  return [...blobs.filter(({ lazy }) => !lazy), ...largeUpdates];
}

export function logIdOf(body: Pick<CommitBody, 'room' | 'by'>, charter: Charter, hash: Hash): LogId {
  return charter.kind === 'agent' ? agentLogId(body.room, body.by) : idOf(charter.kind, hash);
}

/**
 * The commit, if it is well formed, meant for this room, and it and all its acts are signed by whom they name.
 * Whether its signer leads the log is a question about the commits before it: see `follows`.
 */
export function openCommit(signed: Signed, room: string): Commit | undefined {
  if (signed.body.length > LIMITS.commitBytes) return undefined;
  const body = openSigned(commitBodySchema, signed, 'commit', room);
  if (body?.room !== room) return undefined;

  const hash = hashOf(signed.body);
  const isFirst = body.seq === 0;
  if (isFirst === !body.charter || isFirst !== !body.prev || isFirst !== !body.log) return undefined;
  const log = body.charter ? logIdOf(body, body.charter, hash) : (body.log as LogId);

  const acts: CommittedAct[] = [];
  for (const entry of body.acts) {
    const act = openAct(entry, room);
    if (act?.log !== log) return undefined;
    acts.push(entry.refused ? { ...act, refused: entry.refused } : act);
  }
  return { ...body, log, hash, acts, signed };
}

export const headSchema = z.object({
  log: logIdSchema,
  term: countSchema,
  seq: countSchema,
  hash: hashSchema,
  leader: didSchema,
});

/** The tip of a log, and who may write the next commit. */
export interface Head {
  readonly log: LogId;
  readonly term: number;
  readonly seq: number;
  readonly hash: Hash;
  readonly leader: Did;
}

export function headOf({ log, term, seq, hash, by }: Pick<Commit, 'log' | 'term' | 'seq' | 'hash' | 'by'>): Head {
  return { log, term, seq, hash, leader: by };
}

export function follows(commit: Commit, head: Head | undefined): boolean {
  if (!head) return commit.seq === 0 && commit.term === 0;
  return (
    commit.prev === head.hash && commit.seq === head.seq + 1 && commit.by === head.leader && commit.term === head.term
  );
}

/** Fork choice, the same on every node: the highest term, then the longest branch, then the lowest hash. */
export function outranks(a: Head, b: Head | undefined): boolean {
  if (!b) return true;
  if (a.term !== b.term) return a.term > b.term;
  return a.seq !== b.seq ? a.seq > b.seq : a.hash < b.hash;
}
