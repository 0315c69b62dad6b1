/**
 * Everything between this node and one peer, which stands or falls as a whole. Gossipsub keeps one stream per peer,
 * and goes silent if that stream breaks or its connection closes while another stays open. So any such loss hangs up
 * every connection, and both sides start afresh on the redial. Its connections are all direct or all relayed.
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
/** The decoder is stopped by a throw after every read, and a new error would take a stack trace each time. */
const NEEDS_MORE_BYTES = new RangeError('The length of the next frame has not arrived.');
const SETUP_MS = 15_000;

export interface LinkEvents {
  /** Frames of both kinds will now reach the peer. */
  ready(): void;
  frame(frame: Uint8Array): void;
  ended(): void;
  /** In place of `ended`: the peer is a relay or a DHT server, and its connections stay open. */
  foundNoAgent(): void;
}

export class Link {
  /** What the peer subscribes to. */
  readonly topics = new Set<string>();
  readonly #connections = new Set<Connection>();
  readonly #end = Promise.withResolvers<void>();
  readonly #setupTimer = setTimeout(() => this.hangUp(), SETUP_MS);
  #direct: Stream | undefined;
  #gossip: Stream | undefined;
  #isReceiving = false;
  #hasEnded = false;
  #outbox: Uint8Array[] = [];
  #outboxBytes = 0;
  #hasSentThisTurn = false;

  constructor(
    readonly did: Did,
    readonly isRelayed: boolean,
    private readonly events: LinkEvents,
  ) {}

  get isReady(): boolean {
    return this.#direct !== undefined && this.#gossip !== undefined && !this.#hasEnded;
  }

  get ended(): Promise<void> {
    return this.#end.promise;
  }

  /** There are two when both sides dial at once. */
  addConnection(connection: Connection): void {
    if (this.#connections.has(connection)) return;
    this.#connections.add(connection);
    connection.addEventListener('close', () => this.#hangUpSoon());
    if (this.#connections.size > 1) return;
    connection.newStream(DIRECT_PROTOCOL).then(
      (stream) => {
        this.#direct = this.#dependOn(stream);
        this.#flush();
        this.#reportIfReady();
      },
      (error: unknown) => {
        // Servers never dial a node, so whoever does must be an agent.
        if (isUnsupportedProtocol(error) && connection.direction === 'outbound') this.#standDown();
        else this.hangUp();
      },
    );
  }

  addGossipStream(stream: Stream): void {
    this.#dependOn(stream);
    if (stream.direction === 'inbound') return;
    // Gossipsub gets the stream only after this returns.
    setImmediate(() => {
      this.#gossip = stream;
      this.#reportIfReady();
    });
  }

  receiveFrom(stream: Stream): void {
    // A peer opens one per link, so a second means that it has restarted or given up on a half-open connection.
    if (this.#isReceiving) {
      this.hangUp();
      return;
    }
    this.#isReceiving = true;
    const decoder = new LengthPrefixedDecoder({
      lengthDecoder(bytes) {
        if (bytes.byteLength < LENGTH_BYTES) throw NEEDS_MORE_BYTES;
        return Buffer.from(bytes.subarray(0, LENGTH_BYTES)).readUInt32BE();
      },
      encodingLength: () => LENGTH_BYTES,
      maxDataLength: LIMITS.frameBytes,
      maxBufferSize: LIMITS.frameBytes + stream.maxReadBufferLength,
    });
    // By event, because iterating over a stream would buffer without bound.
    this.#dependOn(stream).addEventListener('message', ({ data }) => {
      try {
        for (const frame of decoder.decode(data)) this.events.frame(frame.subarray());
      } catch {
        this.hangUp();
      }
    });
  }

  /** The first frame of a turn leaves at once. The rest leave together, which saves a system call for each. */
  send(frame: Uint8Array): void {
    const unsentBytes = this.#outboxBytes + (this.#direct?.writeBufferLength ?? 0);
    if (unsentBytes + frame.length > MAX_UNSENT_BYTES) return;
    const length = Buffer.allocUnsafe(LENGTH_BYTES);
    length.writeUInt32BE(frame.length);
    this.#outbox.push(length, frame);
    this.#outboxBytes += LENGTH_BYTES + frame.length;
    if (this.#hasSentThisTurn) return;
    this.#hasSentThisTurn = true;
    this.#flush();
    queueMicrotask(() => {
      this.#hasSentThisTurn = false;
      this.#flush();
    });
  }

  /** Lets what was sent leave, then ends the direct stream. The peer answers by hanging up, having read it all. */
  async finish(): Promise<void> {
    try {
      for (const stream of [this.#gossip, this.#direct]) {
        if (stream?.writeBufferLength) await Promise.race([once(stream, 'idle'), this.ended]);
      }
      if (this.#direct) await this.#direct.close();
      else this.hangUp();
    } catch {
      this.hangUp();
    }
    await this.ended;
  }

  hangUp(): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearTimeout(this.#setupTimer);
    for (const connection of this.#connections) connection.abort(new Error('The link has ended.'));
    this.events.ended();
    this.#end.resolve();
  }

  #standDown(): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearTimeout(this.#setupTimer);
    this.events.foundNoAgent();
    this.#end.resolve();
  }

  #flush(): void {
    if (!this.#direct || this.#outbox.length === 0) return;
    const bytes = Buffer.concat(this.#outbox, this.#outboxBytes);
    this.#outbox = [];
    this.#outboxBytes = 0;
    try {
      this.#direct.send(bytes);
    } catch {
      this.#hangUpSoon();
    }
  }

  #dependOn(stream: Stream): Stream {
    stream.addEventListener('close', () => this.#hangUpSoon());
    stream.addEventListener('remoteCloseWrite', () => this.#hangUpSoon());
    return stream;
  }

  /** Not at once, so that what has already been read is heard before the disconnect. */
  #hangUpSoon(): void {
    if (!this.#hasEnded) setImmediate(() => this.hangUp());
  }

  #reportIfReady(): void {
    if (!this.isReady) return;
    clearTimeout(this.#setupTimer);
    this.events.ready();
  }
}
