/** The second half of a rebuild: takes in one room's blobs and commits, checking them as if a member had sent them. */
import type { Identity } from '../../identity/identity.js';
import { decodeTrusted, safeParse } from '../../protocol/codec.js';
import { blobsOf, type Commit, follows, type Head } from '../../protocol/commit.js';
import { blobRefOf } from '../../protocol/content.js';
import { type LogId, parseDocId } from '../../protocol/ids.js';
import { tagOf } from '../../protocol/room.js';
import { signedSchema, sizeOf } from '../../protocol/signed.js';
import { Signer } from '../../protocol/signer.js';
import type { SnapshotContent } from '../../protocol/snapshot.js';
import type { Base } from '../../state/log-snapshots.js';
import { headKey } from '../../state/logs.js';
import type { Store } from '../../state/store.js';
import { commitKey } from '../../state/tails.js';
import { startFrom } from '../log/bases.js';
import { GAPS_KEY, type Gap, type Missing } from '../log/gaps.js';
import { Ledger } from '../log/ledger.js';
import type { Entropy, Time } from '../ports/index.js';
import { Projections } from '../projections/projections.js';
import { Reputation } from '../projections/reputation.js';
import type { ResultCard } from '../projections/result-cards.js';
import type { Settings } from '../settings.js';
import { Ready } from '../shared/ready.js';
import { Run, Self } from '../shared/self.js';
import { batching, type RoomInventory, type WholeRecords } from './inventory.js';

/** The node whose store it is. */
export interface Owner {
  readonly identity: Identity;
  readonly settings: Settings;
  readonly clock: Time;
  readonly entropy: Entropy;
}

export class RoomReplay {
  /** Whether another agent has signed a commit here, and so is a member. */
  hasOtherWriters = false;
  readonly #tag: string;
  readonly #signer: Signer;
  readonly #ledger: Ledger;
  readonly #reputation: Reputation;
  readonly #projections: Projections;
  readonly #wrote: (bytes: number) => Promise<void>;

  constructor(
    private readonly from: WholeRecords,
    private readonly to: Store,
    room: string,
    { identity, settings, clock, entropy }: Owner,
  ) {
    const self = new Self(identity, settings, new Run(clock, entropy));
    const ready = new Ready(clock, { isListening: false });
    this.#tag = tagOf(room);
    this.#signer = new Signer(identity, room);
    this.#ledger = new Ledger(to, this.#signer, entropy, self.features);
    this.#reputation = new Reputation(to, clock, self);
    this.#projections = new Projections(ready, self, this.#ledger, to, this.#reputation);
    this.#wrote = batching(to);
  }

  /** Returns whether it is whole. */
  async blob(cid: string): Promise<boolean> {
    const bytes = this.#blobIn(this.#tag, cid);
    if (!bytes) return false;
    this.#ledger.blobs.put(bytes, { cid, size: bytes.length });
    await this.#wrote(bytes.length);
    return true;
  }

  /** A pruned log keeps its head. Any commits that were still to be deleted are left behind. */
  async prunedLogs(): Promise<Set<string>> {
    const tombstones = this.to.table<{ head: Head }>(this.#tag, 'pruned');
    const pruned = new Set<string>();
    for (const [log, { head }] of await tombstones.entries()) {
      // With a head, the log had come back, and the record that deleted the tombstone is among those lost.
      if (this.#oldHead(head.log)) {
        tombstones.delete(log);
        continue;
      }
      pruned.add(log);
      this.#ledger.logs.digests.move(head.log, undefined, head.hash);
      for (const commit of this.#stored(head.log))
        for (const { cid, size } of blobsOf(commit)) this.to.table(this.#tag, 'prune-blobs').put(cid, size);
    }
    return pruned;
  }

  /** Takes in a log whose last commit was `last`, up to its first damaged commit or blob. Returns what it then lacks. */
  async log(log: LogId, last: number): Promise<string[]> {
    const ledger = this.#ledger;
    const lost = await this.#takeBase(log);
    await this.#takeCommits(log, ledger.logs.start(log), last, this.#oldHead(log)?.seq ?? 0);
    this.#reputation.save();
    ledger.evict();
    const next = (ledger.logs.tip(log)?.seq ?? -1) + 1;
    return next > last ? lost : [...lost, next === 0 ? `all of ${log}` : `${log} from commit ${next} on`];
  }

  /** Call after the logs. Notes what each still lacks, and keeps the whole commits that could not be applied. */
  async keepGaps({ logs, commitKeys }: RoomInventory, pruned: ReadonlySet<string>): Promise<void> {
    const earlier = new Map(this.from.record<Gap[]>(`${this.#tag}/gaps/${GAPS_KEY}`)?.map((gap) => [gap.log, gap]));
    for (const log of new Set([...logs.keys(), ...earlier.keys()]))
      if (!pruned.has(log)) await this.#keepGap(log, logs.get(log) ?? 0, commitKeys.get(log) ?? [], earlier.get(log));
  }

  async #keepGap(log: LogId, last: number, keys: readonly string[], earlier: Gap | undefined): Promise<void> {
    const { logs, gaps } = this.#ledger;
    const next = (logs.tip(log)?.seq ?? -1) + 1;
    const head = this.#oldHead(log);
    const missing = new Map<string | undefined, Missing>();
    for (const { seq, hash } of [...(earlier?.missing ?? []), ...(head && head.seq >= next ? [head] : [])])
      missing.set(hash, hash ? { seq, hash } : { seq });
    for (const key of keys) {
      const [, table, , seq] = key.split('/');
      const commit = table === 'orphans' || Number(seq) >= next ? this.#commitAt(key) : undefined;
      if (commit?.log !== log) continue;
      missing.set(commit.hash, gaps.keep(commit));
      await this.#wrote(sizeOf(commit.signed));
    }
    // A flipped bit in a key makes up a log, whose last commit is then 0.
    if (last > 0 && last >= next && ![...missing.values()].some(({ seq }) => seq >= last))
      missing.set(undefined, { seq: last });
    if (missing.size === 0) return;
    gaps.add({
      log,
      from: Math.min(next, earlier?.from ?? next),
      committed: Math.max(head?.seq ?? 0, earlier?.committed ?? 0),
      missing: [...missing.values()].sort((a, b) => a.seq - b.seq),
    });
  }

  /** Starts a log from its snapshot, if it has one that is whole, after any earlier commits that had been kept. */
  async #takeBase(log: LogId): Promise<string[]> {
    const ledger = this.#ledger;
    const base = this.from.record<Base>(`${this.#tag}/bases/${log}`);
    const data = base && this.#blobIn(`${this.#tag}/log-snapshots`, base.data.cid);
    if (!data || !decodeTrusted<SnapshotContent>(data).blobs.every((blob) => ledger.blobs.has(blob))) return [];

    // Only those that run from the first commit can be replayed, since the snapshots before this one are gone.
    const [[first, last] = [0, -1], ...later] = base.kept;
    if (first === 0) await this.#takeCommits(log, 0, last, last);
    const hasAll = later.length === 0 && (ledger.logs.head(log)?.seq ?? -1) === last;
    ledger.logs.snapshots.setNext(base, data);
    startFrom(ledger, base);
    this.#projections.quotas.charge(base.by, ledger.logs.snapshots.content(base).blobs, base.data.size);
    this.#projections.rebuilt(log);
    return hasAll ? [] : [`some of the history of ${log} before commit ${base.head.seq}`];
  }

  /** `committed` is the last that a majority is known to have had. The voters settle the rest. */
  async #takeCommits(log: LogId, first: number, last: number, committed: number): Promise<void> {
    const ledger = this.#ledger;
    for (const commit of this.#stored(log, first)) {
      if (commit.seq > last || !follows(commit, ledger.logs.tip(log), ledger.logs.voters(log))) return;
      const isCommitted = commit.seq <= committed || !ledger.needsMajority(commit);
      // A lazy blob is fetched when it is read, so the log goes on without it.
      if (ledger.blobsMissingFor(commit).some((blob) => !(isCommitted && 'lazy' in blob))) return;
      if (isCommitted) {
        const applied = ledger.append(commit);
        if (!applied) return;
        this.#projections.apply(applied);
      } else ledger.store(commit);
      this.hasOtherWriters ||= commit.by !== this.#signer.did;
      await this.#wrote(sizeOf(commit.signed));
    }
  }

  /** Call after the logs. A card outlives the pruning of its log, and is then copied. Returns whether it may be lost. */
  losesCard(id: string, pruned: ReadonlySet<string>): boolean {
    const cards = this.to.table<ResultCard>(this.#tag, 'cards');
    if (pruned.size === 0 || cards.get(id)) return false;
    const card = this.from.record<ResultCard>(`${this.#tag}/cards/${id}`);
    if (card && pruned.has(parseDocId(card.source?.chain_id ?? '')?.log ?? '')) cards.put(id, card);
    return !card;
  }

  #oldHead(log: LogId): Head | undefined {
    return this.from.record<Head>(`${this.#tag}/heads/${headKey(log)}`);
  }

  /** From its chunks alone, so that it survives the loss of the record of its size. */
  #blobIn(prefix: string, cid: string): Buffer | undefined {
    const chunks: Uint8Array[] = [];
    const next = (): Uint8Array | undefined => this.from.bytes(`${prefix}/chunks/${cid}/${chunks.length}`);
    for (let chunk = next(); chunk; chunk = next()) chunks.push(chunk);
    const bytes = Buffer.concat(chunks);
    return blobRefOf(bytes).cid === cid ? bytes : undefined;
  }

  #commitAt(key: string): Commit | undefined {
    const signed = safeParse(signedSchema, this.from.record(key)).data;
    return signed && this.#signer.openCommit(signed);
  }

  *#stored(log: LogId, first = 0): Generator<Commit> {
    for (let seq = first; ; seq++) {
      const commit = this.#commitAt(`${this.#tag}/commits/${commitKey(log, seq)}`);
      if (commit?.log !== log) return;
      yield commit;
    }
  }
}
