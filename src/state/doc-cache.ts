import QuickLRU from 'quick-lru';
import { messageOf, SocietyError } from '../errors.js';
import type { Did } from '../identity/did.js';
import type { Branch, Charter, Commit, Head } from '../protocol/commit.js';
import type { ProvenEnding } from '../protocol/ending.js';
import { type DocId, docIdOf, kindOf, type LogId, parseDocId } from '../protocol/ids.js';
import { tagOf } from '../protocol/room.js';
import type { Signer } from '../protocol/signer.js';
import type { SnapshotContent } from '../protocol/snapshot.js';
import type { Change } from '../rules/tables.js';
import { Abandonments } from './abandonments.js';
import { Blobs } from './blobs.js';
import { Crdt } from './crdt.js';
import { DamagedStore } from './damage.js';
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
} from './doc.js';
import { Logs } from './logs.js';
import { missedOutcome } from './missed-outcome.js';
import { endingChanges } from './outcomes.js';
import { ParkedChains, type ParkedView } from './parked-chains.js';
import { type ParkedChain, parkedRecordOf, type Roles } from './parked-record.js';
import { Parking } from './parking.js';
import { previewBranch } from './preview.js';
import { Requirements } from './requirements.js';
import type { Store, Table } from './store.js';
import { Summaries, type SummariesView } from './summaries.js';
import { updatesTo } from './updates.js';
import { Verdicts } from './verdicts.js';

const EVICTED_DOCS_KEPT = 16;
/** A live doc is snapshotted after this many commits, or as many as it has records, which keeps the cost linear. */
const COMMITS_PER_SNAPSHOT = 1_000;

/** A chain or mission that has not ended. */
export type UnfinishedLog = Pick<ParkedChain, 'head' | 'created_at' | 'roles'>;

interface Live {
  readonly doc: Doc;
  readonly replayFrom: number;
  /** Unset until the first `evict` after a change. */
  parking?: Parking;
}

/** The docs of one room's logs. Any of them can be rebuilt from its snapshot and the commits since. */
export class DocCache {
  readonly logs: Logs;
  readonly blobs: Blobs;
  readonly requirements: Requirements;
  readonly room: string;
  readonly abandonments: Abandonments;
  readonly verdicts: Verdicts;

  readonly #self: Did;
  /** Docs with commits that their snapshot lacks, and the number of the first of those. */
  readonly #replayFrom: Table<number>;
  readonly #snapshots: Table<Uint8Array>;
  readonly #summaries: Summaries;
  readonly #parked: ParkedChains;
  /** Every doc that is unfinished and not parked, or has changed since the last `evict`. */
  readonly #live = new Map<DocId, Live>();
  /** The finished and parked docs that were last used. */
  readonly #evicted = new QuickLRU<DocId, Doc>({ maxSize: EVICTED_DOCS_KEPT });

  constructor(
    store: Store,
    signer: Signer,
    /** For Yjs. It must be random, so that no two runs use the same. */
    private nextClientId: number,
    features: readonly string[],
  ) {
    const tag = tagOf(signer.room);
    this.room = signer.room;
    this.#self = signer.did;
    this.#parked = new ParkedChains(store, tag);
    this.logs = new Logs(
      store,
      tag,
      (signed) => signer.openCommit(signed) ?? store.rethrow(new DamagedStore('a commit fails its signature')),
      this.#parked,
    );
    this.blobs = new Blobs(store, tag);
    this.requirements = new Requirements(features, this.logs, store.table(tag, 'unread'), this.#parked);
    this.abandonments = new Abandonments(this, signer.did);
    this.verdicts = new Verdicts(store.table(tag, 'verdicts'), this.logs, this);
    this.#replayFrom = store.table(tag, 'replay');
    this.#snapshots = store.table(tag, 'snapshots');
    this.#summaries = new Summaries(store, tag, this);
  }

  get parked(): ParkedView {
    return this.#parked;
  }

  get summaries(): SummariesView {
    return this.#summaries;
  }

  leaderOf(log: LogId): Did | undefined {
    return this.logs.lastKnown(log)?.leader;
  }

  doc(id: string): Doc | undefined {
    return this.liveDoc(id) ?? this.#evicted.get(id as DocId) ?? this.#loadDoc(id);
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

  liveDoc(id: string): Doc | undefined {
    return this.#live.get(id as DocId)?.doc;
  }

  *liveMissions(): Generator<MissionDoc> {
    for (const doc of this.liveDocs()) if (doc.is(MISSION_DOC)) yield doc;
  }

  *liveDocs(): Generator<Doc> {
    for (const { doc } of this.#live.values()) yield doc;
  }

  *agentDocs(): Generator<AgentDoc> {
    for (const doc of this.liveDocs()) if (doc.is(AGENT_DOC)) yield doc;
  }

  /** The unfinished chains that are not parked. */
  *activeChains(): Generator<ChainDoc> {
    for (const doc of this.liveDocs()) if (doc.is(CHAIN_DOC) && !doc.state.finished) yield doc;
  }

  /** Parked or not. */
  *unfinishedLogs(): Generator<UnfinishedLog> {
    yield* this.#parked.all();
    for (const doc of [...this.liveMissions(), ...this.activeChains()]) {
      if (doc.id === doc.log && !doc.state.finished)
        yield {
          head: this.logs.head(doc.log) as Head,
          created_at: doc.state.header.created_at,
          roles: this.#rolesOf(doc),
        };
    }
  }

  #rolesOf({ log, state: { charter, team } }: ChainDoc | MissionDoc): Roles {
    return { voters: this.logs.voters(log), approvers: charter.approvers, team, requires: this.requirements.of(log) };
  }

  newCrdt(type: DocType): Crdt {
    return new Crdt(type.tables, this.nextClientId++ >>> 0);
  }

  /** Keeps a doc in memory, because the commit numbered `from` changes it. By default that is the log's next. */
  pin(doc: Doc, from?: number): void {
    const live = this.#live.get(doc.id);
    if (live) live.parking = undefined;
    else this.#keepLive(doc, from ?? (this.logs.head(doc.log) as Head).seq + 1);
  }

  /** Brings a chain back into memory, if it is parked. That must come before any change to its log's head. */
  unpark(id: string): void {
    const doc = this.#parked.get(id) && this.doc(id);
    if (doc) this.pin(doc);
  }

  /** Drops finished docs and idle chains from memory, and snapshots the docs that have run long. */
  evict(): { parked: ParkedChain[]; needsAnotherPass: boolean } {
    const parked: ParkedChain[] = [];
    let needsAnotherPass = false;
    for (const live of [...this.#live.values()]) {
      const { doc, replayFrom } = live;
      if (this.logs.tails.of(doc.log).length > 0) continue;
      live.parking ??= new Parking();
      const due = live.parking.next(doc, this.leaderOf(doc.log) === this.#self, (chain) =>
        parkedRecordOf(chain.state, this.logs.head(chain.log) as Head, this.#rolesOf(chain)),
      );
      needsAnotherPass ||= due === 'not yet';
      const record = due === 'not yet' ? undefined : due;

      const next = (this.logs.head(doc.log)?.seq ?? 0) + 1;
      const isDue = next - replayFrom >= COMMITS_PER_SNAPSHOT && next - replayFrom >= doc.crdt.size;
      if (!(doc.state.finished || record || isDue)) continue;
      // A short chain is seldom read again, and then nearly as fast from its log.
      if (kindOf(doc.log) !== 'chain' || next >= COMMITS_PER_SNAPSHOT) this.#snapshots.put(doc.id, doc.crdt.snapshot());
      if (doc.state.finished || record) this.#evict(doc);
      else this.#keepLive(doc, next);
      if (record) parked.push(this.#parked.add(record));
    }
    return { parked, needsAnotherPass };
  }

  #evict(doc: Doc): void {
    this.#summaries.add(doc);
    this.verdicts.add(doc);
    this.#replayFrom.delete(doc.id);
    this.#live.delete(doc.id);
    this.#evicted.set(doc.id, doc);
    doc.dropDraft();
  }

  #keepLive(doc: Doc, replayFrom: number): void {
    this.#evicted.delete(doc.id);
    this.#dropParked(doc.id);
    this.#live.set(doc.id, { doc, replayFrom });
    this.#replayFrom.put(doc.id, replayFrom);
    this.abandonments.mark(doc);
  }

  /** Its summary goes too, or it would be taken for a chain that had finished. */
  #dropParked(id: DocId): void {
    if (this.#parked.delete(id)) this.#summaries.delete(id);
  }

  /** Call first. A chain that needs a feature which this run lacks is put back as it was before it was parked. */
  protected async loadParked(): Promise<void> {
    await this.#parked.load();
    for (const { head } of [...this.#parked.all()]) {
      if (this.requirements.missing(head.log).length === 0) continue;
      this.#dropParked(head.log);
      this.#replayFrom.put(head.log, head.seq + 1);
    }
  }

  protected async loadLive(): Promise<void> {
    await this.logs.missed.load();
    for (const [id] of await this.#replayFrom.entries()) this.doc(id);
    // A repair parks chains without having read which endings were missed.
    for (const log of this.logs.missed.logs) this.unpark(log);
  }

  /** Builds the docs of the logs that this node stored while it lacked a feature. Returns why any could not be read. */
  protected async readAfterUpgrade(hasLoadableBase: (log: LogId) => boolean): Promise<Map<LogId, string>> {
    const faults = new Map<LogId, string>();
    for (const { log, missing } of await this.requirements.unread()) {
      if (missing.length > 0) continue;
      this.#forgetDocsOf(log);
      if (!hasLoadableBase(log)) {
        faults.set(log, 'the snapshot that it starts from could not be applied');
        continue;
      }
      try {
        this.loadBase(log);
        for (const commit of this.logs.commitsFrom(log, this.logs.start(log)))
          for (const { doc } of this.read(commit)) this.pin(doc, commit.seq);
        this.requirements.markRead(log);
      } catch (error) {
        if (error instanceof SocietyError) throw error;
        this.#forgetDocsOf(log);
        faults.set(log, `a commit could not be applied: ${messageOf(error)}`);
      }
    }
    return faults;
  }

  #forgetDocsOf(log: LogId): void {
    const names = new Set<string>();
    for (const { updates } of this.logs.bodiesFrom(log, this.logs.start(log)))
      for (const { doc } of updates) names.add(doc);
    for (const name of names) this.forget(docIdOf(log, name));
  }

  protected isLive({ id }: Doc): boolean {
    return this.#live.has(id);
  }

  /** Drops all that is kept of a doc, in memory and on disk. */
  forget(id: DocId): void {
    for (const kept of [
      this.#live,
      this.#evicted,
      this.#parked,
      this.#replayFrom,
      this.#snapshots,
      this.#summaries,
      this.verdicts,
    ])
      kept.delete(id);
  }

  /** Applies a commit's updates to their docs. Throws if one is corrupt or leaves its doc in the wrong shape. */
  protected read(commit: Commit): Edit[] {
    if (this.requirements.missing(commit.log, commit.charter).length > 0) return [];
    const edits: Edit[] = [];
    for (const name of new Set(commit.updates.map(({ doc }) => doc))) {
      const type = docTypeOf(commit.log, name);
      if (!type) continue;
      const known = commit.seq === 0 ? undefined : this.doc(docIdOf(commit.log, name));
      const crdt = known?.crdt ?? this.newCrdt(type);
      const changes = crdt.read(updatesTo(this.blobs, name, [commit]));
      const missing = changes.flatMap(type.blobsIn).find((blob) => !this.blobs.has(blob));
      if (missing) throw new Error(`a record refers to the blob ${missing.cid}, which did not come with it`);
      known?.state.apply(changes);
      known?.dropDraft();
      const doc = known ?? new Doc(type, commit.log, name, crdt, this.#originOf(commit.log, commit.charter), changes);
      this.#endIfMissed(doc);
      edits.push({ doc, changes });
    }
    return edits;
  }

  preview(branch: Branch): Map<string, Doc> | undefined {
    return previewBranch(this, branch);
  }

  /** Shows a log as ended though this node lacks its last commits. Returns what that changes. */
  takeEnding(ending: ProvenEnding): Edit[] {
    this.unpark(ending.log);
    this.logs.missed.put(ending);
    return this.#liveDocsOf(ending.log).map((doc) => ({ doc, changes: this.#endIfMissed(doc) }));
  }

  /** For a log that has just been given a later base. Docs that would be rebuilt from earlier commits no longer are. */
  rebase(log: LogId, { updates }: SnapshotContent): void {
    const start = this.logs.start(log);
    const states = new Map(updates.map(({ doc, update }) => [docIdOf(log, doc), update]));
    for (const doc of this.#liveDocsOf(log)) {
      if ((this.#live.get(doc.id)?.replayFrom ?? start) >= start) continue;
      this.#snapshots.put(doc.id, states.get(doc.id) ?? doc.crdt.snapshot());
      this.#keepLive(doc, start);
      this.#endIfMissed(doc);
    }
  }

  /** Replaces the docs that a log's base holds by what it says. The log must have no commit after the base. */
  loadBase(log: LogId): void {
    const base = this.logs.snapshots.base(log);
    for (const { doc, update } of base ? this.logs.snapshots.content(base).updates : []) {
      const id = docIdOf(log, doc);
      this.forget(id);
      this.#snapshots.put(id, update);
      this.#replayFrom.put(id, this.logs.start(log));
      this.#loadDoc(id);
    }
  }

  #liveDocsOf(log: LogId): Doc[] {
    return [...this.liveDocs()].filter((doc) => doc.log === log);
  }

  /** A doc is not left running when its log is known to have ended, or to have gone on to a later cycle. */
  #endIfMissed(doc: Doc): Change[] {
    const outcome = doc.state.finished ? undefined : missedOutcome(this, doc);
    const changes = outcome ? endingChanges(doc, outcome) : [];
    doc.state.apply(changes);
    return changes;
  }

  reload(id: DocId): void {
    this.#live.delete(id);
    this.#evicted.delete(id);
    this.#loadDoc(id);
  }

  #loadDoc(id: string): Doc | undefined {
    const { log, name } = parseDocId(id) ?? {};
    const type = log && name && docTypeOf(log, name);
    if (!type) return undefined;
    const snapshot = this.#snapshots.get(id);
    const replayFrom = this.#replayFrom.get(id);
    if (!snapshot && replayFrom === undefined && !this.#summaries.isChainStored(id)) return undefined;
    if (this.requirements.missing(log).length > 0) return undefined;

    const crdt = this.newCrdt(type);
    if (snapshot) crdt.replay([snapshot]);
    const from = !snapshot && kindOf(log) === 'chain' ? 0 : replayFrom;
    if (from !== undefined) crdt.replay(updatesTo(this.blobs, name, this.logs.bodiesFrom(log, from)));
    const doc = new Doc(type, log, name, crdt, this.#originOf(log), crdt.records());
    this.#endIfMissed(doc);
    if (replayFrom === undefined) this.#evicted.set(doc.id, doc);
    else this.#live.set(doc.id, { doc, replayFrom });
    this.abandonments.mark(doc);
    return doc;
  }

  #originOf(log: LogId, charter = this.logs.charter(log)): { charter: Charter; blobs: Blobs } {
    return { charter: charter as Charter, blobs: this.blobs };
  }
}
