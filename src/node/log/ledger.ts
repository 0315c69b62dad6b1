/** A room's logs, and the docs that they add up to. Every method that changes it is synchronous, so it writes one batch. */

import assert from 'node:assert/strict';
import { messageOf, SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import { type Commit, follows, lastingBlobsOf } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import type { EndingProof } from '../../protocol/ending.js';
import { agentLogId, type DocId, docIdOf, type LogId } from '../../protocol/ids.js';
import { LIMITS } from '../../protocol/limits.js';
import { tagOf } from '../../protocol/room.js';
import type { Signer } from '../../protocol/signer.js';
import { hasDeputies, mayLead } from '../../protocol/succession.js';
import { type BundleReader, supersededBy } from '../../protocol/superseded.js';
import type { AgentState } from '../../rules/agent/state.js';
import { AGENT_DOC, type AgentDoc, type Doc, type Edit, misfitsIn } from '../../state/doc.js';
import { DocCache } from '../../state/doc-cache.js';
import type { Store, Table } from '../../state/store.js';
import type { Entropy } from '../ports/index.js';
import { randomUint32 } from '../shared/random.js';
import { dropBase, hasLoadableBase } from './bases.js';
import { Branches } from './branches.js';
import { Cuts } from './cuts.js';
import { Gaps } from './gaps.js';
import { type LogState, LogStates } from './log-state.js';
import { Restore } from './restore.js';

/** A commit that has just been added to its log, and what it changed. */
export interface Applied {
  readonly commit: Commit;
  readonly edits: readonly Edit[];
  /** Whether this run of the node wrote it. */
  readonly isOwn: boolean;
}

/** All that anything but the room's loop may do with a ledger: it cannot change a log. */
export type LedgerView = Omit<
  Ledger,
  | 'states'
  | 'restore'
  | 'gaps'
  | 'load'
  | 'stage'
  | 'store'
  | 'append'
  | 'rewind'
  | 'prune'
  | 'unprune'
  | 'evict'
  | 'dropDrafts'
  | 'forget'
  | 'reload'
  | 'loadBase'
  | 'rebase'
  | 'takeEnding'
> & { readonly gaps: Pick<Gaps, 'all' | 'orphans'> };

/** What would keep every member, this node included, from opening a commit that it has just signed. */
function excessIn({ seq, resolutions = 0, signed }: Commit): string | undefined {
  if (![seq, resolutions].every(Number.isSafeInteger)) return 'have a count that is too high';
  return signed.body.length > LIMITS.commitBytes ? 'be too large' : undefined;
}

export class Ledger extends DocCache {
  readonly states: LogStates;
  readonly restore: Restore;
  readonly cuts: Cuts;
  readonly gaps: Gaps;
  /** The chain that this node summoned with each key, by the hash in its charter. An entry outlasts its chain. */
  readonly keys: Table<LogId>;
  readonly branches: Branches = new Branches(this);
  readonly bundles: BundleReader = {
    blob: ({ cid }) => this.blobs.get(cid),
    open: (signed) => this.signer.openCommit(signed),
  };

  /** What each uncommitted commit of this run's does. The docs' drafts and Yjs docs have these edits already. */
  readonly #drafted = new Map<Hash, readonly Edit[]>();

  constructor(
    store: Store,
    private readonly signer: Signer,
    entropy: Entropy,
    features: readonly string[],
  ) {
    super(store, signer, randomUint32(entropy), features);
    this.cuts = new Cuts(this.logs, signer.did);
    this.restore = new Restore(store, signer.room);
    this.keys = store.table(tagOf(signer.room), 'summon-keys');
    this.gaps = new Gaps(store, signer, this);
    this.states = new LogStates(this.logs, this.restore, this.gaps, this.requirements, signer);
  }

  async load(): Promise<void> {
    await this.loadParked();
    const faults = await this.readAfterUpgrade((log) => hasLoadableBase(this, log));
    for (const [log, fault] of faults) this.states.quarantine(log, fault);
    await this.loadLive();
    await this.logs.tails.load();
    for (const commit of this.logs.tails.logs.flatMap((log) => this.logs.tails.of(log))) {
      if (!this.needsMajority(commit)) this.#take(commit, this.read(commit));
    }
  }

  stateOf(log: LogId): LogState {
    return this.states.of(log);
  }

  awaitsMembers(log: LogId): boolean {
    return this.states.awaitsMembers(log);
  }

  /** A restore is known from the first moment, so it is shown during the wait at a start too. */
  showsRecovering(log: LogId): boolean {
    return this.awaitsMembers(log) || (this.stateOf(log) === 'recovering' && this.mayLackCommits(log));
  }

  /** Whether the home was restored, and no member has yet confirmed what this room holds. */
  get isRestored(): boolean {
    return this.restore.isUnconfirmed;
  }

  /** Whether another copy of this node runs, so that this one must sign nothing. */
  get isHeld(): boolean {
    return this.restore.isHeld;
  }

  mayLackCommits(log: LogId): boolean {
    return this.restore.mayLackCommits(log);
  }

  /** Why each quarantined log is. */
  get quarantined(): ReadonlyMap<LogId, string> {
    return this.states.quarantined;
  }

  /** Any other commit is committed by being on its leader's disk. A first commit has no rival, so it needs no majority. */
  needsMajority({ log, seq }: Commit): boolean {
    return seq > 0 && hasDeputies(this.logs.voters(log));
  }

  agent(did: Did): AgentDoc | undefined {
    const doc = this.doc(agentLogId(this.room, did));
    return doc?.is(AGENT_DOC) ? doc : undefined;
  }

  *agents(): Generator<[Did, AgentState]> {
    for (const doc of this.agentDocs()) yield [this.leaderOf(doc.log) as Did, doc.state];
  }

  /** What a staged commit does. One that was inherited, or that an earlier run staged, has not been read yet. */
  editsOf({ hash }: Commit): readonly Edit[] {
    return this.#drafted.get(hash) ?? [];
  }

  /** Whether the drafts hold every stored commit. One that this run did not write reaches them only once it is committed. */
  isDraftComplete(log: LogId): boolean {
    return this.logs.tails.of(log).every(({ hash }) => this.#drafted.has(hash));
  }

  /** Whether an act is in a stored commit, committed or not. */
  hasStored(log: LogId, act: Hash): boolean {
    return this.logs.hasAct(log, act) || this.logs.tails.of(log).some(({ acts }) => acts.some(({ id }) => id === act));
  }

  /** Whether a verified commit is the next of a log that this node follows. */
  isNext(commit: Commit): boolean {
    const { log } = commit;
    if (this.quarantined.has(log) || (commit.seq === 0 && this.logs.pruned(log))) return false;
    return follows(commit, this.logs.head(log), this.logs.voters(log)) && !this.cuts.excludes(commit);
  }

  hasSuperseded(commit: Commit): boolean {
    return this.branches.hasSuperseded(commit);
  }

  /** The blobs that must be fetched before a commit is appended. */
  blobsMissingFor(commit: Commit): BlobRef[] {
    const voters = commit.charter?.voters ?? this.logs.voters(commit.log);
    const holdsAll = mayLead(this.signer.did, commit.successor, voters);
    return lastingBlobsOf(commit).filter((blob) => (holdsAll || !blob.lazy) && !this.blobs.has(blob));
  }

  /**
   * Stores a commit of this node's own, uncommitted. One that no member could read is a bug, unless the log has had
   * another leader, who may have left counts that cannot be raised. Then it quarantines the log, and returns false.
   */
  stage(commit: Commit, edits: readonly Edit[]): boolean {
    const { log, seq, term, handovers = 0 } = commit;
    const misfit = edits.flatMap(misfitsIn)[0];
    const fault = misfit ? `have a "${misfit.table}" record of the wrong shape` : excessIn(commit);
    if (fault || this.quarantined.has(log)) {
      assert(term + handovers > 0, `a new commit must not ${fault}`);
      this.dropDrafts(log);
      for (const { doc } of edits) this.reload(doc.id);
      if (fault) this.states.quarantine(log, `commit ${seq} would ${fault}`);
      return false;
    }
    assert.equal(commit.prev, this.logs.tip(log)?.hash, 'a new commit must follow the last that is stored');
    assert(edits.length === 0 || this.isDraftComplete(log), 'a decision must rest on every stored commit');
    this.logs.tails.put(commit);
    this.#drafted.set(commit.hash, edits);
    if (seq === 0) this.restore.started(log);
    return true;
  }

  /** Stores another leader's commit, uncommitted, in place of any rival. */
  store(commit: Commit): void {
    assert(commit.seq > (this.logs.head(commit.log)?.seq ?? -1), 'a committed commit is never replaced');
    this.dropDrafts(commit.log);
    this.logs.tails.put(commit);
  }

  /** Commits the next commit of a log, whose blobs must be here. If it cannot be applied, the log is quarantined. */
  append(commit: Commit): Applied | undefined {
    assert.equal(commit.prev, this.logs.head(commit.log)?.hash, "a commit must follow its log's head");
    const drafted = this.#drafted.get(commit.hash);
    this.#drafted.delete(commit.hash);
    // A new doc was built from its changes, and has them already.
    for (const { doc, changes } of drafted ?? []) if (this.isLive(doc)) doc.state.apply(changes);
    const edits = drafted ?? this.#readOrQuarantine(commit);
    if (!edits) return undefined;
    const hadMissedEnding = this.logs.missed.get(commit.log) !== undefined;
    this.#take(commit, edits);
    const isOwn = drafted !== undefined;
    return { commit, edits: hadMissedEnding ? edits.map((edit) => this.#withoutGuesses(edit)) : edits, isOwn };
  }

  /** A missed ending has changed what a doc shows. So once the log itself says how far the doc has got, it is read afresh. */
  #withoutGuesses({ doc, changes }: Edit): Edit {
    if (changes.some(({ table }) => table === 'progress' || table === 'course')) this.reload(doc.id);
    return { doc: this.doc(doc.id) as Doc, changes };
  }

  #readOrQuarantine(commit: Commit): Edit[] | undefined {
    this.dropDrafts(commit.log);
    try {
      return this.read(commit);
    } catch (error) {
      if (error instanceof SocietyError && error.code === 'storage_failed') throw error;
      // Yjs cannot roll back, so whatever the commit touched is rebuilt from the commits before it.
      for (const { doc } of commit.updates) this.reload(docIdOf(commit.log, doc));
      this.states.quarantine(commit.log, `commit ${commit.seq} could not be applied: ${messageOf(error)}`);
      return undefined;
    }
  }

  /**
   * Cuts a log back so that the commit numbered `seq` comes next, and rebuilds its docs. A commit may have rested on a doc
   * or a blob that has since been pruned. The log is then quarantined before it.
   */
  rewind(log: LogId, seq: number): void {
    this.dropDrafts(log);
    if (seq > (this.logs.head(log)?.seq ?? -1)) {
      this.logs.tails.cutFrom(log, seq);
      return;
    }
    const keepsBase = seq >= this.logs.start(log);
    const old = keepsBase ? [...this.logs.commitsFrom(log, this.logs.start(log))] : dropBase(this, this.signer, log);
    for (const { updates } of old) for (const { doc } of updates) this.forget(docIdOf(log, doc));
    this.logs.erase(log, old);
    if (hasLoadableBase(this, log)) this.loadBase(log);
    for (const commit of old) {
      const isStaying = commit.seq < seq && commit.prev === this.logs.head(log)?.hash;
      const edits = isStaying && this.#readOrQuarantine(commit);
      if (!edits) return;
      this.#take(commit, edits);
    }
  }

  /** `docs` must be all of the log's, and none of them live. */
  prune(log: LogId, docs: readonly DocId[], at: number, ending?: EndingProof): void {
    for (const id of docs) this.forget(id);
    this.logs.prune(log, at, ending);
  }

  /** Takes back a pruned log as far as it had been seen, and returns those commits. The rest are still to be appended. */
  unprune(log: LogId, commits: readonly Commit[]): Commit[] {
    const { seq, hash } = this.logs.unprune(log);
    // On another branch there is no telling which commits had been seen, so all are checked as new ones are.
    const known = commits[seq]?.hash === hash ? commits.slice(0, seq + 1) : [];
    for (const [at, commit] of known.entries()) if (!this.append(commit)) return known.slice(0, at);
    return known;
  }

  #take(commit: Commit, edits: readonly Edit[]): void {
    this.unpark(commit.log);
    this.logs.append(commit);
    const key = commit.by === this.signer.did ? commit.charter?.key : undefined;
    if (key && !this.keys.get(key)) this.keys.put(key, commit.log);
    if (commit.supersedes)
      for (const hash of supersededBy([commit], this.bundles).keys()) this.logs.forgetFork({ log: commit.log, hash });
    if (this.requirements.missing(commit.log, commit.charter).length > 0) this.requirements.markUnread(commit.log);
    for (const { doc } of edits) this.pin(doc, commit.seq);
    for (const blob of commit.blobs) if (blob.lazy) this.blobs.mention({ ...blob, holder: commit.by });
  }

  /** Yjs cannot roll back, so the docs that uncommitted commits have changed are rebuilt without them. */
  dropDrafts(log: LogId): void {
    const changed = new Set<DocId>();
    for (const { hash } of this.logs.tails.of(log)) {
      for (const { doc } of this.#drafted.get(hash) ?? []) changed.add(doc.id);
      this.#drafted.delete(hash);
    }
    for (const id of changed) this.reload(id);
  }
}
