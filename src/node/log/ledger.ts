/**
 * A room's logs, and the docs that they add up to. Every method that changes it is synchronous, so what it writes lands
 * in one batch. Docs are a cache: any of them can be rebuilt from its snapshot and the commits since.
 */

import QuickLRU from 'quick-lru';
import { messageOf } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import type { Charter, Commit, CommitBody, Head } from '../../protocol/commit.js';
import { type DocId, docIdOf, kindOf, type LogId, parseDocId } from '../../protocol/ids.js';
import { tagOf } from '../../protocol/room.js';
import { hasDeputies } from '../../protocol/succession.js';
import { Blobs } from '../../state/blobs.js';
import { Crdt } from '../../state/crdt.js';
import {
  CHAIN_DOC,
  type ChainDoc,
  Doc,
  type DocType,
  docTypeOf,
  type Edit,
  MISSION_DOC,
  type MissionDoc,
} from '../../state/doc.js';
import { Logs } from '../../state/logs.js';
import type { Store, Table } from '../../state/store.js';
import { type ChainSummary, summaryOf } from '../../state/summary.js';

const FINISHED_DOCS_KEPT = 16;
/** A live doc is snapshotted after this many commits, or as many as it has records, which keeps the cost linear. */
const COMMITS_PER_SNAPSHOT = 1_000;

export interface LedgerListener {
  /** `isOwn` if this run of the node wrote it. */
  published(commit: Commit, edits: readonly Edit[], isOwn: boolean): void;
  setAside(log: LogId, reason: string): void;
}

export class Ledger {
  readonly logs: Logs;
  readonly blobs: Blobs;
  /** Logs that stopped at a commit which could not be applied, and why. A restart tries them again. */
  readonly setAside = new Map<LogId, string>();

  /** Docs with commits that their snapshot lacks, and the number of the first of those. */
  readonly #replayFrom: Table<number>;
  readonly #snapshots: Table<Uint8Array>;
  readonly #summaries: Table<ChainSummary>;
  /** When each was created. Release 0.1.0 stored only `true`. */
  readonly #endedMissions: Table<number | true>;
  /** When each chain that has a summary was created. It is read from the summaries when chains are first listed. */
  #chainTimes: { times: Map<string, number>; loaded: Promise<void> } | undefined;
  /** Every doc that is unfinished, or has changed since the last `tidy`. */
  readonly #live = new Map<DocId, { doc: Doc; replayFrom: number }>();
  /** What each unpublished commit of this run's does. The docs' drafts and Yjs docs have these edits already. */
  readonly #drafted = new Map<Hash, readonly Edit[]>();
  readonly #finished = new QuickLRU<DocId, Doc>({ maxSize: FINISHED_DOCS_KEPT });

  constructor(
    store: Store,
    readonly room: string,
    private readonly newClientId: () => number,
    private readonly listener: LedgerListener,
  ) {
    const tag = tagOf(room);
    this.logs = new Logs(store, tag, room);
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

  /** Any other commit is published by being on its leader's disk. A first commit has no rival, so it needs none. */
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
    return new Crdt(type.tables, this.newClientId());
  }

  /** Keeps a doc in memory, for a leader that is about to change it. */
  pin(doc: Doc): void {
    if (!this.#live.has(doc.id)) this.#keepLive(doc, (this.logs.head(doc.log) as Head).seq + 1);
  }

  /** Stores a commit of this node's own, unpublished. */
  stage(commit: Commit, edits: readonly Edit[]): void {
    this.logs.tails.put(commit);
    this.#drafted.set(commit.hash, edits);
  }

  /** What a staged commit does. One that was inherited, or that an earlier run staged, has not been read yet. */
  editsOf({ hash }: Commit): readonly Edit[] {
    return this.#drafted.get(hash) ?? [];
  }

  /** Stores another leader's commit, unpublished, in place of any rival. Returns false if the rival is published. */
  store(commit: Commit): boolean {
    if (commit.seq <= (this.logs.head(commit.log)?.seq ?? -1)) return false;
    this.#dropDrafts(commit.log);
    this.logs.tails.put(commit);
    return true;
  }

  /** Whether the drafts of a log's docs reflect every stored commit, as they must before anything is decided on them. */
  isDraftWhole(log: LogId): boolean {
    return this.logs.tails.of(log).every(({ hash }) => this.#drafted.has(hash));
  }

  /** Whether an act is in a stored commit, published or not. */
  hasStored(log: LogId, act: Hash): boolean {
    return this.logs.hasAct(log, act) || this.logs.tails.of(log).some(({ acts }) => acts.some(({ id }) => id === act));
  }

  publishStored(log: LogId, upTo: number): void {
    for (const commit of this.logs.tails.of(log)) if (commit.seq > upTo || !this.accept(commit)) return;
  }

  /** Takes a verified commit that follows its log's head, and whose blobs are here. Returns whether it applied. */
  accept(commit: Commit): boolean {
    const drafted = this.#drafted.get(commit.hash);
    if (!drafted) return this.#acceptUnread(commit);
    this.#drafted.delete(commit.hash);
    // A new doc was built from its changes, and has them already.
    for (const { doc, changes } of drafted) if (this.#live.has(doc.id)) doc.state.apply(changes);
    this.#take(commit, drafted);
    this.listener.published(commit, drafted, true);
    return true;
  }

  #acceptUnread(commit: Commit): boolean {
    this.#dropDrafts(commit.log);
    let edits: Edit[];
    try {
      edits = this.#read(commit);
    } catch (error) {
      // Yjs cannot roll back, so whatever the commit touched is rebuilt from the commits before it.
      for (const { doc } of commit.updates) this.#reload(docIdOf(commit.log, doc));
      const reason = `commit ${commit.seq} could not be applied: ${messageOf(error)}`;
      this.setAside.set(commit.log, reason);
      this.listener.setAside(commit.log, reason);
      return false;
    }
    this.#take(commit, edits);
    this.listener.published(commit, edits, false);
    return true;
  }

  /** Swaps the end of a log for a branch that starts at the same commit number. Returns the commits dropped. */
  switchTo(branch: readonly [Commit, ...Commit[]]): Commit[] {
    const [{ log, seq }] = branch;
    this.#dropDrafts(log);
    const old = [...this.logs.commitsFrom(log, 0)];
    for (const name of new Set(old.flatMap(({ updates }) => updates.map(({ doc }) => doc)))) {
      const id = docIdOf(log, name);
      for (const table of [this.#live, this.#finished, this.#replayFrom, this.#snapshots, this.#summaries])
        table.delete(id);
    }
    this.logs.erase(log, old);
    this.logs.forgetFork(branch[0]);
    for (const commit of old.slice(0, seq)) this.#take(commit, this.#read(commit));
    branch.every((commit) => this.accept(commit));
    return old.slice(seq);
  }

  /** The docs with such an ID that were finished when they last left memory. */
  async putAwayDocs(prefix: string): Promise<DocId[]> {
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

  /** Takes a pruned log back, from its first commit. Returns the commits that were no news, of which nobody is told. */
  revive(log: LogId, commits: readonly Commit[]): Commit[] {
    const { seq, hash } = this.logs.unprune(log);
    // On another branch there is no telling which commits had been seen, so all are checked as new ones are.
    const known = commits[seq]?.hash === hash ? commits.slice(0, seq + 1) : [];
    for (const commit of known) this.#take(commit, this.#read(commit));
    commits.slice(known.length).every((commit) => this.accept(commit));
    return known;
  }

  /** Puts finished docs away, and snapshots those that have run long. */
  tidy(): void {
    for (const { doc, replayFrom } of [...this.#live.values()]) {
      const next = (this.logs.head(doc.log)?.seq ?? 0) + 1;
      const isDue = next - replayFrom >= COMMITS_PER_SNAPSHOT && next - replayFrom >= doc.crdt.size;
      if (this.logs.tails.of(doc.log).length > 0 || !(doc.state.finished || isDue)) continue;
      // A short chain is seldom read again, and then nearly as fast from its log.
      if (kindOf(doc.log) !== 'chain' || next >= COMMITS_PER_SNAPSHOT) this.#snapshots.put(doc.id, doc.crdt.snapshot());
      if (doc.state.finished) this.#putAway(doc);
      else this.#keepLive(doc, next);
    }
  }

  #putAway(doc: Doc): void {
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
    this.logs.publish(commit);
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

  /** Yjs cannot roll back, so the docs that unpublished commits have changed are rebuilt without them. */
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
