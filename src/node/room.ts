/** A joined room as the operations see it: what they may submit to its loop, and what they may read. */

import type { SocietyError } from '../errors.js';
import type { Did } from '../identity/did.js';
import type { Receipt, Warning } from '../operations/shapes.js';
import type { Act } from '../protocol/act.js';
import type { Charter } from '../protocol/commit.js';
import type { Attachment, BlobRef } from '../protocol/content.js';
import type { LogId } from '../protocol/ids.js';
import type { Intent, Usage } from '../protocol/intents.js';
import type { GrantRef, Query, RaftMessage } from '../protocol/messages.js';
import type { RoomKey } from '../protocol/room.js';
import type { Signed } from '../protocol/signed.js';
import type { Signer } from '../protocol/signer.js';
import type { Response } from '../rules/chain/responses.js';
import type { Standing } from '../rules/members/standing.js';
import type { Reflection } from '../rules/mission/reflection.js';
import type { Change } from '../rules/tables.js';
import type { ChainDoc, Doc } from '../state/doc.js';
import type { AgentWrite } from './leader/agent-log.js';
import type { Checked } from './leader/result-check.js';
import type { Candidate } from './log/candidates.js';
import type { LedgerView } from './log/ledger.js';
import type { Sweeper } from './log/sweeper.js';
import type { Amendment } from './membership/amendments.js';
import type { Members } from './membership/members.js';
import type { Presence } from './membership/presence.js';
import type { AgentSpending } from './projections/agent-spending.js';
import type { Knowledge } from './projections/knowledge.js';
import type { Quotas } from './projections/quotas.js';
import type { WantedFile } from './replication/file-transfer.js';
import type { ReplicationInputs } from './replication/inputs.js';
import type { StoredFiles } from './replication/stored-files.js';
import type { Post, Submit } from './shared/input-queue.js';
import type { LiveOutput } from './shared/live-output.js';
import type { Ask } from './shared/requests.js';
import type { Roster } from './shared/roster.js';
import type { Self } from './shared/self.js';
import type { RunningAttempt } from './worker/attempt.js';
import type { AttemptTracker, StepChoice } from './worker/attempt-tracker.js';
import type { Fallback, Outbox } from './worker/outbox.js';

/** Everything that can happen to a room. */
export interface Inputs extends ReplicationInputs {
  // From the network.
  frame(from: Did, frame: Uint8Array, isDirect: boolean): void;
  subscribed(peer: Did): void;
  disconnected(peer: Did): void;

  // From the operations.
  /** Asks a doc's leader for a change, whether that is this node or another. */
  act(doc: Doc, intent: Intent, fallback?: Fallback): Promise<Receipt>;
  /** The act that approves, denies or answers. It is refused while a different response waits for the leader. */
  respond(doc: Doc, response: Response): Promise<Receipt>;
  claim(doc: ChainDoc, choice: StepChoice): Promise<RunningAttempt>;
  reportUsage(attempt: GrantRef, usage: Usage): Promise<Receipt>;
  /** What this agent can take on has changed. */
  offer(change?: 'leaving'): void;
  create(charter: Charter, records: Change[], blobs: Attachment[]): Promise<Doc>;
  contribute(write: AgentWrite): Promise<void>;
  handOver(log: LogId, consent: Signed): Promise<void>;
  /** The key of an invite to this room. */
  invited(key: RoomKey): void;
  /** Returns whether the statements were made. */
  amend(amendments: readonly Amendment[]): boolean;
  /** Stops waiting for members to confirm what a restored node holds. */
  recover(): void;
  /** While another copy of this node runs, it signs nothing. Afterwards it recovers as from a restore. */
  hold(isHeld: boolean): void;
  catchUp(): Promise<void>;
  fetchBlobs(blobs: readonly BlobRef[], likely: readonly Did[]): Promise<boolean>;
  /** Resolves to the reason if the file cannot be had. It counts toward the quota of `holder`. */
  fetchFile(file: WantedFile, holder: Did): Promise<SocietyError | undefined>;
  /** Drops finished docs from memory. */
  evict(): void;
  /** Returns each log, with the reason if it was spared. */
  prune(candidates: readonly Candidate[], sources: ReadonlySet<string>, dryRun: boolean): [LogId, string | undefined][];
  /** Gets a signed snapshot of a log as of a commit. Resolves to the reason if there is none to use. */
  snapshot(log: LogId, seq: number): Promise<string | undefined>;
  /** Prunes a log's commits as far as it has a snapshot, and no further than `seq`. */
  compact(log: LogId, seq: number): void;

  // From the loop's own tasks.
  ask(peer: Did, query: Query): Promise<unknown>;
  /** Drops what removed keys have written to these logs past their cuts. */
  cut(logs: readonly LogId[]): void;
  /** A member has been asked for what a repair could not put back. */
  settleGaps(): void;
  raft(from: Did, message: RaftMessage, fetches: number): void;
  resume(act: Act, checked: Checked | undefined): void;
  /** The blobs of a queued act have come. */
  carried(act: Act): void;
  reflected(log: LogId, cycle: number, reflection: Reflection): void;
}

export interface Room {
  readonly id: string;
  readonly submit: Submit<Inputs>;
  readonly post: Post<Inputs>;
  readonly ask: Ask;
  /** Whether its loop still takes inputs. */
  readonly isOpen: boolean;

  readonly ledger: LedgerView;
  readonly presence: Roster & Pick<Presence, 'health' | 'roleOf'>;
  readonly attempts: Readonly<Pick<AttemptTracker, 'running' | 'workload'>>;
  readonly outbox: Pick<Outbox, 'queuedCount' | 'unanswered' | 'queuedResponse' | 'answering' | 'resultsUnderWay'>;
  readonly output: Pick<LiveOutput, 'open' | 'read'>;
  readonly knowledge: Pick<Knowledge, 'pool'>;
  readonly spending: Pick<AgentSpending, 'of'>;
  readonly quotas: Pick<Quotas, 'problems'>;
  readonly signer: Pick<Signer, 'open'>;
  readonly sweeper: Sweeper;
  readonly files: StoredFiles;
  readonly key: RoomKey;
  /** Whether a removed key may hold the secret. */
  readonly isKeyUnsafe: boolean;
  readonly standing: Standing;
  /** In this room it also trusts the keys that have replaced those that it trusts. */
  readonly self: Pick<Self, 'trusts'>;
  readonly directory: Pick<Members, 'agentsOf' | 'nameOf' | 'names'>;
  readonly shutOut: Warning | undefined;
  /** Whether it has any member's address to dial. */
  readonly isDialling: boolean;
  /** Everyone known to belong, there now or not, by name where that is known. */
  members(): Map<Did, string | undefined>;
}
