/** Signs, serves and fetches the snapshots from which logs start once their early commits are pruned. */

import QuickLRU from 'quick-lru';
import { type Did, shortDid } from '../../identity/did.js';
import { decode, encode } from '../../protocol/codec.js';
import { type Commit, compareLeaders, hasMoreResolutions } from '../../protocol/commit.js';
import { blobRefOf, bytesIn } from '../../protocol/content.js';
import { type LogId, MAIN_DOC } from '../../protocol/ids.js';
import { BOUNDS, formatBytes, LIMITS } from '../../protocol/limits.js';
import type { QueryOf } from '../../protocol/messages.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import {
  openSnapshot,
  type Snapshot,
  type SnapshotContent,
  type SnapshotProof,
  type SnapshotStatement,
  snapshotContentSchema,
} from '../../protocol/snapshot.js';
import { AGENT_DOC } from '../../state/doc.js';
import { draftSnapshot, fingerprintOf, isLoadable, recordsLackedBy } from '../../state/snapshot-content.js';
import type { LedgerView } from '../log/ledger.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import { SharedTasks } from '../shared/shared-tasks.js';
import { inSlices } from '../shared/slices.js';
import type { BlobFetcher } from './blob-fetcher.js';
import type { Loop } from './inputs.js';
import type { Replicator } from './replicator.js';

/** A leader may need longer than one query lasts to read a long log. It goes on meanwhile. */
const ASKS_OF_LEADER = 6;
const NEIGHBOURS_ASKED = 16;
const SILENT_MS = 60_000;

interface Fetched {
  readonly data: Uint8Array;
  readonly content: SnapshotContent;
}

export class Snapshots {
  readonly #signing = new SharedTasks<string | undefined>();
  readonly #requests: RateLimiter;
  readonly #fetches: RateLimiter;
  /** By this node's head and the snapshot's data. Every sync offers the same again. */
  readonly #refused = new QuickLRU<string, true>({ maxSize: 256 });
  readonly #silentAt = new QuickLRU<Did, number>({ maxSize: 256 });

  constructor(
    private readonly ready: Ready,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly loop: Loop,
    private readonly blobs: BlobFetcher,
    private readonly replicator: Replicator,
  ) {
    this.#requests = new RateLimiter(ready.time, BOUNDS.snapshots);
    this.#fetches = new RateLimiter(ready.time, BOUNDS.snapshots);
  }

  /** The snapshot that this node's copy starts from, or with `seq` a new one, if this node leads the log. */
  async answer({ log, seq }: QueryOf<'snapshot'>, account: string): Promise<SnapshotProof | null> {
    const { snapshots } = this.ledger.logs;
    if (seq !== undefined && this.#maySign(log) && this.#requests.take(account + log)) await this.#sign(log, seq);
    const next = snapshots.next(log);
    if (next && next.head.seq === seq) return next.proof;
    await this.#signAgain(log);
    return snapshots.base(log)?.proof ?? null;
  }

  /** No member skips to a snapshot that a removed key signed, so the present leader signs its own base in that key's place. */
  async #signAgain(log: LogId): Promise<void> {
    const { logs, cuts } = this.ledger;
    const by = logs.snapshots.base(log)?.by;
    if (!by || !cuts.isRemoved(by) || !this.#maySign(log)) return;
    const lineage = await inSlices(this.loop, logs.lineage(log));
    const base = logs.snapshots.base(log);
    const snapshot = base && this.#signed(base, lineage);
    if (snapshot) logs.snapshots.setBase({ ...base, ...snapshot });
  }

  #signed({ head, time, cycle, data }: Omit<SnapshotStatement, 'by'>, lineage: Signed[]): Snapshot | undefined {
    const statement: SnapshotStatement = { by: this.signer.did, head, time, cycle, data };
    return openSnapshot({ signed: this.signer.sign('snapshot', statement), lineage }, this.signer.room);
  }

  /** For a log of which the peer has more, and does not give the next commit. Returns whether the log has moved. */
  async catchUp(log: LogId, peer: Did): Promise<boolean> {
    const { ledger, loop } = this;
    if (['pruned', 'quarantined'].includes(ledger.stateOf(log))) return false;
    const snapshot = await this.#ask(peer, { type: 'snapshot', log });
    if (!snapshot || !this.#isAhead(snapshot)) return false;
    if (this.#refused.has(`${ledger.logs.head(log)?.hash}${snapshot.data.cid}`)) return false;
    if (await this.#isKeptElsewhere(log, peer)) return true;
    const { by, proof } = snapshot;
    if (!ledger.logs.head(log) && !(await loop.submit('admit', this.#firstCommitIn(proof), []))) return false;
    if (!(await loop.submit('hasSpace', by, snapshot.data.size))) return false;
    const fetched = await this.#download(snapshot, peer);
    if (!fetched) return false;

    const missing = fetched.content.blobs.filter((blob) => !ledger.blobs.has(blob));
    if (!(await loop.submit('hasSpace', by, snapshot.data.size + bytesIn(missing)))) return false;
    await this.blobs.fetchAll(missing, [peer, by]);
    await loop.submit('charge', by, missing);
    const isRead = ledger.requirements.missing(log, snapshot.charter).length === 0;
    const isWhole = (): boolean =>
      fetched.content.blobs.every((blob) => ledger.blobs.has(blob)) &&
      (!isRead || isLoadable(ledger, snapshot, fetched.content));
    return loop.submit(
      'adopt',
      snapshot,
      fetched.data,
      () => this.#isAhead(snapshot) && isWhole() && this.#keepsWork(snapshot, fetched.content),
    );
  }

  /** Gets a signed snapshot as of `seq`, or the nearest that there is, as the log's next. Says why if it cannot. */
  async obtain(log: LogId, seq: number): Promise<string | undefined> {
    const { logs } = this.ledger;
    const leader = this.ledger.leaderOf(log);
    const nextSeq = (): number => logs.snapshots.next(log)?.head.seq ?? Number.POSITIVE_INFINITY;
    if (nextSeq() === seq || !leader) return undefined;
    if (this.#maySign(log)) return this.#sign(log, seq);

    if (leader === this.signer.did) return 'this node is recovering, and signs no snapshot until it has';
    const isLive = this.roster.isLive(leader);
    for (const peer of new Set([...(isLive ? [leader] : []), ...this.roster.neighbours])) {
      const snapshot = await this.#ask(peer, { type: 'snapshot', log, seq }, peer === leader ? ASKS_OF_LEADER : 1);
      if (!snapshot || logs.hashAt(log, snapshot.head.seq) !== snapshot.head.hash) continue;
      // One that is too recent is kept until it is old enough, so that a leader who prunes sooner blocks nobody for good.
      const at = snapshot.head.seq;
      const isBetter = at <= seq ? at > nextSeq() || nextSeq() > seq : at < nextSeq();
      if (at >= logs.start(log) && isBetter) await this.#takeIfTrue(snapshot, peer);
      if (nextSeq() === seq) break;
    }
    if (nextSeq() <= seq) return undefined;
    if (Number.isFinite(nextSeq())) return 'the only snapshot that can be had would remove more than is old enough';
    return `its leader, ${shortDid(leader)}, must sign a snapshot first, and ${isLive ? 'has not' : 'is out of reach'}`;
  }

  /** A node that holds the commits need not take the leader's word for what they add up to. */
  async #takeIfTrue(snapshot: Snapshot, peer: Did): Promise<void> {
    const { log, seq } = snapshot.head;
    const fetched = await this.#download(snapshot, peer);
    const own = fetched && (await inSlices(this.loop, draftSnapshot(this.ledger, log, seq)));
    const expected = own && fingerprintOf(own);
    if (fetched && expected && expected === fingerprintOf({ ...snapshot, content: fetched.content }))
      this.ledger.logs.snapshots.setNext(snapshot, fetched.data);
  }

  #maySign(log: LogId): boolean {
    const { ledger } = this;
    const isLeader = ledger.logs.head(log)?.leader === this.signer.did;
    return isLeader && !ledger.isHeld && !ledger.isRestored && ['leading', 'candidate'].includes(ledger.stateOf(log));
  }

  #sign(log: LogId, seq: number): Promise<string | undefined> {
    const { ledger, loop } = this;
    return this.#signing.run(log, async () => {
      if (ledger.logs.snapshots.next(log)?.head.seq === seq) return undefined;
      const lineage = await inSlices(loop, ledger.logs.lineage(log));
      const draft = await inSlices(loop, draftSnapshot(ledger, log, seq));
      if (!draft || !this.#maySign(log)) return 'it has just changed';
      const { content, ...place } = draft;
      const data = encode(content);
      if (data.length > LIMITS.contentBytes)
        return `its snapshot would be over the limit of ${formatBytes(LIMITS.contentBytes)}`;
      const snapshot = this.#signed({ ...place, data: blobRefOf(data) }, lineage);
      if (!snapshot) return 'it has just changed leader';
      ledger.logs.snapshots.setNext(snapshot, data);
      return undefined;
    });
  }

  async #ask(peer: Did, query: QueryOf<'snapshot'>, tries = 1): Promise<Snapshot | undefined> {
    const proof = await this.loop.ask(peer, query);
    if (proof === undefined && tries > 1 && this.roster.isLive(peer)) return this.#ask(peer, query, tries - 1);
    const snapshot = proof ? openSnapshot(proof, this.signer.room) : undefined;
    return snapshot?.head.log === query.log ? snapshot : undefined;
  }

  async #download(snapshot: Snapshot, peer: Did): Promise<Fetched | undefined> {
    if (!this.#fetches.take(peer + snapshot.head.log)) return undefined;
    const data = await this.blobs.download(snapshot.data, peer);
    const content = data && decode(snapshotContentSchema, data);
    return data && content?.log === snapshot.head.log ? { data, content } : undefined;
  }

  /**
   * A fork cannot be resolved across commits that are gone. So a leader whose own branch lacks the snapshot's commit gives
   * way to it, however long that branch is. Any other member takes only a snapshot that is beyond all it has.
   */
  #isAhead({ head, by }: Snapshot): boolean {
    const { logs, cuts } = this.ledger;
    if (cuts.isRemoved(by)) return false;
    const own = logs.head(head.log);
    // A voter that has stored the commit will have it committed by Raft, and must not drop what it has acknowledged.
    if (logs.storedAt(head.log, head.seq)?.hash === head.hash || head.seq < logs.start(head.log)) return false;
    if (!own) return true;
    const lead = compareLeaders(head, own) || (head.resolutions ?? 0) - (own.resolutions ?? 0);
    return lead > 0 || (lead === 0 && (head.seq > own.seq || own.leader === this.signer.did));
  }

  /** Only a log's leader gives up a branch that has not been superseded. Any other member keeps its own, and says so. */
  #keepsWork({ head, data }: Snapshot, content: SnapshotContent): boolean {
    const [held, own] = [this.ledger.doc(head.log), this.ledger.logs.head(head.log)];
    // The doc of a node that was leading also holds its uncommitted changes, which no snapshot need have.
    const leaders = [head, own, this.ledger.logs.tip(head.log)].map((one) => one?.leader);
    if (!held || !own || leaders.includes(this.signer.did)) return true;
    const isKept = held.is(AGENT_DOC)
      ? recordsLackedBy(content, held.state).length === 0
      : hasMoreResolutions(head, own) ||
        content.updates.some(({ doc, update }) => doc === MAIN_DOC && held.crdt.isWithin(update));
    if (isKept) return true;
    this.#refused.set(own.hash + data.cid, true);
    this.ready.notice(
      'warning',
      `${head.log} has forked, and the other branch was pruned before the two could be merged. This node keeps its own.`,
    );
    return false;
  }

  /** History is better than a snapshot of it, so a neighbour that still has the next commit is asked for that instead. */
  async #isKeptElsewhere(log: LogId, pruner: Did): Promise<boolean> {
    const { logs } = this.ledger;
    const before = logs.head(log);
    const wants = [{ log, from: (before?.seq ?? -1) + 1 }];
    const others = [...this.roster.neighbours].filter((peer) => peer !== pruner && !this.#isSilent(peer));
    for (const peer of others.slice(0, NEIGHBOURS_ASKED)) {
      const signed = await this.loop.ask(peer, { type: 'commits', wants });
      if (!signed) this.#silentAt.set(peer, this.ready.time.monotonic());
      await this.replicator.complete(await this.loop.submit('append', this.signer.openCommits(signed ?? [])), peer);
      if (logs.head(log)?.hash !== before?.hash) return true;
    }
    return false;
  }

  /** A new member asks about many logs in turn, and must not wait out the same neighbour for each. */
  #isSilent(peer: Did): boolean {
    return this.ready.time.monotonic() - (this.#silentAt.get(peer) ?? Number.NEGATIVE_INFINITY) < SILENT_MS;
  }

  #firstCommitIn({ lineage }: SnapshotProof): Commit {
    return this.signer.openCommit(lineage[0] as Signed) as Commit;
  }
}
