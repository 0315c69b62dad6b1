/** The messages that members of a room send each other, encrypted with the room's key. */

import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { refusalSchema } from './act.js';
import { bytesSchema, countSchema, hashSchema } from './codec.js';
import { headSchema, timeSchema } from './commit.js';
import { artifactCidSchema } from './content.js';
import { endingProofSchema } from './ending.js';
import { featuresSchema } from './features.js';
import { logIdSchema } from './ids.js';
import { capabilitiesSchema } from './intents.js';
import { LIMITS } from './limits.js';
import { attemptNameSchema } from './output.js';
import { neighbourTagsSchema, routeSchema } from './route.js';
import { signedSchema } from './signed.js';
import { snapshotProofSchema } from './snapshot.js';

/** Logs are sorted into buckets by the first byte of their ID's hash, and members compare one digest per bucket. */
export const BUCKETS = 256;
export const LOGS_PER_PULL = 64;
export const TWINS_NAMED = 4;
export const ENDINGS_PER_QUERY = 1_024;

const grantRefsSchema = z.array(z.tuple([z.string(), z.string(), countSchema]));

/** A heartbeat. It shows that an agent is live, and renews the leases that it lists. It is signed, and never stored. */
export const beatSchema = z.object({
  by: didSchema,
  boot: z.string().max(LIMITS.nameChars),
  /** By the agent's own clock, and compared only with its earlier values, to detect a replayed beat of an old boot. */
  bootedAt: countSchema,
  counter: countSchema,
  name: z.string().max(LIMITS.nameChars),
  /** The first release sends neither. */
  version: z
    .string()
    .regex(/^[\w.+-]{1,64}$/)
    .optional(),
  features: featuresSchema.optional(),
  capabilities: capabilitiesSchema,
  /** Set if its workers run only named commands, though it takes other steps by hand. */
  isRunOnly: z.boolean().optional(),
  addresses: z.array(z.string().max(LIMITS.reasonChars)).max(LIMITS.addresses),
  /** How many members it is connected to, and some of them. Only an agent that forwards commits gives these. */
  neighbourCount: countSchema.optional(),
  neighbourTags: neighbourTagsSchema.optional(),
  /** Left out by an agent that works with anyone. */
  trust: z.array(didSchema).max(LIMITS.trustedAgents).optional(),
  /** How many steps its workers run at once, and how many more they could start now. */
  slots: countSchema,
  free: countSchema,
  takesSteps: z.boolean(),
  /** Set at its daily limit of steps: when it can work again, by its own clock. For display only. */
  cappedUntil: timeSchema.optional(),
  holding: grantRefsSchema,
  /** Those of `holding` that have had their approval, and wait for a slot in which to go on. */
  queued: grantRefsSchema.optional(),
  /** Those of `holding` that have written output, each with how many milliseconds ago it last did. */
  wrote: z.array(z.tuple([z.string(), z.string(), countSchema, countSchema])).optional(),
  /** Set if the next beat may take longer than usual: how long. The receiver caps the value. */
  restMs: countSchema.optional(),
  /** The latest beat that it has heard from each other run of its own key, and how it ranks itself against that run. */
  twins: z
    .array(z.object({ boot: z.string().max(LIMITS.nameChars), counter: countSchema, seniority: countSchema }))
    .max(TWINS_NAMED)
    .optional(),
  /** Set by a run that gives way to another. Its beats are only for that other, and show no presence. */
  isHeld: z.boolean().optional(),
  leaving: z.boolean(),
  /** The digest of its statements about members, if it has any. */
  statements: hashSchema.optional(),
  /** The fingerprint of the room's secret, if it has seen a removed key use that. */
  exposed: hashSchema.optional(),
  /** The node that runs this agent. */
  owner: didSchema.optional(),
});
export type Beat = z.infer<typeof beatSchema>;

/** A chain, one of its steps, and a grant of that step. */
export type GrantRef = Beat['holding'][number];

/** A refusal is signed by the leader. Otherwise any member could forge one and make a worker drop its result. */
export const refusalNoteSchema = refusalSchema.extend({ by: didSchema, act: hashSchema });

const querySchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('digests'), root: z.string() }),
  z.object({ type: z.literal('heads'), buckets: z.array(countSchema.max(BUCKETS - 1)).max(BUCKETS) }),
  z.object({
    type: z.literal('commits'),
    wants: z.array(z.object({ log: logIdSchema, from: countSchema })).max(LOGS_PER_PULL),
  }),
  z.object({ type: z.literal('hold'), log: logIdSchema, seq: countSchema }),
  /** To a log's leader: the sender's copy ends with this commit, and it has met another. */
  z.object({ type: z.literal('fork'), head: signedSchema }),
  z.object({ type: z.literal('endings'), logs: z.array(logIdSchema).max(ENDINGS_PER_QUERY) }),
  z.object({ type: z.literal('snapshot'), log: logIdSchema, seq: countSchema.optional() }),
  z.object({ type: z.literal('chunk'), cid: artifactCidSchema, index: countSchema }),
  z.object({ type: z.literal('manifest'), cid: artifactCidSchema, index: countSchema }),
  /** To an attempt's holder, who waits up to `waitMs` for there to be text past `from`, or for the attempt's end. */
  z.object({
    type: z.literal('output'),
    ...attemptNameSchema.shape,
    from: countSchema,
    until: z.enum(['text', 'end']),
    waitMs: countSchema,
  }),
]);
export type Query = z.infer<typeof querySchema>;
export type QueryOf<Type extends Query['type']> = Extract<Query, { type: Type }>;

export const ANSWERS = {
  /** Empty if the roots are equal. */
  digests: z.array(z.string()).max(BUCKETS),
  /** The heads in the first `covered` of the buckets asked for. */
  heads: z.object({ covered: countSchema.min(1), heads: z.array(headSchema) }),
  /** As many as fit in a frame, log by log and in order. */
  commits: z.array(signedSchema),
  chunk: bytesSchema.nullable(),
  manifest: bytesSchema.nullable(),
  endings: z.array(endingProofSchema).max(ENDINGS_PER_QUERY),
  snapshot: snapshotProofSchema.nullable(),
  fork: z.null(),
  output: signedSchema.nullable(),
  /** With neither, it is still fetching. */
  hold: z.object({
    consent: signedSchema.optional(),
    hash: hashSchema.optional(),
    objection: z.string().max(LIMITS.nameChars).optional(),
  }),
};
export type AnswerTo<Type extends Query['type']> = z.infer<(typeof ANSWERS)[Type]>;

const ofLog = { log: logIdSchema, term: countSchema };
/** The last commit that the sender has stored. */
const tipSchema = z.object({ term: countSchema, seq: countSchema });

/** Raft's four messages. `term` is the sender's, except in a pre-vote, which names the term that it would begin. */
const raftMessageSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('append'),
    ...ofLog,
    prev: z.object({ seq: countSchema, hash: hashSchema }),
    /** Stored by the leader, and not yet committed. With none, this is a heartbeat. */
    commits: z.array(signedSchema),
    committed: countSchema,
    hearsMajority: z.boolean(),
  }),
  /** `matched` is the last commit that the voter has on its disk. It is left out if the append was refused. */
  z.object({ type: z.literal('appendResponse'), ...ofLog, matched: countSchema.optional() }),
  z.object({
    type: z.literal('requestVote'),
    ...ofLog,
    tip: tipSchema,
    isPreVote: z.boolean(),
  }),
  /** A grant has the signed `vote`, or for a pre-vote the term that it is for. */
  z.object({
    type: z.literal('voteResponse'),
    ...ofLog,
    tip: tipSchema,
    vote: signedSchema.optional(),
    preVoteFor: countSchema.optional(),
  }),
]);
export type RaftMessage = z.infer<typeof raftMessageSchema>;
export type RaftMessageOf<Type extends RaftMessage['type']> = Extract<RaftMessage, { type: Type }>;

const RAFT_TYPES: unknown[] = raftMessageSchema.options.map(({ shape }) => shape.type.value);

/** One frame carries the messages of many logs, so one of a later release's types must not take the rest with it. */
const raftMessagesSchema = z.preprocess(
  (list) => (Array.isArray(list) ? list.filter((message) => RAFT_TYPES.includes(message?.type)) : list),
  z.array(raftMessageSchema),
);

const messageSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('beat'), beat: signedSchema }),
  z.object({ type: z.literal('acts'), acts: z.array(signedSchema) }),
  z.object({ type: z.literal('claimWanted'), leader: didSchema }),
  z.object({ type: z.literal('claim'), claim: signedSchema }),
  z.object({
    type: z.literal('followingWanted'),
    leader: didSchema,
    logs: z.array(z.tuple([logIdSchema, countSchema])).max(LOGS_PER_PULL),
  }),
  /** Not signed, since a false one only costs a grant that is missed. */
  z.object({ type: z.literal('following'), by: didSchema, logs: z.array(logIdSchema).max(LOGS_PER_PULL) }),
  z.object({ type: z.literal('refusals'), refusals: z.array(signedSchema) }),
  /** `route` names those to whom the receiver is to pass them on. */
  z.object({ type: z.literal('commits'), commits: z.array(signedSchema), route: routeSchema.optional() }),
  z.object({ type: z.literal('raft'), messages: raftMessagesSchema }),
  z.object({ type: z.literal('query'), id: z.string().max(64), query: querySchema }),
  z.object({ type: z.literal('answer'), id: z.string().max(64), answer: z.unknown().optional() }),
]);

/** A message or query that this release cannot read is ignored. Its frame still shows that the sender has the secret. */
const unknownMessageSchema = z.object({ type: z.string() }).transform(() => ({ type: 'unknown' as const }));

export type Message = z.infer<typeof messageSchema | typeof unknownMessageSchema>;
export type MessageOf<Type extends Message['type']> = Extract<Message, { type: Type }>;

export const envelopeSchema = z.object({
  message: z.union([messageSchema, unknownMessageSchema]),
  /** Set when gossip carries a message between two members who are not connected. `from` is only a reply address. */
  relay: z.object({ from: didSchema, to: didSchema }).optional(),
});
export type Envelope = z.infer<typeof envelopeSchema>;
