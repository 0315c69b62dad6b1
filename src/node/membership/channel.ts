import type { Did } from '../../identity/did.js';
import { decode, encode } from '../../protocol/codec.js';
import { type Envelope, envelopeSchema } from '../../protocol/messages.js';
import { NONCE_BYTES, type RoomKey, Seal } from '../../protocol/room.js';
import type { Entropy } from '../ports/index.js';
import type { Outgoing } from '../shared/ready.js';

const GOSSIP_ROUTE = '';

/** With no `to`, it goes by gossip. */
export interface Frame {
  readonly to?: Did;
  readonly bytes: Uint8Array;
}

/** Seals and opens a room's messages. Nothing passes in either direction without the room's secret. */
export class Channel {
  /** The connected peers that have shown that they hold the secret. */
  readonly neighbours = new Set<Did>();
  #seal: Seal;

  constructor(
    private readonly did: Did,
    private readonly entropy: Entropy,
    key: RoomKey,
    private readonly risks: { isOut(did: Did): boolean; isSecretUnsafe(): boolean },
  ) {
    this.#seal = new Seal(key);
  }

  rekey(key: RoomKey): void {
    this.#seal = new Seal(key);
  }

  open(from: Did, frame: Uint8Array, isDirect: boolean): Envelope | undefined {
    const plain = this.#seal.open(frame, isDirect ? from + this.did : GOSSIP_ROUTE);
    return plain && decode(envelopeSchema, plain);
  }

  seal(outgoing: Outgoing): Frame[] {
    if (outgoing.route === 'unsealed') return [{ to: outgoing.to, bytes: outgoing.frame }];
    const { message } = outgoing;
    const direct = (to: Iterable<Did>): Frame[] => {
      const plain = encode({ message });
      return [...to].flatMap((peer) => (this.risks.isOut(peer) ? [] : this.#frame(plain, peer)));
    };
    if (outgoing.route === 'direct') return direct(outgoing.to);
    const to = outgoing.route === 'member' ? outgoing.to : undefined;
    if (to && (this.neighbours.has(to) || this.risks.isOut(to))) return direct([to]);
    // Anyone can overhear gossip. While a removed key may hold the secret it carries only beats, by which members find each other.
    if (message.type !== 'beat' && this.risks.isSecretUnsafe()) return to ? [] : direct(this.neighbours);
    return [this.#frame(encode({ message, relay: to && { from: this.did, to } }))];
  }

  #frame(plain: Uint8Array, to?: Did): Frame {
    return { to, bytes: this.#seal.close(plain, to ? this.did + to : GOSSIP_ROUTE, this.entropy.bytes(NONCE_BYTES)) };
  }
}
