import QuickLRU from 'quick-lru';
import { decodeTrusted, type Hash, hashOf } from '../protocol/codec.js';
import {
  type Charter,
  type Commit,
  type CommitBody,
  type CommittedAct,
  type Head,
  headOf,
  openCommit,
} from '../protocol/commit.js';
import type { LogId } from '../protocol/ids.js';
import type { Signed } from '../protocol/signed.js';
import { bucketName, bucketOf, Digests } from './digests.js';
import type { Shelf, Store } from './store.js';

const headKey = (log: LogId): string => `${bucketName(bucketOf(log))}/${log}`;
const commitKey = (log: LogId, seq: number): string => `${log}/${String(seq).padStart(12, '0')}`;

/**
 * One room's commits on disk. A log's head is its last *published* commit. Commits stored beyond it belong to this node
 * as leader, and nothing but `storedBeyond` reveals them.
 */
export class Logs {
  readonly digests: Digests;
  readonly #heads: Shelf<Head>;
  readonly #commits: Shelf<Signed>;
  /** The logs that have commits beyond their head, with the last one's number. */
  readonly #tails: Shelf<number>;
  /** The commit in which each act was applied. */
  readonly #acts: Shelf<number>;
  /** The first commit of each branch that lost a fork. */
  readonly #forks: Shelf<Signed>;
  readonly #recentHeads = new QuickLRU<LogId, Head>({ maxSize: 2048 });

  constructor(
    store: Store,
    tag: string,
    private readonly room: string,
  ) {
    this.digests = new Digests(store.shelf(tag, 'digests'));
    this.#heads = store.shelf(tag, 'heads');
    this.#commits = store.shelf(tag, 'commits');
    this.#tails = store.shelf(tag, 'tails');
    this.#acts = store.shelf(tag, 'acts');
    this.#forks = store.shelf(tag, 'forks');
  }

  head(log: LogId): Head | undefined {
    let head = this.#recentHeads.get(log);
    if (!head) {
      head = this.#heads.get(headKey(log));
      if (head) this.#recentHeads.set(log, head);
    }
    return head;
  }

  async headsIn(bucket: number): Promise<Head[]> {
    return (await this.#heads.entries(`${bucketName(bucket)}/`)).map(([, head]) => head);
  }

  *signedFrom(log: LogId, from: number): Generator<Signed> {
    const last = this.head(log)?.seq ?? -1;
    for (let seq = from; seq <= last; seq++) yield this.#commits.get(commitKey(log, seq)) as Signed;
  }

  /** Without checking signatures again. */
  *bodiesFrom(log: LogId, from: number): Generator<CommitBody> {
    for (const { body } of this.signedFrom(log, from)) yield decodeTrusted<CommitBody>(body);
  }

  *commitsFrom(log: LogId, from: number): Generator<Commit> {
    for (const signed of this.signedFrom(log, from)) yield openCommit(signed, this.room) as Commit;
  }

  hashAt(log: LogId, seq: number): Hash | undefined {
    const [signed] = seq < 0 ? [] : this.signedFrom(log, seq);
    return signed && hashOf(signed.body);
  }

  charter(log: LogId): Charter | undefined {
    const [first] = this.bodiesFrom(log, 0);
    return first?.charter;
  }

  hasAct(log: LogId, id: Hash): boolean {
    return this.#acts.get(`${log}/${id}`) !== undefined;
  }

  act(log: LogId, id: Hash): CommittedAct | undefined {
    const seq = this.#acts.get(`${log}/${id}`);
    const [commit] = seq === undefined ? [] : this.commitsFrom(log, seq);
    return commit?.acts.find((act) => act.id === id);
  }

  /** Stores a commit of this node's own, unpublished. */
  stage({ log, seq, signed }: Commit): void {
    this.#commits.put(commitKey(log, seq), signed);
    this.#tails.put(log, seq);
  }

  /** Makes a commit the head, storing it unless it was staged. */
  publish(commit: Commit, { isStaged }: { isStaged: boolean }): void {
    const { log, seq } = commit;
    if (!isStaged) this.#commits.put(commitKey(log, seq), commit.signed);
    else if (this.#tails.get(log) === seq) this.#tails.delete(log);
    for (const { id } of commit.acts) this.#acts.put(`${log}/${id}`, seq);

    const head = headOf(commit);
    this.digests.move(log, this.head(log)?.hash, head.hash);
    this.#heads.put(headKey(log), head);
    this.#recentHeads.set(log, head);
  }

  /** What was staged before a crash and never published, in order. */
  async storedBeyond(): Promise<Commit[]> {
    const commits: Commit[] = [];
    for (const [key, last] of await this.#tails.entries()) {
      const log = key as LogId;
      for (let seq = (this.head(log)?.seq ?? -1) + 1; seq <= last; seq++) {
        commits.push(openCommit(this.#commits.get(commitKey(log, seq)) as Signed, this.room) as Commit);
      }
    }
    return commits;
  }

  /** `commits` must be the whole log. */
  erase(log: LogId, commits: readonly Commit[]): void {
    for (const { seq, acts } of commits) {
      this.#commits.delete(commitKey(log, seq));
      for (const { id } of acts) this.#acts.delete(`${log}/${id}`);
    }
    this.digests.move(log, this.head(log)?.hash, undefined);
    this.#heads.delete(headKey(log));
    this.#recentHeads.delete(log);
  }

  /** Returns whether the fork is news. */
  noteFork({ log, hash, signed }: Commit): boolean {
    const isNew = !this.#forks.get(`${log}/${hash}`);
    if (isNew) this.#forks.put(`${log}/${hash}`, signed);
    return isNew;
  }

  /** For a branch that was thought to have lost, and won after all. */
  forgetFork({ log, hash }: Commit): void {
    this.#forks.delete(`${log}/${hash}`);
  }

  async forks(log?: LogId): Promise<Commit[]> {
    const entries = await this.#forks.entries(log && `${log}/`);
    return entries.map(([, signed]) => openCommit(signed, this.room) as Commit);
  }
}
