/** Holds a room's present secret, and judges whether a removed key may hold it and whether another should replace it. */
import type { Did } from '../../identity/did.js';
import { type Epoch, fingerprintOf, isRollOf, makerOf, supersedes } from '../../protocol/epochs.js';
import type { RoomKey } from '../../protocol/room.js';
import type { RoomRecords } from '../../state/room-records.js';
import type { Ready } from '../shared/ready.js';
import type { Self } from '../shared/self.js';

export class Keyring {
  /** The fingerprint of the last secret that a removed key was seen to use. */
  #exposed: string | undefined;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly records: RoomRecords,
    public epoch: Epoch,
  ) {
    this.#exposed = records.get(epoch.key.id)?.exposed;
  }

  get key(): RoomKey {
    return this.epoch.key;
  }

  get roll(): readonly Did[] | undefined {
    return this.epoch.roll;
  }

  /** A node that came by invite needs the roll before it can hand the secret to anyone, or make the next. */
  get lacksRoll(): boolean {
    return !this.roll && this.key.warrant !== undefined;
  }

  /** The present secret's fingerprint, if a removed key has been seen to use it. */
  get exposed(): string | undefined {
    return this.#exposed && this.#exposed === fingerprintOf(this.key) ? this.#exposed : undefined;
  }

  /** Whether a removed key may hold the secret. An open room's is no secret. */
  get isUnsafe(): boolean {
    return this.key.origin !== undefined && (this.exposed !== undefined || !this.#isUpToDate(this.key));
  }

  /** Returns whether that is news. */
  expose(): boolean {
    if (!this.key.origin || this.exposed) return false;
    this.#exposed = fingerprintOf(this.key);
    this.records.update(this.key.id, { exposed: this.#exposed });
    return true;
  }

  /**
   * Whether a member's secret should replace this one. One made in knowledge of every removal beats any that was not,
   * so neither a restored admin nor a removed one can lead the room to a secret that a removed key holds.
   */
  prefers(key: RoomKey): boolean {
    const [isOfferUpToDate, isOwnUpToDate] = [this.#isUpToDate(key), this.#isUpToDate(this.key)];
    // A node that has just come by invite may not have heard of the removals that led to its secret.
    if (isOfferUpToDate !== isOwnUpToDate && !this.lacksRoll) return isOfferUpToDate;
    return supersedes(key, this.key);
  }

  /** An invite is its holder's own choice, and may rest on statements that this node has yet to get. */
  acceptsInvite(key: RoomKey): boolean {
    return supersedes(key, this.key) && (!this.self.standing.isOut(makerOf(key) as Did) || this.isUnsafe);
  }

  learnRoll(roll: readonly Did[]): boolean {
    const isNews = this.lacksRoll && isRollOf(this.key, roll);
    if (isNews) this.keep({ key: this.key, roll });
    return isNews;
  }

  /** A secret is on the disk before anyone is sent it, or a crash could leave an admin with two for one epoch. */
  keep(epoch: Epoch): void {
    this.epoch = epoch;
    this.records.update(epoch.key.id, { key: epoch.key, roll: epoch.roll });
    this.ready.mustSync = true;
  }

  #isUpToDate(key: RoomKey): boolean {
    const { standing } = this.self;
    if (!key.warrant && standing.removals.size > 0) return false;
    return key.warrant?.removals === standing.removalsDigest && standing.isAdmin(makerOf(key) as Did);
  }
}
