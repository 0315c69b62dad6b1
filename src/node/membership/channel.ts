import type { Did } from '../../identity/did.js';
import { decode, encode, safeParse } from '../../protocol/codec.js';
import { BOUNDS } from '../../protocol/limits.js';
import {
  ANSWERS,
  type AnswerTo,
  type Envelope,
  envelopeSchema,
  type Message,
  type MessageOf,
  type Query,
} from '../../protocol/messages.js';
import { NONCE_BYTES, type RoomKey, Seal, tagOf, topicOf } from '../../protocol/room.js';
import { type Context, randomHex } from '../context.js';
import { QueryLimiter } from '../replication/query-limiter.js';
import { RateLimiter } from '../shared/rate-limiter.js';

const GOSSIP_ROUTE = '';
const ANSWER_TIMEOUT_MS = 5_000;

export interface ChannelListener {
  /** A connected peer has shown that it holds the secret. */
  met(neighbour: Did): void;
  /** `from` is the connected peer that brought it. That is where to batch for more, and says nothing about who wrote the message. */
  heard(message: Exclude<Message, { type: 'query' | 'answer' }>, from: Did): void;
  /** A connected peer sent or passed on a frame that the secret does not open. */
  unreadable(peer: Did, frame: Uint8Array, isDirect: boolean): void;
  /** `from` is authenticated only if `isDirect`. */
  answer(query: Query, from: Did, isDirect: boolean): Promise<unknown> | unknown;
}

/** Sealed messages within one room. Nothing passes in either direction without the room's secret. */
export class Channel {
  readonly topic: string;
  /** The members with a connection to this node. */
  readonly neighbours = new Set<Did>();
  #seal: Seal;
  readonly #directFrames: RateLimiter;
  readonly #directBytes: RateLimiter;
  readonly #directQueries: QueryLimiter;
  readonly #relayedQueries: QueryLimiter;
  #isClosed = false;
  readonly #asked = new Map<string, { peer: Did; settle(answer: unknown): void }>();

  constructor(
    private readonly node: Pick<Context, 'identity' | 'network' | 'entropy' | 'clock' | 'events'>,
    key: RoomKey,
    private readonly listener: ChannelListener,
  ) {
    this.topic = topicOf(tagOf(key.id));
    this.#seal = new Seal(key);
    this.#directFrames = new RateLimiter(node.clock, BOUNDS.directFrames);
    this.#directBytes = new RateLimiter(node.clock, BOUNDS.directBytes);
    this.#directQueries = new QueryLimiter(node.clock, BOUNDS.neighbour);
    this.#relayedQueries = new QueryLimiter(node.clock, BOUNDS.relayed);
  }

  rekey(key: RoomKey): void {
    this.#seal = new Seal(key);
  }

  broadcast(message: Message): void {
    this.node.network.publish(this.topic, this.#frame({ message }, GOSSIP_ROUTE));
  }

  /** Straight to a connected peer, who need not be a member: an outsider cannot open it. */
  greet(peer: Did, message: Message): number {
    const frame = this.#frame({ message }, this.node.identity.did + peer);
    this.node.network.send(peer, frame);
    return frame.length;
  }

  /** To one member, by way of the others if there is no connection to it. Returns the bytes sent. */
  send(to: Did, message: Message): number {
    if (this.neighbours.has(to)) return this.greet(to, message);
    const frame = this.#frame({ message, relay: { from: this.node.identity.did, to } }, GOSSIP_ROUTE);
    this.node.network.publish(this.topic, frame);
    return frame.length;
  }

  /** To several neighbours, encoding it once. */
  sendToEach(neighbours: Iterable<Did>, message: Message): void {
    const { identity, network, entropy } = this.node;
    const plain = encode({ message });
    for (const peer of neighbours)
      network.send(peer, this.#seal.close(plain, identity.did + peer, entropy.bytes(NONCE_BYTES)));
  }

  /** Resolves to nothing if the peer leaves, takes too long or talks nonsense. */
  ask<Q extends Query>(peer: Did, query: Q): Promise<AnswerTo<Q['type']> | undefined> {
    if (this.#isClosed) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const id = randomHex(this.node.entropy, 8);
      const settle = (answer?: unknown): void => {
        cancel();
        this.#asked.delete(id);
        resolve(safeParse(ANSWERS[query.type], answer).data as AnswerTo<Q['type']> | undefined);
      };
      const cancel = this.node.clock.after(ANSWER_TIMEOUT_MS, settle);
      this.#asked.set(id, { peer, settle });
      this.send(peer, { type: 'query', id, query });
    });
  }

  receiveDirect(from: Did, frame: Uint8Array): void {
    if (!this.#directFrames.take(from) || !this.#directBytes.take(from, frame.length)) return;
    const envelope = this.#unseal(frame, from + this.node.identity.did);
    if (!envelope) {
      this.listener.unreadable(from, frame, true);
      return;
    }
    const isNew = !this.neighbours.has(from);
    this.neighbours.add(from);
    if (isNew) this.listener.met(from);
    this.#dispatch(envelope.message, from, true);
  }

  /** `via` is charged nothing, since an honest member passes on whatever is gossiped. */
  receiveGossip(via: Did, frame: Uint8Array): void {
    const { message, relay } = this.#unseal(frame, GOSSIP_ROUTE) ?? {};
    if (!message) this.listener.unreadable(via, frame, false);
    if (!message || (relay && relay.to !== this.node.identity.did)) return;
    // Anyone can write any reply address, so it serves for replies alone.
    const isExchange = message.type === 'query' || message.type === 'answer';
    this.#dispatch(message, relay && isExchange ? relay.from : via, false);
  }

  /** Returns whether the peer was a neighbour. */
  part(peer: Did): boolean {
    for (const asked of [...this.#asked.values()]) if (asked.peer === peer) asked.settle(undefined);
    return this.neighbours.delete(peer);
  }

  close(): void {
    this.#isClosed = true;
    for (const asked of [...this.#asked.values()]) asked.settle(undefined);
    this.neighbours.clear();
  }

  #dispatch(message: Message, from: Did, isDirect: boolean): void {
    if (message.type === 'answer') {
      const asked = this.#asked.get(message.id);
      if (asked?.peer === from) asked.settle(message.answer);
    } else if (message.type === 'query') {
      this.#answer(message, from, isDirect).catch(this.node.events.report);
    } else {
      this.listener.heard(message, from);
    }
  }

  #answer({ id, query }: MessageOf<'query'>, from: Did, isDirect: boolean): Promise<void> {
    const reply = async (): Promise<number> => {
      const answer = this.listener.answer(query, from, isDirect);
      return this.send(from, { type: 'answer', id, answer: await answer });
    };
    return isDirect
      ? this.#directQueries.admit(from, query, reply)
      : this.#relayedQueries.admit('relayed', query, reply);
  }

  #frame(envelope: Envelope, route: string): Uint8Array {
    return this.#seal.close(encode(envelope), route, this.node.entropy.bytes(NONCE_BYTES));
  }

  #unseal(frame: Uint8Array, route: string): Envelope | undefined {
    const plain = this.#seal.open(frame, route);
    return plain && decode(envelopeSchema, plain);
  }
}
