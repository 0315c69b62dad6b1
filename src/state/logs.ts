import QuickLRU from 'quick-lru';
import type { Did } from '../identity/did.js';
import type { Job } from '../job.js';
import { decodeTrusted, type Hash, hashOf } from '../protocol/codec.js';
import {
  type Charter,
  type Commit,
  type CommitBody,
  type CommittedAct,
  type Head,
  headOf,
} from '../protocol/commit.js';
import type { EndingProof } from '../protocol/ending.js';
import type { LogId } from '../protocol/ids.js';
import { changesLeader } from '../protocol/lineage.js';
import { type Signed, sizeOf } from '../protocol/signed.js';
import type { Snapshot } from '../protocol/snapshot.js';
import { hasDeputies } from '../protocol/succession.js';
import { ActIndex, type ActList } from './act-index.js';
import { bucketName, bucketOf, Digests } from './digests.js';
import { LogSnapshots, type Span } from './log-snapshots.js';
import { MissedEndings } from './missed-endings.js';
import type { ParkedChains } from './parked-chains.js';
import type { Store, Table } from './store.js';
import { commitKey, Tails } from './tails.js';

export const headKey = (log: LogId): string => `${bucketName(bucketOf(log))}/${log}`;

/** All that stays of a pruned log. Its head still counts in the digests, but is not among the heads that are served. */
export interface PrunedLog {
  readonly head: Head;
  readonly voters: readonly Did[];
  readonly at: number;
  /** For a member that missed the end. There is none if an earlier release ended the log, and this node did not lead it. */
  readonly ending?: EndingProof;
}

type HeadRecord = Head & { readonly acts?: ActList };

const headIn = ({ acts: _, ...head }: HeadRecord): Head => head;

/** What is kept in memory of a log that was used lately, even one that this node does not have. */
interface Recent {
  head?: Head;
  acts?: ActList;
  voters?: readonly Did[];
}

/** One room's commits on disk. A log's head is its last *committed* commit, and its tip the last that is stored. */
export class Logs {
  readonly digests: Digests;
  /** False once `forks` has found none, which saves each sync from looking. */
  mayHaveForks = true;
  readonly #heads: Table<HeadRecord>;
  readonly #commits: Table<Signed>;
  readonly tails: Tails;
  readonly snapshots: LogSnapshots;
  readonly missed: MissedEndings;
  readonly #acts: ActIndex;
  /** The first commit of each rival branch that is not yet resolved. */
  readonly #forks: Table<Signed>;
  readonly #pruned: Table<PrunedLog>;
  readonly #recent = new QuickLRU<LogId, Recent>({ maxSize: 2048 });

  constructor(
    store: Store,
    tag: string,
    /** For a commit that was checked before it was stored. */
    private readonly open: (signed: Signed) => Commit,
    /** Their heads and voters are in memory already, and would crowd the others out of the caches. */
    private readonly parked: Pick<ParkedChains, 'get'>,
  ) {
    this.digests = new Digests(store.table(tag, 'digests'));
    this.#heads = store.table(tag, 'heads');
    this.#commits = store.table(tag, 'commits');
    this.tails = new Tails(open, this.#commits, store.table(tag, 'tails'), (log) => hasDeputies(this.voters(log)));
    this.#acts = new ActIndex(store.table(tag, 'acts'));
    this.#forks = store.table(tag, 'forks');
    this.#pruned = store.table(tag, 'pruned');
    this.snapshots = new LogSnapshots(store, tag);
    this.missed = new MissedEndings(store.table(tag, 'missed-endings'));
  }

  head(log: LogId): Head | undefined {
    return this.parked.get(log)?.head ?? this.#recall(log).head;
  }

  #recall(log: LogId): Recent {
    let recent = this.#recent.get(log);
    if (!recent) {
      const record = this.#heads.get(headKey(log));
      recent = { head: record && headIn(record), acts: record?.acts, voters: undefined };
      this.#recent.set(log, recent);
    }
    return recent;
  }

  tip(log: LogId): Head | undefined {
    const last = this.tails.of(log).at(-1);
    return last ? headOf(last) : this.head(log);
  }

  /** The log as of one of its stored commits, committed or not. */
  storedAt(log: LogId, seq: number): Head | undefined {
    const head = this.head(log);
    if (!head || seq < 0 || seq === head.seq) return seq < 0 ? undefined : head;
    if (seq === this.start(log) - 1) return this.snapshots.base(log)?.head;
    const [commit] = seq < head.seq ? this.commitsFrom(log, seq) : this.tails.of(log).slice(seq - head.seq - 1);
    return commit && headOf(commit);
  }

  /** None, for a log that this node does not have. */
  voters(log: LogId): readonly Did[] {
    const parked = this.parked.get(log);
    if (parked) return parked.roles.voters;
    const recent = this.#recall(log);
    recent.voters ??= this.charter(log)?.voters;
    return recent.voters ?? [];
  }

  async headsIn(bucket: number): Promise<Head[]> {
    return (await this.#heads.entries(`${bucketName(bucket)}/`)).map(([, record]) => headIn(record));
  }

  async allHeads(): Promise<Head[]> {
    return (await this.#heads.entries()).map(([, record]) => headIn(record));
  }

  async prunedHeads(): Promise<Head[]> {
    return (await this.#pruned.entries()).map(([, { head }]) => head);
  }

  /** The number of the first commit that can be read: 0, or the one after the snapshot that the log starts from. */
  start(log: LogId): number {
    return (this.snapshots.base(log)?.head.seq ?? -1) + 1;
  }

  /** Every committed commit that is on the disk, in order, including any that are kept from before the log's start. */
  spans(log: LogId): Span[] {
    return [...(this.snapshots.base(log)?.kept ?? []), [this.start(log), this.head(log)?.seq ?? -1]];
  }

  /** The commits of `spans`. It may be paused, and leaves out any that a fork removes meanwhile. */
  *stored(log: LogId): Generator<{ seq: number; signed: Signed }> {
    for (const [first, last] of this.spans(log)) {
      for (let seq = first; seq <= last; seq++) {
        const signed = this.#commits.get(commitKey(log, seq));
        if (signed) yield { seq, signed };
      }
    }
  }

  /** The first commit, and each that changed the leader. */
  *lineage(log: LogId): Job<Signed[]> {
    const [base, head] = [this.snapshots.base(log), this.head(log)];
    const isBehindBase = ({ body }: Signed): boolean => decodeTrusted<CommitBody>(body).seq < this.start(log);
    const [first] = this.signedFrom(log, 0);
    const lineage = base?.proof.lineage.filter(isBehindBase) ?? (first ? [first] : []);
    if (!head || head.term + head.handovers === 0) return lineage;
    for (const { seq, signed } of this.stored(log)) {
      if (seq > (base?.head.seq ?? 0) && changesLeader(decodeTrusted<CommitBody>(signed.body))) lineage.push(signed);
      yield;
    }
    return lineage;
  }

  /** Nothing, if `from` is before the log's start. */
  *signedFrom(log: LogId, from: number): Generator<Signed> {
    const last = from < this.start(log) ? -1 : (this.head(log)?.seq ?? -1);
    for (let seq = from; seq <= last; seq++) yield this.#commits.require(commitKey(log, seq));
  }

  /** Without checking signatures again. */
  *bodiesFrom(log: LogId, from: number): Generator<CommitBody> {
    for (const { body } of this.signedFrom(log, from)) yield decodeTrusted<CommitBody>(body);
  }

  *commitsFrom(log: LogId, from: number): Generator<Commit> {
    for (const signed of this.signedFrom(log, from)) yield this.open(signed);
  }

  hashAt(log: LogId, seq: number): Hash | undefined {
    if (seq === this.start(log) - 1) return this.snapshots.base(log)?.head.hash;
    const [signed] = seq < 0 ? [] : this.signedFrom(log, seq);
    return signed && hashOf(signed.body);
  }

  charter(log: LogId): Charter | undefined {
    const [first] = this.bodiesFrom(log, 0);
    return first?.charter ?? this.snapshots.base(log)?.charter;
  }

  hasAct(log: LogId, id: Hash): boolean {
    return this.#seqOfAct(log, id) !== undefined || this.snapshots.base(log)?.acts.includes(id) === true;
  }

  #seqOfAct(log: LogId, id: Hash): number | undefined {
    return this.#acts.seqOf(log, this.#recall(log).acts, id);
  }

  commitOfAct(log: LogId, id: Hash): Commit | undefined {
    const seq = this.#seqOfAct(log, id);
    const [commit] = seq === undefined ? [] : this.commitsFrom(log, seq);
    return commit;
  }

  act(log: LogId, id: Hash): CommittedAct | undefined {
    return this.commitOfAct(log, id)?.acts.find((act) => act.id === id);
  }

  append(commit: Commit): void {
    const { log, seq } = commit;
    if (!this.tails.take(commit)) this.#commits.put(commitKey(log, seq), commit.signed);
    this.#setHead(headOf(commit), this.#acts.add(commit, this.#recall(log).acts));
    this.missed.appended(commit);
    if (commit.charter) this.#recall(log).voters = commit.charter.voters;
  }

  #setHead(head: Head, acts?: ActList): void {
    const { log } = head;
    const recent = this.#recall(log);
    this.digests.move(log, recent.head?.hash, head.hash);
    this.#heads.putLatest(headKey(log), () => ({ acts, ...head }));
    recent.head = head;
    recent.acts = acts;
  }

  /** The commits up to the snapshot's are kept, out of sight. If the log has none after it, its head is the snapshot's. */
  startFrom(snapshot: Snapshot, acts: readonly Hash[]): void {
    const { log, seq } = snapshot.head;
    const spans = this.spans(log).map(([first, last]): Span => [first, Math.min(last, seq)]);
    if ((this.head(log)?.seq ?? -1) <= seq) this.#setHead(snapshot.head);
    this.snapshots.setBase({ ...snapshot, acts, kept: spans.filter(([first, last]) => first <= last) });
  }

  /** `commits` must be all from the log's start. */
  erase(log: LogId, commits: readonly Commit[]): void {
    this.tails.cutFrom(log, 0);
    for (const { seq, acts } of commits) {
      this.#commits.delete(commitKey(log, seq));
      for (const { id } of acts) this.#acts.delete(log, id);
    }
    this.digests.move(log, this.head(log)?.hash, undefined);
    this.#heads.delete(headKey(log));
    this.#recent.delete(log);
    const base = this.snapshots.base(log);
    if (base) this.#setHead(base.head);
  }

  pruned(log: LogId): PrunedLog | undefined {
    return this.#pruned.get(log);
  }

  /** The head, even of a log that has been pruned. */
  lastKnown(log: LogId): Head | undefined {
    return this.head(log) ?? this.pruned(log)?.head;
  }

  /** From now on the log has no head and no commits, though those are still to be dropped one by one. */
  prune(log: LogId, at: number, ending?: EndingProof): void {
    this.#pruned.put(log, { head: this.head(log) as Head, voters: this.voters(log), at, ending });
    this.snapshots.delete(log);
    this.missed.delete(log);
    this.#heads.delete(headKey(log));
    this.#recent.delete(log);
  }

  dropPrunedCommit(log: LogId, seq: number): { body: CommitBody; bytes: number } {
    const signed = this.#commits.require(commitKey(log, seq));
    const body = decodeTrusted<CommitBody>(signed.body);
    for (const act of body.acts) this.#acts.delete(log, hashOf(act.body));
    this.#commits.delete(commitKey(log, seq));
    return { body, bytes: sizeOf(signed) };
  }

  /** For a pruned log that is about to be appended again. Returns the head that it had. */
  unprune(log: LogId): Head {
    const { head } = this.pruned(log) as PrunedLog;
    this.digests.move(log, head.hash, undefined);
    this.#pruned.delete(log);
    return head;
  }

  /** Returns whether the fork is news. */
  noteFork({ log, hash, signed }: Commit): boolean {
    const isNew = !this.#forks.get(`${log}/${hash}`);
    this.mayHaveForks = true;
    if (isNew) this.#forks.put(`${log}/${hash}`, signed);
    return isNew;
  }

  /** For a branch that the log has taken or superseded. */
  forgetFork({ log, hash }: Pick<Commit, 'log' | 'hash'>): void {
    this.#forks.delete(`${log}/${hash}`);
  }

  async forks(log?: LogId): Promise<Commit[]> {
    if (!log) this.mayHaveForks = false;
    const entries = await this.#forks.entries(log && `${log}/`);
    this.mayHaveForks ||= entries.length > 0;
    return entries.map(([, signed]) => this.open(signed));
  }
}
