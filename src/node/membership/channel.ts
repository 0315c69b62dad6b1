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
    if (outgoing.route === 'room') return [this.#frame(encode({ message }))];
    if (outgoing.route === 'member' && !this.neighbours.has(outgoing.to))
      return [this.#frame(encode({ message, relay: { from: this.did, to: outgoing.to } }))];
    const plain = encode({ message });
    return (outgoing.route === 'member' ? [outgoing.to] : outgoing.to).map((to) => this.#frame(plain, to));
  }

  #frame(plain: Uint8Array, to?: Did): Frame {
    return { to, bytes: this.#seal.close(plain, to ? this.did + to : GOSSIP_ROUTE, this.entropy.bytes(NONCE_BYTES)) };
  }
}
