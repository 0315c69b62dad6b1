/**
 * Raft with pre-votes, for one voter of one log. It does no I/O: each call takes a message or a tick with the time, and
 * returns what to store and send. The caller syncs what it stores before it sends anything or applies any commit.
 */
import type { Did } from '../../identity/did.js';
import { blobsOf, type Commit, follows, type Head, headOf } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import type { RaftMessage, RaftMessageOf } from '../../protocol/messages.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { majorityOf, type Vote, voteSchema } from '../../protocol/succession.js';
import {
  decideVote,
  type HardState,
  hardStateAt,
  mayRestoredVoterBack,
  type Tip,
  witnessesNeeded,
} from '../../rules/election/voting.js';
import type { RaftRole } from '../log/log-state.js';
import { ELECTION_TIMEOUT_MS, RaftLeader, type RaftLogs } from './raft-leader.js';

export interface RaftStorage {
  readonly logs: RaftLogs;
  readonly blobs: { has(blob: BlobRef): boolean };
  readonly cuts: { excludes(commit: Commit): boolean };
  isDraftComplete(log: LogId): boolean;
}

export interface RaftOutput {
  readonly messages?: [to: Did, message: RaftMessage][];
  /** To store in place of any uncommitted commits at their positions. */
  readonly store?: Commit[];
  readonly commit?: { readonly upTo: number; readonly asLeader: boolean };
  /** This node has won, and is to write the commit that opens the term. */
  readonly elected?: { readonly term: number; readonly votes: Signed[] };
  /** What to fetch from the sender before giving Raft the same message again. */
  readonly needs?: 'commits' | 'pruned log' | BlobRef[];
}

export class Raft {
  #hardState: HardState;
  #leader: RaftLeader | undefined;
  /** Those who would vote for this node in the next term. */
  #preVotes: Set<Did> | undefined;
  /** Those who have, in the present one. */
  #votes: Map<Did, Signed> | undefined;
  /** After a restore, how far each other voter has said that its log goes. */
  readonly #witnesses = new Map<Did, Tip>();

  /** `heardLeaderAt` is the present, since a voter that has just started gives a leader the usual time to be heard. */
  constructor(
    private readonly log: LogId,
    private readonly voters: readonly Did[],
    private readonly signer: Signer,
    private readonly storage: RaftStorage,
    hardState: HardState,
    private heardLeaderAt: number,
  ) {
    this.#hardState = hardState;
  }

  /** The caller stores this whenever it has changed. */
  get hardState(): HardState {
    return this.#hardState;
  }

  /**
   * An election that was begun must be seen through, since it has unseated the only leader who could take a retry. A
   * restored leader may have lost commits of its term, so it must be elected again.
   */
  get isBetweenTerms(): boolean {
    const { isRestored = false } = this.#hardState;
    return this.#term > this.#tip.term || (isRestored && this.#tip.leader === this.signer.did);
  }

  /** Takes it that nothing was forgotten in a restore. */
  endRecovery(): void {
    const { isRestored, ...hardState } = this.#hardState;
    if (isRestored) this.#hardState = hardState;
  }

  role(now: number): RaftRole {
    if (this.#hardState.isRestored) return 'recovering';
    if (!this.#currentLeader()) return this.#preVotes || this.#votes ? 'candidate' : 'following';
    if (this.#tip.leader !== this.signer.did) return 'following';
    return this.storage.isDraftComplete(this.log) && this.#leader?.hearsMajority(now) ? 'leading' : 'candidate';
  }

  /** Call when the log has changed, and on both timers. A log that has finished needs no new leader. */
  tick(now: number, due: { heartbeat: boolean; election: boolean }, isFinished: boolean): RaftOutput {
    const leader = this.#currentLeader();
    if (leader) return { messages: leader.appends(now, due.heartbeat) };
    if (!due.election || this.#hearsLeader(now) || isFinished) return {};
    this.#preVotes = new Set([this.signer.did]);
    return this.#requestVotes(this.#term + 1, true);
  }

  /** `from` must be another voter, as authenticated by the transport. */
  step(from: Did, message: RaftMessage, now: number): RaftOutput {
    if (this.#hardState.isRestored && 'tip' in message) this.#witness(from, message);
    if (message.type === 'requestVote') return this.#vote(from, message, now);
    if (message.term > this.#term) this.#enter(hardStateAt(this.#hardState, message.term));
    if (message.type === 'append') return this.#append(from, message, now);
    if (message.type === 'voteResponse') return this.#countVote(from, message, now);

    const leader = this.#currentLeader();
    if (message.term !== leader?.term || message.matched === undefined) return {};
    const upTo = leader.matched(from, message.matched, now);
    if (leader.hearsMajority(now)) this.#hearLeader(now);
    return upTo === undefined ? {} : { commit: { upTo, asLeader: true } };
  }

  /** It keeps any commits that it has already, so that a late or repeated message takes nothing away. */
  #append(leader: Did, message: RaftMessageOf<'append'>, now: number): RaftOutput {
    const { log, storage } = this;
    const respond = (matched?: number): RaftOutput => ({
      messages: [[leader, { type: 'appendResponse', log, term: this.#term, matched }]],
    });
    if (message.term < this.#term) return respond();
    // A restored voter may have forgotten helping to replace this leader, and must not be what gives it a majority.
    if (this.#hardState.isRestored && !message.hearsMajority && !this.#hasWitnesses) return {};
    // A leader that hears no majority can do nothing, and must not keep the others from replacing it.
    if (message.hearsMajority) this.#hearLeader(now);

    let last = storage.logs.storedAt(log, message.prev.seq);
    if (last?.hash !== message.prev.hash) return { needs: 'commits' };
    const store: Commit[] = [];
    for (const signed of message.commits) {
      const commit = this.signer.openCommit(signed);
      if (commit?.log !== log || !follows(commit, last, this.voters) || storage.cuts.excludes(commit)) return respond();
      if (storage.logs.storedAt(log, commit.seq)?.hash !== commit.hash) store.push(commit);
      last = headOf(commit);
    }
    if (store.some(({ seq }) => seq <= (storage.logs.head(log) as Head).seq)) return respond();
    const missing = store.flatMap(blobsOf).filter((blob) => !storage.blobs.has(blob));
    // It answers meanwhile, or a voter that is fetching large blobs would seem to be gone.
    if (missing.length > 0) return { ...respond(message.prev.seq), needs: missing };

    if (last.seq >= message.committed) this.endRecovery();
    return { ...respond(last.seq), store, commit: { upTo: Math.min(message.committed, last.seq), asLeader: false } };
  }

  /** Once it knows the latest term in which it can have voted, it counts its vote there as spent. */
  #witness(voter: Did, message: RaftMessageOf<'requestVote' | 'voteResponse'>): void {
    const hadEnough = this.#hasWitnesses;
    this.#witnesses.set(voter, message.tip);
    if (hadEnough) return;
    const term = message.type === 'requestVote' && message.isPreVote ? message.term - 1 : message.term;
    this.#hardState = { term: Math.max(term, this.#term), votedFor: this.signer.did, isRestored: true };
  }

  #mayBack(candidate: Tip): boolean {
    const witnesses = [...this.#witnesses.values()];
    return !this.#hardState.isRestored || mayRestoredVoterBack(candidate, witnesses, this.voters.length);
  }

  #vote(candidate: Did, { term, tip, isPreVote }: RaftMessageOf<'requestVote'>, now: number): RaftOutput {
    const before = hardStateAt(this.#hardState, this.#tip.term);
    const voter = { hardState: before, tip: this.#tip, hearsLeader: this.#hearsLeader(now) };
    const { isGranted, hardState } = this.#mayBack(tip)
      ? decideVote(voter, { candidate, term, tip, isPreVote })
      : { isGranted: false, hardState: before };
    if (hardState !== before) this.#enter(hardState);
    // The candidate needs time to open its term, or on slow disks each election would be overtaken by the next.
    if (isGranted && !isPreVote) this.#hearLeader(now);
    const grant = isGranted && (isPreVote ? { preVoteFor: term } : { vote: this.#signVote(term, candidate) });
    return {
      messages: [[candidate, { type: 'voteResponse', log: this.log, term: this.#term, tip: this.#place, ...grant }]],
    };
  }

  #countVote(from: Did, { vote: signed, preVoteFor }: RaftMessageOf<'voteResponse'>, now: number): RaftOutput {
    const { did } = this.signer;
    const majority = majorityOf(this.voters.length);
    const term = this.#term + 1;
    if (preVoteFor === term) this.#preVotes?.add(from);
    if ((this.#preVotes?.size ?? 0) >= majority && this.#mayBack(this.#tip)) {
      this.#enter({ ...this.#hardState, term, votedFor: did });
      this.#votes = new Map([[did, this.#signVote(term, did)]]);
      return this.#requestVotes(term, false);
    }

    // No member would accept a term that was opened with an unsound vote.
    const vote = signed && this.signer.open(voteSchema, 'vote', signed);
    const isSound = vote?.by === from && vote.log === this.log && vote.term === this.#term && vote.candidate === did;
    const votes = signed && isSound ? this.#votes?.set(from, signed) : undefined;
    if (!votes || votes.size < majority) return {};
    this.#hearLeader(now);
    this.endRecovery();
    return { elected: { term: this.#term, votes: [...votes.values()] } };
  }

  #requestVotes(term: number, isPreVote: boolean): RaftOutput {
    const tip = this.#place;
    return { messages: this.#others.map((to) => [to, { type: 'requestVote', log: this.log, term, tip, isPreVote }]) };
  }

  /**
   * A leader that restarts goes on in its term, since all that it wrote is on its disk. One that has handed over goes on
   * replicating until the handover is committed.
   */
  #currentLeader(): RaftLeader | undefined {
    const { log, signer, storage } = this;
    const { leader, term } = this.#tip;
    const isLeader = leader === signer.did || storage.logs.tails.of(log).at(-1)?.by === signer.did;
    if (!isLeader || this.isBetweenTerms) this.#leader = undefined;
    else if (this.#leader?.term !== term) this.#leader = new RaftLeader(storage.logs, log, term, this.#others);
    return this.#leader;
  }

  #enter(hardState: HardState): void {
    this.#hardState = hardState;
    this.#preVotes = this.#votes = undefined;
  }

  #hearLeader(now: number): void {
    this.heardLeaderAt = now;
    this.#preVotes = this.#votes = undefined;
  }

  #hearsLeader(now: number): boolean {
    return now - this.heardLeaderAt < ELECTION_TIMEOUT_MS;
  }

  #signVote(term: number, candidate: Did): Signed {
    const vote: Vote = { by: this.signer.did, log: this.log, term, candidate };
    return this.signer.sign('vote', vote);
  }

  /** A commit of a later term shows that the term exists, as well as any message does. */
  get #term(): number {
    return Math.max(this.#hardState.term, this.#tip.term);
  }

  get #tip(): Head {
    return this.storage.logs.tip(this.log) as Head;
  }

  get #hasWitnesses(): boolean {
    return this.#witnesses.size >= witnessesNeeded(this.voters.length);
  }

  get #place(): Tip {
    return { term: this.#tip.term, seq: this.#tip.seq };
  }

  get #others(): Did[] {
    return this.voters.filter((voter) => voter !== this.signer.did);
  }
}
