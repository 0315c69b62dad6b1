/** Raft for each log of a room in which this node is a voter. All share two timers, and one frame for each peer. */
import type { Did } from '../../identity/did.js';
import { docIdOf, type LogId, MAIN_DOC } from '../../protocol/ids.js';
import type { RaftMessage } from '../../protocol/messages.js';
import { runsOf, sizeOf } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { hasDeputies } from '../../protocol/succession.js';
import type { HardState } from '../../rules/election/voting.js';
import type { Table } from '../../state/store.js';
import type { LedgerView } from '../log/ledger.js';
import type { RaftRole } from '../log/log-state.js';
import type { Entropy } from '../ports/index.js';
import { randomShare } from '../shared/random.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import { stepPruned } from './pruned-voter.js';
import { Raft, type RaftOutput } from './raft.js';
import { ELECTION_TIMEOUT_MS } from './raft-leader.js';

const HEARTBEAT_MS = 1_000;
/** More than any message takes apart from its commits. */
const MESSAGE_BYTES = 512;

export const bytesOf = (message: RaftMessage): number =>
  (message.type === 'append' ? message.commits : []).reduce((sum, commit) => sum + sizeOf(commit), MESSAGE_BYTES);

interface Group {
  readonly raft: Raft;
  /** When its log last changed, or somebody wanted it to. */
  usedAt: number;
  /** When an act last came that a leader must decide, even though the log has finished. */
  neededAt?: number;
}

export class RaftGroups {
  readonly #groups = new Map<LogId, Group>();
  readonly #changed = new Set<LogId>();
  readonly #outgoing = new Map<Did, RaftMessage[]>();
  readonly #heartbeat: Timer;
  readonly #election: Timer;
  readonly #soon: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly entropy: Entropy,
    private readonly hardStates: Table<HardState>,
  ) {
    this.#heartbeat = ready.timer();
    this.#election = ready.timer();
    this.#soon = ready.timer();
  }

  /** Call when a log has changed, or an act has come for it. Raft is stopped for a finished log, and this starts it again. */
  wake(log: LogId, { needsLeader = false } = {}): Raft | undefined {
    const usedAt = this.ready.time.monotonic();
    let raft = this.#groups.get(log)?.raft;
    const voters = raft ? [] : this.ledger.logs.voters(log);
    if (this.#isVoterAmong(voters) && this.ledger.stateOf(log) !== 'unsupported')
      raft = new Raft(log, voters, this.signer, this.ledger, this.#hardStateOf(log), usedAt);
    if (!raft) return undefined;
    this.#groups.set(log, { raft, usedAt, neededAt: needsLeader ? usedAt : this.#groups.get(log)?.neededAt });
    this.#changed.add(log);
    this.#soon.within(0);
    return raft;
  }

  /** Each group starts afresh when it is next woken. */
  stop(logs: Iterable<LogId> = this.#groups.keys()): void {
    for (const log of logs) if (this.#groups.delete(log)) this.#changed.add(log);
  }

  /** From now on this node votes and leads as if a restore had cost it nothing. */
  recoverAlone(): void {
    for (const [log, { raft }] of this.#groups) {
      raft.endRecovery();
      this.hardStates.put(log, raft.hardState);
      this.wake(log);
    }
  }

  /** `from` must be a peer that the transport has authenticated. */
  step(from: Did, message: RaftMessage): RaftOutput {
    const { log } = message;
    const { logs } = this.ledger;
    const isRequest = message.type === 'append' || message.type === 'requestVote';
    const state = this.ledger.stateOf(log);
    const pruned = state === 'pruned' ? logs.pruned(log) : undefined;
    if (state === 'following' && !logs.head(log)) return isRequest ? { needs: 'commits' } : {};
    const voters = pruned?.voters ?? logs.voters(log);
    if (state === 'quarantined' || from === this.self.did || !voters.includes(from) || !this.#isVoterAmong(voters))
      return {};
    if (pruned) return this.#queue(stepPruned(pruned.head, from, message));

    const raft = isRequest ? this.wake(log) : this.#groups.get(log)?.raft;
    if (!raft) return {};
    const before = raft.hardState;
    const output = raft.step(from, message, this.ready.time.monotonic());
    if (raft.hardState !== before) this.hardStates.put(log, raft.hardState);
    // A response says what is on the disk.
    if (isRequest || raft.hardState !== before) this.ready.mustSync = true;
    this.#changed.add(log);
    return this.#queue(output);
  }

  /** Returns this node's role in each log for which that may have changed. */
  tick(): [LogId, RaftRole][] {
    const due = { heartbeat: this.#heartbeat.fires(), election: this.#election.fires() };
    const logs = [...(due.heartbeat || due.election ? this.#groups.keys() : this.#changed)];
    this.#changed.clear();
    this.#soon.clear();
    if (logs.length === 0) return [];

    const now = this.ready.time.monotonic();
    const roles = logs.map((log): [LogId, RaftRole] => [log, this.#tickOne(log, now, due)]);
    this.#heartbeat.within(HEARTBEAT_MS);
    // Followers look at uneven times, so that two of them seldom stand at once.
    if (!this.#election.isSet) this.#election.within(HEARTBEAT_MS * (0.5 + randomShare(this.entropy)));
    return roles;
  }

  /** Only over direct connections, since no other member may see a commit that might never be committed. */
  flush(): void {
    for (const [to, all] of this.#outgoing) {
      if (!this.roster.neighbours.has(to)) continue;
      for (const messages of runsOf(all, bytesOf)) this.ready.sendDirect([to], { type: 'raft', messages });
    }
    this.#outgoing.clear();
  }

  #hardStateOf(log: LogId): HardState {
    const stored = this.hardStates.get(log) ?? { term: 0 };
    if (!this.ledger.mayLackCommits(log)) return stored;
    const restored = { ...stored, isRestored: true };
    this.hardStates.put(log, restored);
    return restored;
  }

  #tickOne(log: LogId, now: number, due: { heartbeat: boolean; election: boolean }): RaftRole {
    const group = this.#groups.get(log);
    if (group && !this.ledger.isHeld && this.ledger.logs.head(log) && !this.ledger.quarantined.has(log)) {
      const isNeeded = group.neededAt !== undefined && now - group.neededAt < ELECTION_TIMEOUT_MS;
      const isFinished = !isNeeded && this.#isFinished(log, group.raft);
      if (!isFinished || now - group.usedAt < ELECTION_TIMEOUT_MS) {
        this.#queue(group.raft.tick(now, due, isFinished));
        return group.raft.role(now);
      }
    }
    this.#groups.delete(log);
    return 'following';
  }

  #queue(output: RaftOutput): RaftOutput {
    for (const [to, message] of output.messages ?? []) {
      const queued = this.#outgoing.get(to);
      if (queued) queued.push(message);
      else this.#outgoing.set(to, [message]);
    }
    return output;
  }

  #isFinished(log: LogId, raft: Raft): boolean {
    if (raft.isBetweenTerms || this.ledger.logs.tails.of(log).length > 0) return false;
    return !this.ledger.parked.get(log) && this.ledger.doc(docIdOf(log, MAIN_DOC))?.state.finished === true;
  }

  /** An agent is a voter only for a creator whom it trusts, or anyone could make it lead their work. */
  #isVoterAmong(voters: readonly Did[]): boolean {
    return (
      !this.ledger.isHeld && hasDeputies(voters) && voters.includes(this.self.did) && this.self.trusts(voters[0] as Did)
    );
  }
}
