/** The second half of a salvage: takes in one room's blobs and commits, checking them as if a member had sent them. */
import type { Identity } from '../../identity/identity.js';
import { safeParse } from '../../protocol/codec.js';
import { blobsOf, type Commit, follows, type Head } from '../../protocol/commit.js';
import { blobRefOf } from '../../protocol/content.js';
import { type LogId, parseDocId } from '../../protocol/ids.js';
import { tagOf } from '../../protocol/room.js';
import { signedSchema, sizeOf } from '../../protocol/signed.js';
import { Signer } from '../../protocol/signer.js';
import { headKey } from '../../state/logs.js';
import type { Store } from '../../state/store.js';
import { commitKey } from '../../state/tails.js';
import { Ledger } from '../log/ledger.js';
import type { Entropy, Time } from '../ports/index.js';
import { Projections } from '../projections/projections.js';
import { Reputation } from '../projections/reputation.js';
import type { ResultCard } from '../projections/result-cards.js';
import type { Settings } from '../settings.js';
import { Ready } from '../shared/ready.js';
import { Run, Self } from '../shared/self.js';
import { batching, type WholeRecords } from './inventory.js';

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
    const chunks: Uint8Array[] = [];
    const next = (): Uint8Array | undefined => this.from.bytes(`${this.#tag}/chunks/${cid}/${chunks.length}`);
    for (let chunk = next(); chunk; chunk = next()) chunks.push(chunk);
    const bytes = Buffer.concat(chunks);
    const ref = blobRefOf(bytes);
    if (ref.cid !== cid) return false;
    this.#ledger.blobs.put(bytes, ref);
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

  /** Takes in a log up to its first damaged commit or blob. Returns how many commits it then has. */
  async log(log: LogId): Promise<number> {
    const ledger = this.#ledger;
    const committed = this.#oldHead(log)?.seq ?? 0;
    for (const commit of this.#stored(log)) {
      if (!follows(commit, ledger.logs.tip(log), ledger.logs.voters(log))) break;
      // Whether a majority had it is known only up to the old head. The voters settle the rest.
      const isCommitted = commit.seq <= committed || !ledger.needsMajority(commit);
      // A lazy blob is fetched when it is read, so the log goes on without it.
      if (ledger.blobsMissingFor(commit).some((blob) => !(isCommitted && 'lazy' in blob))) break;
      if (isCommitted) {
        const applied = ledger.append(commit);
        if (!applied) break;
        this.#projections.apply(applied);
      } else ledger.store(commit);
      this.hasOtherWriters ||= commit.by !== this.#signer.did;
      await this.#wrote(sizeOf(commit.signed));
    }
    this.#reputation.save();
    ledger.evict();
    return (ledger.logs.tip(log)?.seq ?? -1) + 1;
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

  *#stored(log: LogId): Generator<Commit> {
    for (let seq = 0; ; seq++) {
      const signed = safeParse(signedSchema, this.from.record(`${this.#tag}/commits/${commitKey(log, seq)}`)).data;
      const commit = signed && this.#signer.openCommit(signed);
      if (commit?.log !== log) return;
      yield commit;
    }
  }
}
