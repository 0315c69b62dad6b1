/**
 * Brings back a pruned log that has gone on, as a failed chain does when it is retried. It comes back whole and in one
 * batch: with only its beginning, a node that once led it would lead it again, and a worker would redo its steps.
 */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import { blobsOf, type Commit, follows, type Head, headOf, openCommit, outranks } from '../../protocol/commit.js';
import type { BlobRef } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import { BOUNDS } from '../../protocol/limits.js';
import { sizeOf } from '../../protocol/signed.js';
import { hasDeputies, mayLead } from '../../protocol/succession.js';
import type { PrunedLog } from '../../state/logs.js';
import type { Context } from '../context.js';
import { bytesIn } from '../projections/quotas.js';
import type { Room } from '../room-loop.js';
import { RateLimiter } from '../shared/rate-limiter.js';

const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 6 * 3_600_000;

export class PrunedLogFetcher {
  readonly #underWay = new Map<string, Promise<void>>();
  /** Every sync brings the same reason to try, and a log that is too large or lacks a blob fails alike each time. */
  readonly #setbacks = new QuickLRU<string, { waitMs: number; until: number }>({ maxSize: 1024 });
  readonly #searches: RateLimiter;

  constructor(
    private readonly node: Pick<Context, 'identity' | 'clock'>,
    private readonly room: Pick<Room, 'ledger' | 'channel' | 'exchange' | 'writer' | 'quotas' | 'pruner'>,
    private readonly revived: (log: LogId) => void,
  ) {
    this.#searches = new RateLimiter(node.clock, BOUNDS.searches);
  }

  /** Only a commit beyond the head that was kept, by someone who could write there, is a reason to fetch anything. */
  async consider(commits: readonly Commit[], { head, voters }: PrunedLog, peer: Did): Promise<void> {
    const writers = hasDeputies(voters) ? voters : [head.leader];
    if (!commits.some((commit) => writers.includes(commit.by) && outranks(headOf(commit), head))) return;

    const { clock } = this.node;
    const key = head.log + peer;
    const setback = this.#setbacks.get(key);
    if (setback && clock.monotonic() < setback.until) return;
    await this.fetch(head.log, peer, (tip) => outranks(tip, head));
    const waitMs = setback ? Math.min(LAST_RETRY_MS, 2 * setback.waitMs) : FIRST_RETRY_MS;
    if (this.room.ledger.logs.pruned(head.log)) this.#setbacks.set(key, { waitMs, until: clock.monotonic() + waitMs });
    else this.#setbacks.delete(key);
  }

  /** Takes the peer's copy, if its tip will do. */
  fetch(log: LogId, peer: Did, willDo: (tip: Head) => boolean): Promise<void> {
    const key = log + peer;
    const fetching =
      this.#underWay.get(key) ?? this.#revive(log, peer, willDo).finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, fetching);
    return fetching;
  }

  async #revive(log: LogId, peer: Did, willDo: (tip: Head) => boolean): Promise<void> {
    const { ledger, exchange, writer, quotas, pruner } = this.room;
    const pruned = ledger.logs.pruned(log);
    if (!pruned || !this.#searches.take(peer)) return;
    const commits = await this.#download(pruned, peer);
    const last = commits.at(-1);
    if (!last || !willDo(headOf(last))) return;

    const needed = this.#blobsFor(commits, pruned);
    const bytes = commits.reduce((sum, { signed }) => sum + sizeOf(signed), 0);
    const missing = needed.filter((blob) => !ledger.blobs.has(blob));
    if (last.by !== this.node.identity.did && !quotas.hasSpace(last.by, bytes + bytesIn(missing))) return;
    await exchange.fetchAll(missing, [peer, last.by]);
    quotas.charge(last.by, missing);

    await writer.betweenTurns(() => {
      if (ledger.logs.pruned(log)?.head.hash !== pruned.head.hash || !exchange.hasAll(needed)) return;
      pruner.sweeper.clearNow(log);
      for (const commit of ledger.revive(log, commits))
        quotas.charge(commit.by, blobsOf(commit), sizeOf(commit.signed));
      this.revived(log);
    });
  }

  /** The peer's commits, from the first and for as long as each follows the one before. */
  async #download({ head: { log }, voters }: PrunedLog, peer: Did): Promise<Commit[]> {
    const { channel, ledger } = this.room;
    const commits: Commit[] = [];
    let tip: Head | undefined;
    for (let bytes = 0; bytes <= BOUNDS.forkSearchBytes; ) {
      const page = await channel.ask(peer, { type: 'commits', wants: [{ log, from: commits.length }] });
      if (!page?.length) break;
      for (const signed of page) {
        const commit = openCommit(signed, ledger.room);
        if (commit?.log !== log || !follows(commit, tip, voters)) return commits;
        commits.push(commit);
        tip = headOf(commit);
        bytes += sizeOf(signed);
      }
    }
    return commits;
  }

  #blobsFor(commits: readonly Commit[], { voters }: PrunedLog): BlobRef[] {
    const holdsAll = mayLead(this.node.identity.did, headOf(commits.at(-1) as Commit).leader, voters);
    const blobs = commits.flatMap(blobsOf).filter(({ lazy }) => holdsAll || !lazy);
    return [...new Map(blobs.map((blob) => [blob.cid, blob])).values()];
  }
}
