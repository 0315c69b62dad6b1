/** What this node keeps for each other leader in a room, and whether it will keep more. */

import { type Did, shortDid } from '../../identity/did.js';
import { blobsOf, type Commit, type Head } from '../../protocol/commit.js';
import { type BlobRef, bytesIn } from '../../protocol/content.js';
import { counted } from '../../protocol/counted.js';
import { type DocId, docIdOf, kindOf, type LogId } from '../../protocol/ids.js';
import { BOUNDS, formatBytes } from '../../protocol/limits.js';
import { tagOf } from '../../protocol/room.js';
import { sizeOf } from '../../protocol/signed.js';
import type { Doc } from '../../state/doc.js';
import type { Store, Table } from '../../state/store.js';
import type { Applied, LedgerView } from '../log/ledger.js';
import type { Ready } from '../shared/ready.js';
import type { Self } from '../shared/self.js';

interface Usage {
  readonly bytes: number;
  readonly forks: number;
}

type Quota = 'bytes' | 'files' | 'docs' | 'quarantined';

export class Quotas {
  readonly #usage: Table<Usage>;
  /** Many commits can name one blob, which is stored once. This says who pays for it. */
  readonly #chargedBlobs: Table<Did>;
  readonly #unfinished = new Map<DocId, Did>();
  readonly #unfinishedCounts = new Map<Did, number>();
  readonly #quarantinedCounts = new Map<Did, number>();
  readonly #reached = new Map<`${Quota} ${Did}`, string>();

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly ledger: LedgerView,
    store: Store,
  ) {
    this.#usage = store.table(tagOf(ledger.room), 'usage');
    this.#chargedBlobs = store.table(tagOf(ledger.room), 'charged');
  }

  /** Forks, quarantined logs and quotas that have been reached. */
  async problems(): Promise<string[]> {
    const forks = (await this.ledger.logs.forks()).map(describeFork);
    return [...forks, ...[...this.ledger.quarantined].map(describeQuarantine), ...this.#reached.values()];
  }

  /** Call when the ledger has loaded. */
  open(): void {
    for (const { head } of this.ledger.parked.all()) this.#count(head.log, head.leader);
    for (const doc of this.ledger.liveDocs()) this.#track(doc, this.ledger.leaderOf(doc.log) as Did);
  }

  /** Call when a log's docs have changed other than by a commit. */
  recount(log: LogId): void {
    const { ledger } = this;
    // Only a mission has more docs than one.
    const ids = kindOf(log) === 'mission' ? [...this.#unfinished.keys()].filter((id) => id.startsWith(log)) : [log];
    for (const id of ids) this.#count(id, ledger.parked.get(id)?.head.leader);
    for (const doc of ledger.liveDocs()) if (doc.log === log) this.#track(doc, ledger.leaderOf(log) as Did);
  }

  /** Whether a valid commit, with the blobs that it still needs, fits its leader's quotas. */
  admits(commit: Commit, missing: readonly BlobRef[]): boolean {
    const { by, log, updates, signed, successor } = commit;
    if ([by, successor, this.ledger.leaderOf(log)].includes(this.self.did)) return true;
    if (!this.hasSpace(by, sizeOf(signed) + bytesIn(missing))) return false;

    if (commit.seq === 0 && (this.#quarantinedCounts.get(by) ?? 0) >= BOUNDS.quarantinedLogsPerLeader) {
      const limit = BOUNDS.quarantinedLogsPerLeader;
      return this.#refuse(
        'quarantined',
        by,
        `has had ${counted(limit, 'log')} quarantined, so this node takes no new ones from it.`,
      );
    }
    const opened = updates.filter(({ doc }) => !this.#unfinished.has(docIdOf(log, doc))).length;
    if (opened === 0 || opened <= this.#docsLeft(by)) return true;
    const limit = this.#shareOf(by, this.self.settings.maxUnfinishedDocsPerLeader);
    const advice = 'New ones wait until some end. Raise maxUnfinishedDocsPerLeader to follow more.';
    return this.#refuse('docs', by, `has reached this node's limit of ${counted(limit, 'unfinished doc')}. ${advice}`);
  }

  hasSpace(leader: Did, bytes: number): boolean {
    if (leader === this.self.did) return true;
    const limit = this.#shareOf(leader, this.self.settings.maxStoredBytesPerLeader);
    if (!this.#reached.has(`bytes ${leader}`) && this.#usageOf(leader).bytes + bytes <= limit) return true;
    const advice = 'Its logs are no longer followed. Raise maxStoredBytesPerLeader, or prune, to follow them again.';
    return this.#refuse('bytes', leader, `has reached this node's limit of ${formatBytes(limit)} stored. ${advice}`);
  }

  /** So that sync does not fetch, round after round, what would be turned down. */
  isWorthPulling({ log, leader }: Head): boolean {
    if (this.#reached.has(`bytes ${leader}`)) return false;
    if (this.ledger.logs.head(log)) return true;
    return (
      !this.#reached.has(`quarantined ${leader}`) &&
      !(this.#reached.has(`docs ${leader}`) && this.#docsLeft(leader) <= 0)
    );
  }

  apply({ commit, edits }: Applied): void {
    for (const { doc } of edits) this.#track(doc, commit.successor ?? commit.by);
    this.charge(commit.by, blobsOf(commit), sizeOf(commit.signed));
  }

  /** Charges `bytes`, and those of the blobs that are here and that nobody has been charged for. */
  charge(leader: Did, blobs: readonly BlobRef[], bytes = 0): void {
    if (leader === this.self.did) return;
    const usage = this.#usageOf(leader);
    let total = usage.bytes + bytes;
    for (const blob of blobs) {
      if (!this.ledger.blobs.has(blob) || this.#chargedBlobs.get(blob.cid)) continue;
      if (this.ledger.blobs.fileOf(blob.cid)?.isOwn) continue;
      this.#chargedBlobs.put(blob.cid, leader);
      total += blob.size;
    }
    if (total > usage.bytes) this.#usage.put(leader, { bytes: total, forks: usage.forks });
  }

  /** One file that does not fit is turned down, and the writer's logs are still followed. */
  reserve(writer: Did, { cid, size }: BlobRef): boolean {
    if (writer === this.self.did || this.#chargedBlobs.get(cid) || this.ledger.blobs.fileOf(cid)?.isOwn) return true;
    const { bytes, forks } = this.#usageOf(writer);
    const limit = this.#shareOf(writer, this.self.settings.maxStoredBytesPerLeader);
    if (bytes + size > limit) {
      const advice = 'Raise maxStoredBytesPerLeader, or prune, to take it.';
      return this.#refuse(
        'files',
        writer,
        `has a file that would pass this node's limit of ${formatBytes(limit)} stored. ${advice}`,
      );
    }
    this.#chargedBlobs.put(cid, writer);
    this.#usage.put(writer, { bytes: bytes + size, forks });
    return true;
  }

  /** For what has been pruned. A leader that had reached its quota is followed again. */
  credit(leader: Did, bytes: number): void {
    if (leader === this.self.did) return;
    const usage = this.#usageOf(leader);
    this.#usage.put(leader, { ...usage, bytes: Math.max(0, usage.bytes - bytes) });
    for (const quota of ['bytes', 'files'] as const) this.#reached.delete(`${quota} ${leader}`);
  }

  creditBlob({ cid, size }: BlobRef): void {
    const leader = this.#chargedBlobs.get(cid);
    this.#chargedBlobs.delete(cid);
    if (leader) this.credit(leader, size);
  }

  quarantined({ log, by }: Commit): void {
    addTo(this.#quarantinedCounts, by, 1);
    this.ready.notice('warning', describeQuarantine([log, this.ledger.quarantined.get(log)]));
  }

  /** Stores the evidence of a fork, up to a limit for each signer. Returns whether it is new and was stored. */
  noteFork(loser: Commit): boolean {
    const { bytes, forks } = this.#usageOf(loser.by);
    const isOwn = loser.by === this.self.did;
    if ((!isOwn && forks >= BOUNDS.forksPerLeader) || !this.ledger.logs.noteFork(loser)) return false;
    this.#usage.put(loser.by, { bytes: bytes + sizeOf(loser.signed), forks: forks + 1 });
    const { log, seq } = loser;
    this.ready.events.push({
      type: 'fork',
      room_id: this.ledger.room,
      log,
      seq,
      resolved: false,
      message: describeFork(loser),
    });
    return true;
  }

  #track({ id, state }: Doc, leader: Did): void {
    this.#count(id, state.finished ? undefined : leader);
  }

  /** With no leader, the doc counts against nobody. */
  #count(id: DocId, leader: Did | undefined): void {
    const previous = this.#unfinished.get(id);
    if (previous) addTo(this.#unfinishedCounts, previous, -1);
    if (!leader) {
      this.#unfinished.delete(id);
      return;
    }
    this.#unfinished.set(id, leader);
    addTo(this.#unfinishedCounts, leader, 1);
  }

  #docsLeft(leader: Did): number {
    const limit = this.#shareOf(leader, this.self.settings.maxUnfinishedDocsPerLeader);
    return limit - (this.#unfinishedCounts.get(leader) ?? 0);
  }

  #usageOf(leader: Did): Usage {
    return this.#usage.get(leader) ?? { bytes: 0, forks: 0 };
  }

  #shareOf(leader: Did, limit: number): number {
    return this.self.trusts(leader) ? limit : Math.ceil(limit * BOUNDS.untrustedShare);
  }

  #refuse(quota: Quota, leader: Did, reason: string): false {
    if (this.#reached.has(`${quota} ${leader}`)) return false;
    const problem = `${shortDid(leader)} ${reason}`;
    this.#reached.set(`${quota} ${leader}`, problem);
    this.ready.notice('warning', problem);
    return false;
  }
}

function describeFork({ log, seq }: Commit): string {
  return `${log} forked at commit ${seq}: its leader signed two histories, as happens after a restore from a backup. It has not merged them.`;
}

function describeQuarantine([log, reason]: [LogId, string | undefined]): string {
  return `${log} is quarantined, because ${reason}.`;
}

function addTo(counts: Map<Did, number>, leader: Did, amount: number): void {
  counts.set(leader, (counts.get(leader) ?? 0) + amount);
}
