/** Where the logs of removed keys end. A cut names a commit by its hash, so no clock can move it. */
import type { Did } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import type { Commit, Head } from '../../protocol/commit.js';
import { idOfEnding, type ProvenEnding } from '../../protocol/ending.js';
import type { LogId } from '../../protocol/ids.js';
import { type CutHead, isInPart } from '../../protocol/statements.js';
import type { Standing } from '../../rules/members/standing.js';
import type { Logs } from '../../state/logs.js';

interface Part {
  readonly part: Parameters<typeof isInPart>[1];
  readonly heads: ReadonlyMap<LogId, CutHead>;
  readonly kept: ReadonlySet<Hash>;
}

const hasChangedLeader = ({ term, handovers }: Head): boolean => term + handovers > 0;

export class Cuts {
  #parts = new Map<Did, Part[]>();

  constructor(
    private readonly logs: Logs,
    private readonly self: Did,
  ) {}

  get isEmpty(): boolean {
    return this.#parts.size === 0;
  }

  /** A removed node keeps its own logs, which are its owner's data. */
  follow({ removals }: Standing): void {
    const partsOf = (did: Did): Part[] =>
      (removals.get(did) ?? []).map(({ cut: { part, heads, kept } }) => ({
        part,
        kept: new Set(kept),
        heads: new Map(heads.map((head) => [head[0], head])),
      }));
    this.#parts = new Map([...removals.keys()].filter((did) => did !== this.self).map((did) => [did, partsOf(did)]));
  }

  /** Whether a commit is a removed key's, and is known not to lead to its cut. */
  excludes({ by, log, seq, hash }: Commit): boolean {
    const cut = this.#cutOf(by, log);
    if (!cut) return false;
    const [, last, lastHash] = cut;
    if (seq >= last) return hash !== lastHash;
    return this.logs.hashAt(log, last) === lastHash && this.logs.hashAt(log, seq) !== hash;
  }

  /**
   * Whether an ending that this copy's commits lack is a removed key's, and does not lead to its cut. Its signer chooses
   * its `seq`, so one that claims to be within the cut counts only until this copy has reached the cut without it.
   */
  excludesEnding(ending: ProvenEnding): boolean {
    const { by, log, seq } = ending;
    const last = this.#cutOf(by, log)?.[1];
    if (last === undefined || this.believes(ending)) return false;
    return seq > last || (this.logs.head(log)?.seq ?? -1) >= last;
  }

  /** Whether an ending's signer is not removed, or its removals have kept that very ending. */
  believes(ending: ProvenEnding): boolean {
    return this.#parts.get(ending.by)?.every(({ kept }) => kept.has(idOfEnding(ending))) ?? true;
  }

  /** A snapshot is its signer's word alone, and nothing shows whether it was signed before the removal. */
  isRemoved(writer: Did): boolean {
    return this.#parts.has(writer);
  }

  /**
   * Short of a cut, nothing shows which of two branches leads to it. So if a commit shows that there are two, the removed
   * key's commits are to be dropped and fetched again. Returns the number of the first of them.
   */
  doubtedBy({ by, log, seq, prev }: Commit): number | undefined {
    const cut = this.#cutOf(by, log);
    const head = cut && this.logs.head(log);
    if (!head || seq > cut[1] || seq !== head.seq + 1 || prev === head.hash) return undefined;
    return this.#firstBy(by, head, 0);
  }

  /** The number of the first stored commit of a log that no longer counts, if there is one. */
  firstExcluded(log: LogId): number | undefined {
    const head = this.logs.head(log);
    if (!head) return undefined;
    const writers = hasChangedLeader(head) ? [...this.#parts.keys()] : [head.leader];
    const committed = writers.flatMap((writer) => {
      const [, last, lastHash] = this.#cutOf(writer, log) ?? [];
      if (last === undefined) return [];
      const isOnBranch = (this.logs.hashAt(log, last) ?? lastHash) === lastHash;
      return this.#firstBy(writer, head, isOnBranch ? last + 1 : 0) ?? [];
    });
    return committed.length > 0
      ? Math.min(...committed)
      : this.logs.tails.of(log).find((one) => this.excludes(one))?.seq;
  }

  /** The logs that may hold a removed key's commits. */
  async affected(): Promise<LogId[]> {
    const heads = await this.logs.allHeads();
    const logs = heads.filter((head) => hasChangedLeader(head) || this.#parts.has(head.leader)).map(({ log }) => log);
    return [...new Set([...logs, ...this.logs.tails.logs, ...this.logs.missed.logs])];
  }

  /** For a removal: the last commit that a key has written to each log. Of a pruned log, the head is all that is known. */
  async headsOf(writer: Did): Promise<CutHead[]> {
    const { logs } = this;
    const heads = [...(await logs.allHeads()), ...(await logs.prunedHeads())]
      .filter((head) => head.leader === writer || hasChangedLeader(head))
      .flatMap(({ log }) => logs.lastKnown(log) ?? []);
    return heads.flatMap((head): CutHead[] => {
      const { log, seq, hash } = head;
      if (!hasChangedLeader(head) || !logs.hashAt(log, 0)) return [[log, seq, hash]];
      let last: number | undefined;
      for (const body of logs.bodiesFrom(log, 0)) if (body.by === writer) last = body.seq;
      return last === undefined ? [] : [[log, last, logs.hashAt(log, last) as Hash]];
    });
  }

  /** For a removal: the endings of a key's that this node shows, though it never had the commits. */
  endingsOf(writer: Did): Hash[] {
    const { missed } = this.logs;
    return missed.logs
      .flatMap((log) => missed.get(log) ?? [])
      .flatMap((one) => (one.by === writer ? idOfEnding(one) : []));
  }

  /** The earliest of a key's cuts of a log, or nothing if the key is not removed. A log that a cut omits ends at -1. */
  #cutOf(writer: Did, log: LogId): CutHead | undefined {
    return this.#parts
      .get(writer)
      ?.filter(({ part }) => isInPart(log, part))
      .map(({ heads }): CutHead => heads.get(log) ?? [log, -1, ''])
      .sort((a, b) => a[1] - b[1] || (a[2] < b[2] ? -1 : 1))[0];
  }

  #firstBy(writer: Did, head: Head, from: number): number | undefined {
    if (!hasChangedLeader(head)) return head.leader === writer && from <= head.seq ? from : undefined;
    const base = this.logs.snapshots.base(head.log)?.head;
    if (base?.leader === writer && from <= base.seq) return from;
    for (const { by, seq } of this.logs.bodiesFrom(head.log, Math.max(from, this.logs.start(head.log))))
      if (by === writer) return seq;
    return undefined;
  }
}
