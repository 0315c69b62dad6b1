import type { Did } from '../../identity/did.js';
import { agentLogId, type LogId } from '../../protocol/ids.js';
import { hasDeputies } from '../../protocol/succession.js';
import type { Logs } from '../../state/logs.js';
import type { Requirements } from '../../state/requirements.js';
import type { Restore } from './restore.js';

/** What this node may do with one log. It writes to a log only while `leading`. */
export type LogState =
  /** It would lead or vote, but first lets members return any commits that a restore or a repair has cost it. */
  | 'recovering'
  /** Another agent leads the log, or this node has never seen it. */
  | 'following'
  /** The log has deputies, and this node seeks a majority of them: in an election, or as their leader. */
  | 'candidate'
  | 'leading'
  /** A commit could not be applied, so the log stops before it. A restart tries again. */
  | 'quarantined'
  /** It requires a feature that this node lacks, so its commits are only stored and forwarded. */
  | 'unsupported'
  /** Only its head is kept. */
  | 'pruned';

export type RaftRole = Extract<LogState, 'recovering' | 'following' | 'candidate' | 'leading'>;

export class LogStates {
  readonly quarantined = new Map<LogId, string>();
  /** Logs of which a rival branch has been found. Whatever this node wrote to one meanwhile might be superseded. */
  readonly forked = new Set<LogId>();
  readonly #roles = new Map<LogId, RaftRole>();
  readonly #did: Did;
  readonly #agentLog: LogId;
  /** Every start waits a moment for members, since a restore cannot always be detected. */
  #isStarting = true;

  constructor(
    private readonly logs: Logs,
    private readonly restore: Restore,
    private readonly gaps: { isOpen(log: LogId): boolean },
    private readonly requirements: Requirements,
    { did, room }: { did: Did; room: string },
  ) {
    this.#did = did;
    this.#agentLog = agentLogId(room, did);
  }

  of(log: LogId): LogState {
    if (this.quarantined.has(log)) return 'quarantined';
    const tip = this.logs.tip(log);
    if (!tip && this.logs.pruned(log)) return 'pruned';
    if (tip && this.requirements.missing(log).length > 0) return 'unsupported';
    // It ended in commits that this node never had, so nothing can be written after those that it has.
    if (this.logs.missed.get(log)) return 'following';
    const role = this.#roles.get(log);
    if (role === 'recovering') return role;
    // An agent leads its own log before that has a first commit. Its records are sets, so a fork of it loses nothing.
    if (log === this.#agentLog) return this.#isStarting || this.restore.isHeld ? 'recovering' : 'leading';
    if (tip?.leader !== this.#did) return role === 'candidate' ? role : 'following';
    const hasVoters = hasDeputies(this.logs.voters(log));
    if (this.restore.isHeld || this.forked.has(log) || this.gaps.isOpen(log)) return 'recovering';
    if (hasVoters && role !== 'leading') return 'candidate';
    return this.#isStarting || (!hasVoters && this.restore.mayLackCommits(log)) ? 'recovering' : 'leading';
  }

  /** Whether a log is `recovering` for longer than the wait at each start. */
  awaitsMembers(log: LogId): boolean {
    return !this.#isStarting && this.of(log) === 'recovering';
  }

  /** Returns whether the role is new. */
  setRole(log: LogId, role: RaftRole): boolean {
    const isNew = role !== (this.#roles.get(log) ?? 'following');
    if (role === 'following') this.#roles.delete(log);
    else this.#roles.set(log, role);
    return isNew;
  }

  quarantine(log: LogId, reason: string): void {
    this.quarantined.set(log, reason);
  }

  endStart(): void {
    this.#isStarting = false;
  }
}
