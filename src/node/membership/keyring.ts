/** Holds a room's present secret, hands it to members who were away when it changed, and takes a newer one from them. */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import { type Epoch, encodeKeyNote, isKeyNote, isRollOf, openKeyNote, supersedes } from '../../protocol/epochs.js';
import { BOUNDS } from '../../protocol/limits.js';
import { epochOfFrame, type RoomKey } from '../../protocol/room.js';
import type { RoomRecords } from '../../state/room-records.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready } from '../shared/ready.js';

export class Keyring {
  readonly #replies: RateLimiter;
  /** Connected peers that bring frames which claim a later epoch. Anyone can claim one, so this serves only to explain. */
  readonly #ahead = new QuickLRU<Did, true>({ maxSize: 256 });

  constructor(
    private readonly ready: Ready,
    private readonly records: RoomRecords,
    private readonly neighbours: ReadonlySet<Did>,
    private epoch: Epoch,
  ) {
    this.#replies = new RateLimiter(ready.time, BOUNDS.keyNotes);
  }

  get key(): RoomKey {
    return this.epoch.key;
  }

  get roll(): readonly Did[] | undefined {
    return this.epoch.roll;
  }

  /** A node that came by invite needs the roll before it can hand the secret to anyone. */
  get lacksRoll(): boolean {
    return !this.roll && this.key.warrant !== undefined;
  }

  get peersAhead(): Did[] {
    return [...this.#ahead.keys()];
  }

  /** For an epoch whose warrant has been checked. Returns whether it is newer than the present one. */
  adopt(epoch: Epoch): boolean {
    if (!supersedes(epoch.key, this.key)) return false;
    this.#keep(epoch);
    this.#ahead.clear();
    for (const neighbour of this.neighbours) this.#handTo(neighbour);
    return true;
  }

  learnRoll(roll: readonly Did[]): void {
    if (this.lacksRoll && isRollOf(this.key, roll)) this.#keep({ key: this.key, roll });
  }

  /**
   * For a frame that the present secret does not open. Returns the epoch that it brings, or `behind` if the peer may have
   * a newer secret, which it will send in answer to any frame under the old one.
   */
  unreadable(peer: Did, frame: Uint8Array, isDirect: boolean): Epoch | 'behind' | undefined {
    if (!this.key.origin) return undefined;
    // Key notes have their own rate limit, so that gossip under the old secret cannot use it up.
    if (isKeyNote(frame))
      return isDirect && this.#replies.take(`note ${peer}`) ? openKeyNote(frame, this.key) : undefined;
    if (epochOfFrame(frame) > this.key.epoch) {
      this.#ahead.set(peer, true);
      return this.#replies.take(peer) ? 'behind' : undefined;
    }
    if ((isDirect || !this.neighbours.has(peer)) && this.#replies.take(peer)) this.#handTo(peer);
    return undefined;
  }

  disconnected(peer: Did): void {
    this.#ahead.delete(peer);
  }

  /** A secret is on the disk before anyone is sent it, or a crash could leave a founder with two for one epoch. */
  #keep(epoch: Epoch): void {
    this.epoch = epoch;
    this.records.update(epoch.key.id, { key: epoch.key, roll: epoch.roll });
    this.ready.mustSync = true;
  }

  /** It goes first, since every message that is waiting will be sealed with this secret. */
  #handTo(to: Did): void {
    if (this.roll?.includes(to))
      this.ready.outgoing.unshift({ route: 'unsealed', to, frame: encodeKeyNote(this.key, this.roll) });
  }
}
