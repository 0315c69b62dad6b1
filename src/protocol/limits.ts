const KiB = 1024;
const MiB = 1024 * KiB;
const GiB = 1024 * MiB;

/** Size limits on input from users and peers. `docs/sdk.md` lists them for users. */
export const LIMITS = {
  /** Those that are added as it runs included. */
  stepsPerChain: 25_000,
  signalsPerChain: 25_000,
  stepIdChars: 200,
  nameChars: 200,
  goalChars: 100_000,
  reasonChars: 2_000,
  /** A question for a person, or its answer. */
  questionChars: 16_000,
  choices: 50,
  /** A signed retry of a step that has failed starts the count again. */
  questionsPerStep: 50,
  capabilities: 100,
  trustedAgents: 1_000,
  /** Addresses in one heartbeat. */
  addresses: 8,
  concurrency: 1_000,
  retries: 10_000,
  artifactsPerResult: 1_000,
  /** One memo, text artifact or plan. */
  contentBytes: 64 * MiB,
  /** A file artifact, or all the files of a folder. */
  fileBytes: 4 * GiB,
  entriesPerFolder: 100_000,
  manifestBytes: 16 * MiB,
  /** An artifact's name, or one name in a folder. */
  fileNameBytes: 255,
  /** A memo or plan up to this size travels inside its act or commit; a larger one travels as a blob. */
  inlineTextBytes: 2 * KiB,
  inlineUpdateBytes: 192 * KiB,
  /** Every member fetches an artifact up to this size at once, and a larger one when asked. */
  eagerArtifactBytes: 64 * KiB,
  blobChunkBytes: 256 * KiB,
  actBytes: 256 * KiB,
  commitBytes: 1536 * KiB,
  /** One message between peers, by gossip or on a stream. */
  frameBytes: 2 * MiB,
  itemsPerSignature: 64,
} as const;

/** What one attempt writes as it works. */
export const OUTPUT_LIMITS = {
  /** Of longer output, the first `headBytes` and the end are kept. */
  keptBytes: MiB,
  headBytes: 256 * KiB,
  /** The rate at which it is masked and passed on: at first, and once it is longer than what is kept. */
  charsPerSecond: MiB,
  floodCharsPerSecond: 128 * KiB,
  /** One answer to a follower, and the longest that a holder waits to have one. */
  answerBytes: 256 * KiB,
  waitMs: 3_000,
} as const;

/** Up to `burst` at once, and `perSecond` in the long run. */
export interface Rate {
  readonly burst: number;
  readonly perSecond: number;
}

export interface QueryBounds {
  readonly queries: Rate;
  readonly answerBytes: Rate;
}

/** What one peer can cost a node, in each room. `docs/bounds.md` says who is charged, and what happens beyond each. */
export const BOUNDS = {
  directFrames: { burst: 100_000, perSecond: 20_000 },
  directBytes: { burst: GiB, perSecond: 512 * MiB },
  /** Frames wait while a room's loop syncs. One counts as at least `minFrameBytes`. */
  waitingFrameBytes: 128 * MiB,
  minFrameBytes: KiB,
  neighbour: { queries: { burst: 20_000, perSecond: 5_000 }, answerBytes: { burst: 512 * MiB, perSecond: 256 * MiB } },
  /**
   * Far below the direct bounds. Otherwise queries forged in a member's name could draw so many answers that the member
   * would rate-limit the node that sends them.
   */
  relayed: { queries: { burst: 4_000, perSecond: 1_000 }, answerBytes: { burst: 256 * MiB, perSecond: 64 * MiB } },
  /** All the commits that a node passes on down leaders' routes. Far below the direct bounds, for the same reason. */
  forwardedBytes: { burst: 128 * MiB, perSecond: 64 * MiB },
  minForwardedBytes: 16 * KiB,
  openCostlyQueries: 32,
  /** Queries that wait for an attempt's output, and the output sent. What is relayed passes through the whole room. */
  openOutputQueries: 1_024,
  outputBytes: { burst: 16 * MiB, perSecond: 4 * MiB },
  relayedOutputBytes: { burst: 2 * MiB, perSecond: 128 * KiB },

  beats: { burst: 2_000, perSecond: 200 },
  liveMembers: 1_000,
  rememberedMembers: 2_000,
  /** A node redials this many live members, and this many absent ones. */
  dialledMembers: 8,
  dialledVoters: 64,
  /** Those that a node starts or answers with for each peer, and those that it reads from each. */
  keyNotes: { burst: 16, perSecond: 2 },
  keyNotesRead: { burst: 128, perSecond: 16 },
  statementsPerNote: 64,
  /** A statement counts as at least `minStatementBytes`. */
  statementBytesPerSigner: 32 * MiB,
  minStatementBytes: 8 * KiB,
  /** From the founder to an admin. */
  appointmentsInLine: 16,

  /** An act counts as at least `minActBytes`, which bounds their number too. */
  waitingActBytesPerAgent: 64 * MiB,
  waitingActBytes: 512 * MiB,
  minActBytes: 16 * KiB,
  unconfirmedRefusals: 20_000,
  standingClaims: { burst: 8, perSecond: 1 },
  followingAnswers: { burst: 16, perSecond: 8 },
  actsOnOneStep: { burst: 1_000, perSecond: 10 },

  /** A commit counts as at least `minCommitBytes`. */
  waitingCommitBytes: 32 * MiB,
  minCommitBytes: 2 * KiB,
  fetchingBlobBytes: 512 * MiB,
  searches: { burst: 500, perSecond: 50 },
  /** Of one log, for one member: signed at its request, or fetched from it. */
  snapshots: { burst: 8, perSecond: 0.05 },
  forkSearchBytes: 256 * MiB,
  forksPerLeader: 64,
  quarantinedLogsPerLeader: 64,

  /** The defaults of two node settings, and the share of them that a leader outside `trust` gets. */
  storedBytesPerLeader: 16 * GiB,
  unfinishedDocsPerLeader: 25_000,
  untrustedShare: 1 / 8,
} as const;

export function formatBytes(bytes: number): string {
  if (bytes >= GiB) return `${Number((bytes / GiB).toFixed(1))} GiB`;
  if (bytes >= MiB) return `${Number((bytes / MiB).toFixed(1))} MiB`;
  return bytes >= KiB ? `${Number((bytes / KiB).toFixed(1))} KiB` : `${bytes} B`;
}

/** The least that a node may be set to. */
export const MIN_LEASE_MS = 100;
export const MIN_RETENTION_MS = 1_000;
/** Limits on the values, schemas and expressions in plans. Every member must agree on them: see `docs/expressions.md`. */
export const VALUE_LIMITS = {
  bytes: 4 * MiB,
  depth: 64,
  params: 100,
  /** With every `$ref` replaced by its target. */
  schemaBytes: 256 * KiB,
  /** In the units of `src/values/meter.ts`, as are the other costs. */
  schemaReadingCost: 400_000,
  schemaFittingCost: 2_500_000,
  patternChars: 1_000,
  /** Characters and classes, with counted repeats written out. */
  patternAtoms: 2_000,
  expressionChars: 2_000,
  expressionDepth: 64,
  expressionCheckingCost: 200_000,
  expressionCost: 1_000_000,
  /** Of reading and checking all the schemas and expressions among the steps that one result adds. */
  addedStepsCost: 1_000_000,
  /** Of a map key that an expression computes. */
  keyChars: 4_000,
} as const;
