import type { Did } from '../../identity/did.js';
import type { Job } from '../../job.js';
import type { Hash } from '../../protocol/codec.js';
import type { Branch, Commit } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import type { ProvenEnding } from '../../protocol/ending.js';
import type { LogId } from '../../protocol/ids.js';
import type { Message } from '../../protocol/messages.js';
import type { Snapshot } from '../../protocol/snapshot.js';
import type { Holders } from '../../rules/fork.js';
import type { Submit } from '../shared/input-queue.js';
import type { Ask } from '../shared/requests.js';

/** `behind` if the neighbour has more of a log that this node leads, which could not be taken. */
export type SyncOutcome = 'unanswered' | 'behind' | 'caught up';

/** What replication's tasks ask of the loop. A task takes several round trips, and does no I/O of its own. */
export interface ReplicationInputs {
  send(to: Did, message: Message): void;
  /** Resolves once all that has been written is on the disk. */
  flush(): void;
  /** Appends each commit that is the next of its log and has its blobs, and returns the others. */
  append(commits: readonly Commit[]): Commit[];
  /** Whether the writer's quota has room for a commit and the blobs that it lacks. */
  admit(commit: Commit, missing: readonly BlobRef[]): boolean;
  hasSpace(writer: Did, bytes: number): boolean;
  /** Counts blobs that have been fetched toward a writer's quota. */
  charge(writer: Did, blobs: readonly BlobRef[]): void;
  /** Counts a file toward a writer's quota before it is fetched. Returns whether there was room. */
  reserve(writer: Did, file: BlobRef): boolean;
  /** Takes a rival branch if it has superseded this node's, and otherwise reports the fork. Returns whether it was taken. */
  meetBranch(branch: Branch): boolean;
  /** Keeps this node from writing to a log while it fetches a rival branch. */
  holdLog(log: LogId, isHeld: boolean): void;
  /** For the log's leader. */
  resolveFork(rival: Branch, holders: Holders): void;
  /** Takes back the whole of a pruned log, unless its head has changed or one of `blobs` is not here. */
  unprune(commits: readonly [Commit, ...Commit[]], blobs: readonly BlobRef[], prunedHead: Hash): void;
  /** Shows a log as ended, whose last commits the other members have pruned. */
  missedEnding(ending: ProvenEnding): void;
  /** Skips to a snapshot if `isStillWanted`, and returns whether it did. */
  adopt(snapshot: Snapshot, data: Uint8Array, isStillWanted: () => boolean): boolean;
  runSlice(job: Job<unknown>): { result: unknown } | undefined;
  /** A comparison with a neighbour has ended. */
  synced(peer: Did, outcome: SyncOutcome): void;
}

export interface Loop {
  readonly submit: Submit<ReplicationInputs>;
  readonly ask: Ask;
}
