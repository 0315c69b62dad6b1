/**
 * The connections and streams to one peer, which are all closed if any one of them fails. Gossipsub keeps one stream per
 * peer, and goes silent if that stream breaks or its connection closes while another stays open. Closing everything
 * makes both sides start afresh on the redial. A link's connections are either all direct or all relayed.
 */
import { once } from 'node:events';
import type { Connection, Stream } from '@libp2p/interface';
import { LengthPrefixedDecoder } from '@libp2p/utils';
import type { Did } from '../../../identity/did.js';
import { LIMITS } from '../../../protocol/limits.js';
import { isUnsupportedProtocol } from './dial.js';

export const DIRECT_PROTOCOL = '/society/direct/1.0.0';

/** Room for the largest blob and the traffic around it. Frames beyond this are dropped. */
export const MAX_UNSENT_BYTES = LIMITS.contentBytes + 8 * LIMITS.frameBytes;
const LENGTH_BYTES = 4;
const SETUP_MS = 15_000;

export interface LinkEvents {
  /** Both gossip and direct frames will now reach the peer. */
  ready(): void;
  frame(frame: Uint8Array): void;
  /** `isServer` means that the peer is a relay or a DHT server, and then its connections stay open. */
  ended(isServer: boolean): void;
}

export class Link {
  /** What the peer subscribes to. */
  readonly topics = new Set<string>();
  readonly #connections = new Set<Connection>();
  readonly #ended = Promise.withResolvers<void>();
  readonly #setupTimer = setTimeout(() => this.hangUp(), SETUP_MS);
  #direct: Stream | undefined;
  #gossip: Stream | undefined;
  #isReceiving = false;
  #hasEnded = false;
  #unsent: Uint8Array[] = [];
  #unsentBytes = 0;
  #hasSentThisTick = false;

  constructor(
    readonly did: Did,
    readonly isRelayed: boolean,
    private readonly events: LinkEvents,
  ) {}

  get isReady(): boolean {
    return this.#direct !== undefined && this.#gossip !== undefined && !this.#hasEnded;
  }

  /** A link has two connections when both sides dial at once. */
  addConnection(connection: Connection): void {
    if (this.#connections.has(connection)) return;
    this.#connections.add(connection);
    connection.addEventListener('close', () => this.#hangUpSoon());
    if (this.#connections.size > 1) return;
    connection.newStream(DIRECT_PROTOCOL).then(
      (stream) => {
        this.#direct = this.#hangUpOnClose(stream);
        this.#flush();
        this.#reportIfReady();
      },
      // Servers never dial a node, so only a peer that this node dialled can be one.
      (error: unknown) => this.#end(isUnsupportedProtocol(error) && connection.direction === 'outbound'),
    );
  }

  addGossipStream(stream: Stream): void {
    this.#hangUpOnClose(stream);
    if (stream.direction === 'inbound') return;
    // Gossipsub gets the stream only after this returns.
    setImmediate(() => {
      this.#gossip = stream;
      this.#reportIfReady();
    });
  }

  receiveFrom(stream: Stream): void {
    // A peer opens one stream per link. A second means that it has restarted, or left a half-open connection.
    if (this.#isReceiving) return void this.hangUp();
    this.#isReceiving = true;
    const decoder = new LengthPrefixedDecoder({
      // Until a whole length has come, any answer makes the decoder wait. Throwing would too, at a cost on every read.
      lengthDecoder: (bytes) =>
        bytes.byteLength < LENGTH_BYTES ? 0 : Buffer.from(bytes.subarray(0, LENGTH_BYTES)).readUInt32BE(),
      encodingLength: () => LENGTH_BYTES,
      maxDataLength: LIMITS.frameBytes,
      maxBufferSize: LIMITS.frameBytes + stream.maxReadBufferLength,
    });
    // Listen for events, because iterating over a stream would buffer without bound.
    this.#hangUpOnClose(stream).addEventListener('message', ({ data }) => {
      const frames: Uint8Array[] = [];
      try {
        for (const frame of decoder.decode(data)) frames.push(frame.subarray());
      } catch {
        // The peer sent a frame that is too long.
        this.hangUp();
      }
      if (!this.#hasEnded) for (const frame of frames) this.events.frame(frame);
    });
  }

  /** The first frame in a tick is sent at once. The rest are sent together, which saves a system call for each. */
  send(frame: Uint8Array): void {
    if (this.#unsentBytes + (this.#direct?.writeBufferLength ?? 0) + frame.length > MAX_UNSENT_BYTES) return;
    const length = Buffer.allocUnsafe(LENGTH_BYTES);
    length.writeUInt32BE(frame.length);
    this.#unsent.push(length, frame);
    this.#unsentBytes += LENGTH_BYTES + frame.length;
    if (this.#hasSentThisTick) return;
    this.#hasSentThisTick = true;
    this.#flush();
    queueMicrotask(() => {
      this.#hasSentThisTick = false;
      this.#flush();
    });
  }

  /** Drains and closes the direct stream. The peer hangs up once it has read everything, or else this does in time. */
  async finish(timeoutMs: number): Promise<void> {
    const timer = setTimeout(() => this.hangUp(), this.#direct ? timeoutMs : 0);
    this.#drain().catch(() => this.hangUp());
    await this.#ended.promise;
    clearTimeout(timer);
  }

  hangUp(): void {
    this.#end(false);
  }

  async #drain(): Promise<void> {
    for (const stream of [this.#gossip, this.#direct]) if (stream?.writeBufferLength) await once(stream, 'idle');
    await this.#direct?.close();
  }

  #end(isServer: boolean): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearTimeout(this.#setupTimer);
    if (!isServer) for (const connection of this.#connections) connection.abort(new Error('The link has ended.'));
    this.#ended.resolve();
    this.events.ended(isServer);
  }

  #flush(): void {
    if (!this.#direct || this.#unsent.length === 0) return;
    const bytes = Buffer.concat(this.#unsent, this.#unsentBytes);
    this.#unsent = [];
    this.#unsentBytes = 0;
    try {
      this.#direct.send(bytes);
    } catch {
      // The stream was closed or reset.
      this.#hangUpSoon();
    }
  }

  #hangUpOnClose(stream: Stream): Stream {
    stream.addEventListener('close', () => this.#hangUpSoon());
    stream.addEventListener('remoteCloseWrite', () => this.#hangUpSoon());
    return stream;
  }

  /** Deferred, so that frames that were already read are delivered before the disconnect is reported. */
  #hangUpSoon(): void {
    if (!this.#hasEnded) setImmediate(() => this.hangUp());
  }

  #reportIfReady(): void {
    if (!this.isReady) return;
    clearTimeout(this.#setupTimer);
    this.events.ready();
  }
}
