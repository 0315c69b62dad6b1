/** Holds a room's present secret, hands it to members who were away when it changed, and takes a newer one from them. */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import {
  type Epoch,
  encodeKeyNote,
  isKeyNote,
  isRollOf,
  nextEpoch,
  openKeyNote,
  supersedes,
} from '../../protocol/epochs.js';
import { BOUNDS } from '../../protocol/limits.js';
import { epochOfFrame, type RoomKey, SECRET_BYTES } from '../../protocol/room.js';
import type { Context } from '../context.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Channel } from './channel.js';

export interface KeyringListener {
  /** Resolves once it is on the disk. */
  keep(epoch: Epoch): Promise<void>;
  /** From now on nothing is to be sent or read under the old secret. */
  rekeyed(epoch: Epoch): void;
  /** A peer may have a newer secret. Any frame under the old one asks for it. */
  knock(peer: Did): void;
}

export class Keyring {
  #epoch: Epoch;
  readonly #replies: RateLimiter;
  /** Connected peers that bring frames which claim a later epoch. Anyone can claim one, so this serves only to explain. */
  readonly #ahead = new QuickLRU<Did, true>({ maxSize: 256 });

  constructor(
    private readonly node: Pick<
      Context,
      'identity' | 'network' | 'clock' | 'entropy' | 'events' | 'secrets' | 'closing'
    >,
    epoch: Epoch,
    private readonly channel: Pick<Channel, 'ask' | 'neighbours'>,
    private readonly listener: KeyringListener,
  ) {
    this.#epoch = epoch;
    if (epoch.key.origin) node.secrets.add(epoch.key.secret, node.closing);
    this.#replies = new RateLimiter(node.clock, BOUNDS.keyNotes);
  }

  get key(): RoomKey {
    return this.#epoch.key;
  }

  get roll(): readonly Did[] | undefined {
    return this.#epoch.roll;
  }

  get peersAhead(): Did[] {
    return [...this.#ahead.keys()];
  }

  /** For the founder. The secret is on its disk before anyone has it, or a crash could leave two for one epoch. */
  async replace(roll: readonly Did[]): Promise<void> {
    const { identity, entropy } = this.node;
    const epoch = nextEpoch(identity, this.key, entropy.bytes(SECRET_BYTES), roll);
    await this.listener.keep(epoch);
    this.adopt(epoch);
  }

  /** For an epoch whose warrant has been checked. An older one changes nothing. */
  adopt(epoch: Epoch): void {
    if (!supersedes(epoch.key, this.key)) return;
    this.#epoch = epoch;
    this.node.secrets.add(epoch.key.secret, this.node.closing);
    this.#ahead.clear();
    this.listener.keep(epoch).catch(this.node.events.report);
    for (const neighbour of this.channel.neighbours) this.#handTo(neighbour);
    this.listener.rekeyed(epoch);
  }

  /** A frame of this room that the present secret does not open. */
  unreadable(peer: Did, frame: Uint8Array, isDirect: boolean): void {
    if (!this.key.origin) return;
    if (isKeyNote(frame)) {
      // An account of its own, or the gossip that makes a note needed would leave no allowance for it.
      const epoch = isDirect && this.#replies.take(`note ${peer}`) && openKeyNote(frame, this.key);
      if (epoch) this.adopt(epoch);
    } else if (epochOfFrame(frame) > this.key.epoch) {
      this.#ahead.set(peer, true);
      if (this.#replies.take(peer)) this.listener.knock(peer);
    } else if ((isDirect || !this.channel.neighbours.has(peer)) && this.#replies.take(peer)) {
      this.#handTo(peer);
    }
  }

  part(peer: Did): void {
    this.#ahead.delete(peer);
  }

  /** A node that came by invite needs the roll before it can hand the secret to anyone. */
  async learnRollFrom(neighbour: Did): Promise<void> {
    if (this.roll || !this.key.warrant) return;
    const roll = await this.channel.ask(neighbour, { type: 'roll' });
    if (!roll || !isRollOf(this.key, roll)) return;
    this.#epoch = { key: this.key, roll };
    await this.listener.keep(this.#epoch).catch(this.node.events.report);
  }

  #handTo(peer: Did): void {
    if (this.roll?.includes(peer)) this.node.network.send(peer, encodeKeyNote(this.key, this.roll));
  }
}
