import { z } from 'zod';
import { type Did, didSchema } from '../identity/did.js';
import { type Act, openAct, type Refusal, refusalSchema } from './act.js';
import { bytesSchema, countSchema, type Hash, hashOf, hashSchema, PROTOCOL_VERSION } from './codec.js';
import { type Attachment, attachmentSchema, blobRefSchema } from './content.js';
import { featureSchema, featuresSchema } from './features.js';
import { agentLogId, docNameSchema, idOf, kindOf, LOG_KINDS, type LogId, logIdSchema, logKindSchema } from './ids.js';
import { LIMITS } from './limits.js';
import { openSigned, type SignatureCache, type Signed, signedSchema } from './signed.js';
import { replacementSchema } from './statements.js';
import { consentSchema, hasDeputies, majorityOf, voteSchema } from './succession.js';

const NAMED_GATES = ['every_step', 'every_action'] as const;

/** What needs an approval: every step, every step or request that names an action, or only the listed actions. */
export const gatesSchema = z.union([featureSchema as z.ZodType<(typeof NAMED_GATES)[number]>, z.array(z.string())]);
export type Gates = z.infer<typeof gatesSchema>;

/** A log's fixed settings. They are in its first commit, whose hash is the log's ID, so they cannot change. */
const charterSchema = z.object({
  kind: logKindSchema,
  nonce: bytesSchema,
  /** Its creator, and then its deputies if it has any. */
  voters: z.array(didSchema).refine((voters) => new Set(voters).size === voters.length),
  approvers: z.array(didSchema),
  gates: gatesSchema,
  /** The features that a node needs to read the log. Omitted when there are none. */
  requires: featuresSchema.optional(),
  /** A hash of the creator's DID and the key that it summoned the chain with. */
  key: hashSchema.optional(),
});
export type Charter = z.infer<typeof charterSchema>;

/** A kind of log or of gate that this release does not know counts as a feature that it lacks. */
export function requirementsOf({ kind, gates, requires = [] }: Charter): string[] {
  // Every member must be able to read an agent's queue and enrolment.
  if (kind === 'agent') return [];
  const unknownKind = LOG_KINDS.includes(kind) ? [] : [`${kind} logs`];
  const unknownGates = Array.isArray(gates) || NAMED_GATES.includes(gates) ? [] : [`${gates} gates`];
  return [...requires, ...unknownKind, ...unknownGates];
}

/** The last instant that a JavaScript date can hold. */
const MAX_TIME = 8.64e15;
export const timeSchema = countSchema.max(MAX_TIME);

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
  /** How many times the log has been handed over, this commit included. Omitted when zero. */
  handovers: countSchema.min(1).optional(),
  /** The successor's signed consent. It makes this commit a handover, so the successor writes the next one. */
  consent: signedSchema.optional(),
  /** Votes from a majority of the voters. Only the first commit of a term has them. */
  votes: z.array(signedSchema).optional(),
  /** Proof that the signer of one of its acts holds another key's roles. */
  replacements: z.array(replacementSchema).optional(),
  /** In the commit that ends a chain or mission. It is what a member keeps of the log's end when it prunes the rest. */
  ending: signedSchema.optional(),
  /** How many forks of the log have been resolved, this commit included. Omitted when zero. */
  resolutions: countSchema.min(1).optional(),
  /** Commits of a branch that lost a fork. It is listed in `blobs` too. */
  supersedes: blobRefSchema.optional(),
  /** It ends the resolution of a fork at this `seq`: all of the losing branch is in `supersedes` up to here. */
  resolves: countSchema.optional(),
  /**
   * An act with `refused` was denied, but is recorded because it still changed the doc. One with `regrant` was accepted
   * on a superseded branch, and counts here under that grant.
   */
  acts: z.array(signedSchema.extend({ refused: refusalSchema.optional(), regrant: countSchema.optional() })),
  /** A Yjs update for each doc that changed. A large one is a blob, so that every commit is small enough to gossip. */
  updates: z.array(z.object({ doc: docNameSchema, update: z.union([bytesSchema, blobRefSchema]) })),
  blobs: z.array(attachmentSchema),
});
export type CommitBody = z.infer<typeof commitBodySchema>;

export interface CommittedAct extends Act {
  readonly refused?: Refusal;
  readonly regrant?: number;
}

/** The act as it counts on another branch. Its signed bytes stay as they are. */
export const regranted = (act: Act, grant: number): CommittedAct => ({
  ...act,
  intent: { ...act.intent, grant },
  regrant: grant,
});

export interface Commit extends Omit<CommitBody, 'acts' | 'log'> {
  readonly log: LogId;
  readonly hash: Hash;
  readonly acts: CommittedAct[];
  readonly successor?: Did;
  /** The voters who signed its `votes`. */
  readonly electors?: readonly Did[];
  readonly signed: Signed;
}

/** Commits that follow one another, from where they part from another copy of their log. */
export type Branch = readonly [Commit, ...Commit[]];

/** Every blob that a commit refers to. Voters and successors fetch all of them; other members skip the `lazy` ones. */
export function blobsOf({ blobs, updates }: Pick<CommitBody, 'blobs' | 'updates'>): Attachment[] {
  return [...blobs, ...updates.flatMap(({ update }) => (update instanceof Uint8Array ? [] : update))];
}

/** Those that a member must be able to get. The rest belong to acts in an agent's queue, and matter only while they wait. */
export function lastingBlobsOf(commit: Pick<Commit, 'log' | 'blobs' | 'updates' | 'supersedes'>): Attachment[] {
  return blobsOf(kindOf(commit.log) === 'agent' && !commit.supersedes ? { ...commit, blobs: [] } : commit);
}

/**
 * The successor and the voters that a commit names. Undefined if the consent or a vote is forged, or is for another
 * log, term or candidate.
 */
export function successionIn(
  body: Omit<CommitBody, 'acts'>,
  log: LogId,
): Pick<Commit, 'successor' | 'electors'> | undefined {
  const consent = body.consent && openSigned(consentSchema, body.consent, 'consent', body.room);
  if (body.consent && (consent?.log !== log || consent.handover !== body.handovers)) return undefined;
  const electors: Did[] = [];
  for (const signed of body.votes ?? []) {
    const vote = openSigned(voteSchema, signed, 'vote', body.room);
    if (vote?.log !== log || vote.term !== body.term || vote.candidate !== body.by) return undefined;
    electors.push(vote.by);
  }
  return { successor: consent?.by, electors };
}

export function logIdOf(body: Pick<CommitBody, 'room' | 'by'>, charter: Charter, hash: Hash): LogId {
  return charter.kind === 'agent' ? agentLogId(body.room, body.by) : idOf(charter.kind, hash);
}

/**
 * The commit, if it is well formed, meant for this room, and it and all its acts are signed by whom they name.
 * Whether its signer leads the log is a question about the commits before it: see `follows`.
 */
export function openCommit(signed: Signed, room: string, cache?: SignatureCache): Commit | undefined {
  if (signed.body.length > LIMITS.commitBytes) return undefined;
  const hash = hashOf(signed.body);
  const body = openSigned(commitBodySchema, signed, 'commit', room, cache, hash);
  if (body?.room !== room) return undefined;

  const isFirst = body.seq === 0;
  if (isFirst === !body.charter || isFirst !== !body.prev || isFirst !== !body.log) return undefined;
  // Members take the first voter for the creator when they decide whom to trust.
  const [creator = body.by] = body.charter?.voters ?? [];
  if (creator !== body.by) return undefined;
  const log = body.charter ? logIdOf(body, body.charter, hash) : (body.log as LogId);

  const acts: CommittedAct[] = [];
  for (const entry of body.acts) {
    const act = openAct(entry, room, cache);
    if (act?.log !== log) return undefined;
    if (entry.refused) acts.push({ ...act, refused: entry.refused });
    else acts.push(entry.regrant === undefined ? act : regranted(act, entry.regrant));
  }
  const succession = successionIn(body, log);
  return succession && Object.assign(body, succession, { log, hash, acts, signed });
}

export const headSchema = z.object({
  log: logIdSchema,
  handovers: countSchema,
  resolutions: countSchema.optional(),
  term: countSchema,
  seq: countSchema,
  hash: hashSchema,
  leader: didSchema,
});

/** The tip of a log, and who may write the next commit. */
export interface Head {
  readonly log: LogId;
  readonly handovers: number;
  readonly resolutions?: number;
  readonly term: number;
  readonly seq: number;
  readonly hash: Hash;
  readonly leader: Did;
}

export function headOf(commit: Omit<Commit, 'signed'>): Head {
  const { log, handovers = 0, resolutions, term, seq, hash, by, successor } = commit;
  return { log, handovers, resolutions, term, seq, hash, leader: successor ?? by };
}

/** Whether a commit extends `head` and its signer may write it. `voters` are those of the log's charter. */
export function follows(commit: Commit, head: Head | undefined, voters: readonly Did[]): boolean {
  const { by, term, successor, electors = [], handovers = 0, resolutions = 0 } = commit;
  if (!head) return commit.seq === 0 && term === 0 && handovers === 0 && resolutions === 0;
  if (commit.prev !== head.hash || commit.seq !== head.seq + 1) return false;
  if (handovers !== head.handovers + (successor ? 1 : 0)) return false;
  const before = head.resolutions ?? 0;
  if (commit.resolves === undefined ? resolutions !== before : resolutions <= before) return false;
  // Everything in an agent's log is attributed to that agent, so its leader can never change.
  if (kindOf(commit.log) === 'agent') return by === head.leader && term === head.term && !successor;
  if (successor && hasDeputies(voters) && !voters.includes(successor)) return false;
  if (term === head.term) return by === head.leader;
  const votes = voters.filter((voter) => electors.includes(voter)).length;
  return term > head.term && hasDeputies(voters) && voters.includes(by) && votes >= majorityOf(voters.length);
}

/** Above 0 if `a` has the later leader, who is the one to resolve a fork between the two. It is 0 if they have the same. */
export function compareLeaders(a: Head, b: Head): number {
  return a.handovers - b.handovers || a.term - b.term || Number(a.leader < b.leader) - Number(a.leader > b.leader);
}

export const hasMoreResolutions = (a: Pick<Head, 'resolutions'>, b: Pick<Head, 'resolutions'>): boolean =>
  (a.resolutions ?? 0) > (b.resolutions ?? 0);

/** Whether `a` is further on: with a later leader, more forks resolved, more commits, or else the lower hash. */
export function outranks(a: Head, b: Head | undefined): boolean {
  if (!b) return true;
  const lead = compareLeaders(a, b) || (a.resolutions ?? 0) - (b.resolutions ?? 0) || a.seq - b.seq;
  return lead === 0 ? a.hash < b.hash : lead > 0;
}
