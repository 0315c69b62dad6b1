/**
 * A room's logs, and the docs that they add up to. Every method that changes it is synchronous, so what it writes lands
 * in one batch. Docs are a cache: any of them can be rebuilt from its snapshot and the commits since.
 */

import assert from 'node:assert/strict';
import QuickLRU from 'quick-lru';
import { messageOf, SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import {
  blobsOf,
  type Charter,
  type Commit,
  type CommitBody,
  follows,
  type Head,
  headOf,
  outranks,
} from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import { agentLogId, type DocId, docIdOf, kindOf, type LogId, parseDocId } from '../../protocol/ids.js';
import { tagOf } from '../../protocol/room.js';
import { hasDeputies, mayLead } from '../../protocol/succession.js';
import type { AgentState } from '../../rules/agent/state.js';
import { Blobs } from '../../state/blobs.js';
import { Crdt } from '../../state/crdt.js';
import {
  AGENT_DOC,
  type AgentDoc,
  CHAIN_DOC,
  type ChainDoc,
  Doc,
  type DocType,
  docTypeOf,
  type Edit,
  MISSION_DOC,
  type MissionDoc,
  misfitsIn,
} from '../../state/doc.js';
import { Logs } from '../../state/logs.js';
import type { Store, Table } from '../../state/store.js';
import { type ChainSummary, summaryOf } from '../../state/summary.js';
import type { Entropy } from '../ports/index.js';
import { randomUint32 } from '../shared/random.js';
import type { Signer } from '../shared/signer.js';
import { type LogState, LogStates } from './log-state.js';

const FINISHED_DOCS_KEPT = 16;
/** A live doc is snapshotted after this many commits, or as many as it has records, which keeps the cost linear. */
const COMMITS_PER_SNAPSHOT = 1_000;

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
  'states' | 'load' | 'stage' | 'store' | 'append' | 'rewind' | 'prune' | 'restore' | 'evict'
>;

export class Ledger {
  readonly logs: Logs;
  readonly blobs: Blobs;
  readonly room: string;
  readonly states: LogStates;

  /** Docs with commits that their snapshot lacks, and the number of the first of those. */
  readonly #replayFrom: Table<number>;
  readonly #snapshots: Table<Uint8Array>;
  readonly #summaries: Table<ChainSummary>;
  /** When each was created. Release 0.1.0 stored only `true`. */
  readonly #endedMissions: Table<number | true>;
  /** When each chain that has a summary was created. It is read from the summaries when chains are first listed. */
  #chainTimes: { times: Map<string, number>; loaded: Promise<void> } | undefined;
  /** Every doc that is unfinished, or has changed since the last `evict`. */
  readonly #live = new Map<DocId, { doc: Doc; replayFrom: number }>();
  /** What each uncommitted commit of this run's does. The docs' drafts and Yjs docs have these edits already. */
  readonly #drafted = new Map<Hash, readonly Edit[]>();
  readonly #finished = new QuickLRU<DocId, Doc>({ maxSize: FINISHED_DOCS_KEPT });

  #nextClientId: number;

  constructor(
    store: Store,
    private readonly signer: Signer,
    entropy: Entropy,
  ) {
    const tag = tagOf(signer.room);
    this.room = signer.room;
    this.#nextClientId = randomUint32(entropy);
    this.logs = new Logs(
      store,
      tag,
      (signed) => signer.openCommit(signed) ?? assert.fail('a stored commit is unsound'),
    );
    this.states = new LogStates(this.logs, signer);
    this.blobs = new Blobs(store, tag);
    this.#replayFrom = store.table(tag, 'replay');
    this.#snapshots = store.table(tag, 'snapshots');
    this.#summaries = store.table(tag, 'summaries');
    this.#endedMissions = store.table(tag, 'missions');
  }

  async load(): Promise<void> {
    for (const [id] of await this.#replayFrom.entries()) this.doc(id);
    await this.logs.tails.load();
    for (const commit of this.logs.tails.logs.flatMap((log) => this.logs.tails.of(log))) {
      if (!this.needsMajority(commit)) this.#take(commit, this.#read(commit));
    }
  }

  stateOf(log: LogId): LogState {
    return this.states.of(log);
  }

  /** Why each quarantined log is. */
  get quarantined(): ReadonlyMap<LogId, string> {
    return this.states.quarantined;
  }

  /** Any other commit is committed by being on its leader's disk. A first commit has no rival, so it needs no majority. */
  needsMajority({ log, seq }: Commit): boolean {
    return seq > 0 && hasDeputies(this.logs.voters(log));
  }

  leaderOf(log: LogId): Did | undefined {
    return this.logs.lastKnown(log)?.leader;
  }

  doc(id: string): Doc | undefined {
    return this.#live.get(id as DocId)?.doc ?? this.#finished.get(id as DocId) ?? this.#loadDoc(id);
  }

  chain(id: string): ChainDoc | undefined {
    const doc = this.doc(id);
    return doc?.is(CHAIN_DOC) ? doc : undefined;
  }

  agent(did: Did): AgentDoc | undefined {
    const doc = this.doc(agentLogId(this.room, did));
    return doc?.is(AGENT_DOC) ? doc : undefined;
  }

  /** The mission of a log, if it has one. */
  mission(id: string): MissionDoc | undefined {
    const doc = id.startsWith('mission_') ? this.doc(id) : undefined;
    return doc?.is(MISSION_DOC) ? doc : undefined;
  }

  /** When each mission was created, by its ID. */
  async missionTimes(): Promise<Map<string, number>> {
    const times = new Map<string, number>();
    for (const { id, state } of this.liveMissions()) times.set(id, state.header.created_at);
    for (const [id, at] of await this.#endedMissions.entries()) {
      times.set(id, at === true ? (this.mission(id)?.state.header.created_at ?? 0) : at);
    }
    return times;
  }

  *liveMissions(): Generator<MissionDoc> {
    for (const doc of this.liveDocs()) if (doc.is(MISSION_DOC)) yield doc;
  }

  *agents(): Generator<[Did, AgentState]> {
    for (const doc of this.liveDocs()) if (doc.is(AGENT_DOC)) yield [this.leaderOf(doc.log) as Did, doc.state];
  }

  *liveDocs(): Generator<Doc> {
    for (const { doc } of this.#live.values()) yield doc;
  }

  *unfinishedChains(): Generator<ChainDoc> {
    for (const doc of this.liveDocs()) if (doc.is(CHAIN_DOC) && !doc.state.finished) yield doc;
  }

  summarise({ state, log }: ChainDoc): ChainSummary {
    return summaryOf(state, this.room, this.leaderOf(log) as Did);
  }

  summary(id: string): ChainSummary | undefined {
    const doc = this.#live.get(id as DocId)?.doc;
    return doc?.is(CHAIN_DOC) ? this.summarise(doc) : this.#summaries.get(id);
  }

  /** Each chain's ID, and when it was created. */
  async chainTimes(): Promise<[id: string, at: number][]> {
    if (!this.#chainTimes) {
      const times = new Map<string, number>();
      const loaded = this.#summaries.entries().then((entries) => {
        // In order, so that sorting them for each page takes one pass.
        entries.sort(([, a], [, b]) => a.created_at - b.created_at);
        for (const [id, { created_at }] of entries) times.set(id, created_at);
      });
      this.#chainTimes = { times, loaded };
    }
    const { times, loaded } = this.#chainTimes;
    await loaded;
    const all = [...times];
    for (const doc of this.liveDocs()) {
      if (doc.is(CHAIN_DOC) && !times.has(doc.id)) all.push([doc.id, doc.state.header.created_at]);
    }
    return all;
  }

  newCrdt(type: DocType): Crdt {
    return new Crdt(type.tables, this.#nextClientId++ >>> 0);
  }

  /** Keeps a doc in memory, for a leader that is about to change it. */
  pin(doc: Doc): void {
    if (!this.#live.has(doc.id)) this.#keepLive(doc, (this.logs.head(doc.log) as Head).seq + 1);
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
    return follows(commit, this.logs.head(log), this.logs.voters(log));
  }

  /** Whether a commit could have come next at its place in this copy of its log. */
  branchesOff(commit: Commit): boolean {
    const { log, seq } = commit;
    const isKnown = seq <= (this.logs.head(log)?.seq ?? -1) + 1;
    return isKnown && follows(commit, this.logs.storedAt(log, seq - 1), this.logs.voters(log));
  }

  /** Whether a branch that ends with this commit outranks this copy of its log. */
  wouldWin(last: Commit): boolean {
    return outranks(headOf(last), this.logs.head(last.log));
  }

  /** The blobs that must be fetched before a commit is appended. */
  blobsMissingFor(commit: Commit): BlobRef[] {
    const voters = commit.charter?.voters ?? this.logs.voters(commit.log);
    const holdsAll = mayLead(this.signer.did, commit.successor, voters);
    return blobsOf(commit).filter((blob) => (holdsAll || !blob.lazy) && !this.blobs.has(blob));
  }

  /**
   * Stores a commit of this node's own, uncommitted. One that no member could read is a bug, unless the log has had
   * another leader, who may have left counts that cannot be raised. Then it quarantines the log, and returns false.
   */
  stage(commit: Commit, edits: readonly Edit[]): boolean {
    const { log, seq, term, handovers = 0 } = commit;
    const misfit = edits.flatMap(misfitsIn)[0];
    if (misfit || this.quarantined.has(log)) {
      assert(term + handovers > 0, `a new record in the table "${misfit?.table}" must have the right shape`);
      this.#dropDrafts(log);
      for (const { doc } of edits) this.#reload(doc.id);
      if (misfit) this.states.quarantine(log, `commit ${seq} would have a "${misfit.table}" record of the wrong shape`);
      return false;
    }
    assert.equal(commit.prev, this.logs.tip(log)?.hash, 'a new commit must follow the last that is stored');
    assert(edits.length === 0 || this.isDraftComplete(log), 'a decision must rest on every stored commit');
    this.logs.tails.put(commit);
    this.#drafted.set(commit.hash, edits);
    return true;
  }

  /** Stores another leader's commit, uncommitted, in place of any rival. */
  store(commit: Commit): void {
    assert(commit.seq > (this.logs.head(commit.log)?.seq ?? -1), 'a committed commit is never replaced');
    this.#dropDrafts(commit.log);
    this.logs.tails.put(commit);
  }

  /** Commits the next commit of a log, whose blobs must be here. If it cannot be applied, the log is quarantined. */
  append(commit: Commit): Applied | undefined {
    assert.equal(commit.prev, this.logs.head(commit.log)?.hash, "a commit must follow its log's head");
    const drafted = this.#drafted.get(commit.hash);
    this.#drafted.delete(commit.hash);
    // A new doc was built from its changes, and has them already.
    for (const { doc, changes } of drafted ?? []) if (this.#live.has(doc.id)) doc.state.apply(changes);
    const edits = drafted ?? this.#readOrQuarantine(commit);
    if (edits) this.#take(commit, edits);
    return edits && { commit, edits, isOwn: drafted !== undefined };
  }

  #readOrQuarantine(commit: Commit): Edit[] | undefined {
    this.#dropDrafts(commit.log);
    try {
      return this.#read(commit);
    } catch (error) {
      if (error instanceof SocietyError && error.code === 'storage_failed') throw error;
      // Yjs cannot roll back, so whatever the commit touched is rebuilt from the commits before it.
      for (const { doc } of commit.updates) this.#reload(docIdOf(commit.log, doc));
      this.states.quarantine(commit.log, `commit ${commit.seq} could not be applied: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** Cuts a log back so that `rival`, the first commit of another branch, comes next. Returns the commits dropped. */
  rewind(rival: Commit): Commit[] {
    const { log, seq } = rival;
    this.#dropDrafts(log);
    const old = [...this.logs.commitsFrom(log, 0)];
    for (const name of new Set(old.flatMap(({ updates }) => updates.map(({ doc }) => doc)))) {
      const id = docIdOf(log, name);
      for (const table of [this.#live, this.#finished, this.#replayFrom, this.#snapshots, this.#summaries])
        table.delete(id);
    }
    this.logs.erase(log, old);
    this.logs.forgetFork(rival);
    for (const commit of old.slice(0, seq)) this.#take(commit, this.#read(commit));
    return old.slice(seq);
  }

  /** The docs with such an ID that were finished when they last left memory. */
  async evictedDocs(prefix: string): Promise<DocId[]> {
    const entries = [...(await this.#summaries.entries(prefix)), ...(await this.#endedMissions.entries(prefix))];
    return entries.map(([id]) => id as DocId);
  }

  /** `docs` must be all of the log's, and none of them live. */
  prune(log: LogId, docs: readonly DocId[], at: number): void {
    for (const id of docs) for (const table of [this.#finished, this.#snapshots, this.#summaries]) table.delete(id);
    for (const id of docs) this.#chainTimes?.times.delete(id);
    this.#endedMissions.delete(log);
    this.logs.prune(log, at);
  }

  /** Takes back a pruned log as far as it had been seen, and returns those commits. The rest are still to be appended. */
  restore(log: LogId, commits: readonly Commit[]): Commit[] {
    const { seq, hash } = this.logs.unprune(log);
    // On another branch there is no telling which commits had been seen, so all are checked as new ones are.
    const known = commits[seq]?.hash === hash ? commits.slice(0, seq + 1) : [];
    for (const [at, commit] of known.entries()) if (!this.append(commit)) return known.slice(0, at);
    return known;
  }

  /** Drops finished docs from memory, and snapshots those that have run long. */
  evict(): void {
    for (const { doc, replayFrom } of [...this.#live.values()]) {
      const next = (this.logs.head(doc.log)?.seq ?? 0) + 1;
      const isDue = next - replayFrom >= COMMITS_PER_SNAPSHOT && next - replayFrom >= doc.crdt.size;
      if (this.logs.tails.of(doc.log).length > 0 || !(doc.state.finished || isDue)) continue;
      // A short chain is seldom read again, and then nearly as fast from its log.
      if (kindOf(doc.log) !== 'chain' || next >= COMMITS_PER_SNAPSHOT) this.#snapshots.put(doc.id, doc.crdt.snapshot());
      if (doc.state.finished) this.#evict(doc);
      else this.#keepLive(doc, next);
    }
  }

  #evict(doc: Doc): void {
    if (doc.is(CHAIN_DOC)) {
      this.#summaries.put(doc.id, this.summarise(doc));
      this.#chainTimes?.times.set(doc.id, doc.state.header.created_at);
    }
    if (doc.is(MISSION_DOC)) this.#endedMissions.put(doc.id, doc.state.header.created_at);
    this.#replayFrom.delete(doc.id);
    this.#live.delete(doc.id);
    this.#finished.set(doc.id, doc);
    doc.dropDraft();
  }

  #keepLive(doc: Doc, replayFrom: number): void {
    this.#finished.delete(doc.id);
    this.#live.set(doc.id, { doc, replayFrom });
    this.#replayFrom.put(doc.id, replayFrom);
  }

  #take(commit: Commit, edits: readonly Edit[]): void {
    this.logs.append(commit);
    for (const { doc } of edits) if (!this.#live.has(doc.id)) this.#keepLive(doc, commit.seq);
    for (const blob of commit.blobs) if (blob.lazy) this.blobs.mention({ ...blob, holder: commit.by });
  }

  /** Applies a commit's updates to their docs. Throws if one is corrupt or leaves its doc in the wrong shape. */
  #read(commit: Commit): Edit[] {
    const edits: Edit[] = [];
    for (const name of new Set(commit.updates.map(({ doc }) => doc))) {
      const type = docTypeOf(commit.log, name);
      if (!type) continue;
      const known = commit.seq === 0 ? undefined : this.doc(docIdOf(commit.log, name));
      const crdt = known?.crdt ?? this.newCrdt(type);
      const changes = crdt.read(this.#updatesTo(name, [commit]));
      const missing = changes.flatMap(type.blobsIn).find((blob) => !this.blobs.has(blob));
      if (missing) throw new Error(`a record refers to the blob ${missing.cid}, which did not come with it`);
      known?.state.apply(changes);
      known?.dropDraft();
      const doc = known ?? new Doc(type, commit.log, name, crdt, this.#originOf(commit.log, commit.charter), changes);
      edits.push({ doc, changes });
    }
    return edits;
  }

  /** Yjs cannot roll back, so the docs that uncommitted commits have changed are rebuilt without them. */
  #dropDrafts(log: LogId): void {
    const changed = new Set<DocId>();
    for (const { hash } of this.logs.tails.of(log)) {
      for (const { doc } of this.#drafted.get(hash) ?? []) changed.add(doc.id);
      this.#drafted.delete(hash);
    }
    for (const id of changed) this.#reload(id);
  }

  #reload(id: DocId): void {
    this.#live.delete(id);
    this.#finished.delete(id);
    this.#loadDoc(id);
  }

  #loadDoc(id: string): Doc | undefined {
    const { log, name } = parseDocId(id) ?? {};
    const type = log && name && docTypeOf(log, name);
    if (!type) return undefined;
    const snapshot = this.#snapshots.get(id);
    const replayFrom = this.#replayFrom.get(id);
    if (!snapshot && replayFrom === undefined && !this.#summaries.get(id)) return undefined;

    const crdt = this.newCrdt(type);
    if (snapshot) crdt.replay([snapshot]);
    const from = !snapshot && kindOf(log) === 'chain' ? 0 : replayFrom;
    if (from !== undefined) crdt.replay(this.#updatesTo(name, this.logs.bodiesFrom(log, from)));
    const doc = new Doc(type, log, name, crdt, this.#originOf(log), crdt.records());
    if (replayFrom === undefined) this.#finished.set(doc.id, doc);
    else this.#live.set(doc.id, { doc, replayFrom });
    return doc;
  }

  #originOf(log: LogId, charter = this.logs.charter(log)): { charter: Charter; blobs: Blobs } {
    return { charter: charter as Charter, blobs: this.blobs };
  }

  *#updatesTo(name: string, commits: Iterable<Pick<CommitBody, 'updates'>>): Generator<Uint8Array> {
    for (const { updates } of commits) {
      for (const { doc, update } of updates) {
        if (doc === name) yield update instanceof Uint8Array ? update : this.blobs.require(update.cid);
      }
    }
  }
}
