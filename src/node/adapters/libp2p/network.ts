import './polyfill.js';
import { setMaxListeners } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { TopicValidatorResult } from '@libp2p/gossipsub';
import type { Connection, PeerId } from '@libp2p/interface';
import { messageOf } from '../../../errors.js';
import { type Did, didOf } from '../../../identity/did.js';
import type { Identity } from '../../../identity/identity.js';
import { LIMITS } from '../../../protocol/limits.js';
import type { Cancel, Network, NetworkListener, Reach } from '../../ports.js';
import { systemEntropy } from '../entropy.js';
import { listenFailure, parseDialAddress } from './address.js';
import { DIRECT_PROTOCOL, Link } from './link.js';
import { didOfPeer } from './peer-id.js';
import { keepDialling } from './redial.js';
import { createStack, type Stack, stopStack } from './stack.js';

/** Gossipsub knows a message by its bytes, so without a nonce it would drop a frame that is published again. */
const NONCE_BYTES = 8;
const GOSSIP_PROTOCOL_PREFIX = '/meshsub/';
const LINGER_MS = 1_000;

/** Checks the addresses, and opens nothing until `start`. */
export async function createLibp2pNetwork(identity: Identity, listen: readonly string[]): Promise<Network> {
  return new Libp2pNetwork(await createStack(identity, listen));
}

class Libp2pNetwork implements Network {
  readonly #linksByPeer = new Map<string, Link>();
  readonly #linksByDid = new Map<Did, Link>();
  readonly #topics = new Set<string>();
  readonly #dialled = new Map<string, { holds: Set<object>; stop: AbortController }>();
  readonly #closing = new AbortController();
  /** Set from `start` until `close`. */
  #listener: NetworkListener | undefined;
  #closed: Promise<void> | undefined;

  constructor(private readonly stack: Stack) {
    setMaxListeners(0, this.#closing.signal);
  }

  async start(listener: NetworkListener): Promise<void> {
    const { stack } = this;
    this.#listener = listener;
    stack.addEventListener('connection:open', ({ detail }) => this.#linkOver(detail));
    await stack.handle(DIRECT_PROTOCOL, (stream, connection) => this.#linkOver(connection)?.receiveFrom(stream));
    stack.use((stream, connection, next) => {
      if (stream.protocol.startsWith(GOSSIP_PROTOCOL_PREFIX)) this.#linkOver(connection)?.addGossipStream(stream);
      return next(stream, connection);
    });
    stack.services.pubsub.addEventListener('subscription-change', ({ detail }) => {
      for (const { topic, subscribe } of detail.subscriptions) this.#onSubscription(detail.peerId, topic, subscribe);
    });
    stack.services.pubsub.addEventListener('gossipsub:message', ({ detail: { propagationSource, msg } }) => {
      const via = this.#linkTo(propagationSource)?.did;
      if (via) this.#tell((listener) => listener.gossip(via, msg.topic, msg.data.subarray(NONCE_BYTES)));
    });
    try {
      await stack.start();
    } catch (error) {
      await this.close();
      throw listenFailure(error);
    }
  }

  addresses(): string[] {
    return this.stack.getMultiaddrs().map(String);
  }

  keepConnected(text: string): Cancel {
    const address = parseDialAddress(text);
    const key = String(address.multiaddr);
    const wanted = this.#dialled.get(key) ?? { holds: new Set(), stop: new AbortController() };
    if (wanted.holds.size === 0) {
      const signal = AbortSignal.any([this.#closing.signal, wanted.stop.signal]);
      void keepDialling(this.stack, address, (peer) => this.#linkTo(peer), signal);
    }
    const hold = {};
    this.#dialled.set(key, wanted);
    wanted.holds.add(hold);
    return () => {
      if (!wanted.holds.delete(hold) || wanted.holds.size > 0) return;
      wanted.stop.abort();
      this.#dialled.delete(key);
    };
  }

  keepInTouch(peer: Did, addresses: readonly string[]): Cancel {
    const cancels = addresses.flatMap((text) => {
      try {
        const named = parseDialAddress(text).peer;
        return named && didOfPeer(named) === peer ? [this.keepConnected(text)] : [];
      } catch {
        return [];
      }
    });
    return () => {
      for (const cancel of cancels) cancel();
    };
  }

  reach(): Reach {
    const connections = this.stack.getConnections().flatMap(({ remotePeer, remoteAddr, direct }) => {
      const link = this.#linkTo(remotePeer);
      return link
        ? [{ peer: link.did, address: String(remoteAddr), isRelayed: !direct, topics: [...link.topics] }]
        : [];
    });
    return { connections, failures: [], relays: [], discovery: [] };
  }

  subscribe(topic: string): void {
    if (!this.#listener || this.#topics.has(topic)) return;
    this.#topics.add(topic);
    const { pubsub } = this.stack.services;
    pubsub.topicValidators.set(topic, (_via, { data }) =>
      data.length >= NONCE_BYTES && data.length <= NONCE_BYTES + LIMITS.frameBytes
        ? TopicValidatorResult.Accept
        : TopicValidatorResult.Reject,
    );
    pubsub.subscribe(topic);
    // Later, so that the caller is not called back in the middle of joining.
    for (const link of this.#linksByDid.values()) {
      if (link.isReady && link.topics.has(topic)) setImmediate(() => this.#report(link, topic));
    }
  }

  unsubscribe(topic: string): void {
    if (!this.#listener || !this.#topics.delete(topic)) return;
    const { pubsub } = this.stack.services;
    pubsub.unsubscribe(topic);
    pubsub.topicValidators.delete(topic);
  }

  publish(topic: string, frame: Uint8Array): void {
    if (!this.#listener || frame.length > LIMITS.frameBytes) return;
    const data = Buffer.concat([systemEntropy.bytes(NONCE_BYTES), frame]);
    this.stack.services.pubsub.publish(topic, data).catch(() => 'a lost frame, which the port allows');
  }

  send(peer: Did, frame: Uint8Array): void {
    if (this.#listener && frame.length <= LIMITS.frameBytes) this.#linksByDid.get(peer)?.send(frame);
  }

  close(): Promise<void> {
    this.#closed ??= this.#shutDown();
    return this.#closed;
  }

  async #shutDown(): Promise<void> {
    this.#listener = undefined;
    this.#closing.abort();
    // Publishing is asynchronous, so the last frames have not reached their streams yet.
    await nextTurn();
    const links = [...this.#linksByDid.values()];
    const impatience = setTimeout(() => {
      for (const link of links) link.hangUp();
    }, LINGER_MS);
    await Promise.all(links.map((link) => Promise.race([link.finish(), link.ended])));
    clearTimeout(impatience);
    await stopStack(this.stack);
  }

  #linkTo(peer: PeerId): Link | undefined {
    return this.#linksByPeer.get(peer.toString());
  }

  #linkOver(connection: Connection): Link | undefined {
    const peer = connection.remotePeer;
    if (connection.status !== 'open') return undefined;
    if (!this.#listener && !this.#linkTo(peer)) {
      connection.abort(new Error('The node is closing.'));
      return undefined;
    }
    const link = this.#linkTo(peer) ?? this.#createLink(peer);
    link?.addConnection(connection);
    return link;
  }

  #createLink(peer: PeerId): Link | undefined {
    // The connection gater has checked that the key is sound.
    if (peer.type !== 'Ed25519') return undefined;
    const did = didOf(peer.publicKey.raw);
    const link = new Link(did, {
      ready: () => {
        for (const topic of link.topics) this.#report(link, topic);
      },
      frame: (frame) => this.#tell((listener) => listener.direct(did, frame)),
      ended: () => {
        this.#linksByPeer.delete(peer.toString());
        this.#linksByDid.delete(did);
        this.#tell((listener) => listener.disconnected(did));
      },
    });
    this.#linksByPeer.set(peer.toString(), link);
    this.#linksByDid.set(did, link);
    return link;
  }

  #onSubscription(peer: PeerId, topic: string, isSubscribed: boolean): void {
    const link = this.#linkTo(peer);
    if (!isSubscribed) link?.topics.delete(topic);
    else if (link && !link.topics.has(topic)) {
      link.topics.add(topic);
      this.#report(link, topic);
    }
  }

  #report(link: Link, topic: string): void {
    if (link.isReady && this.#topics.has(topic)) this.#tell((listener) => listener.subscribed(link.did, topic));
  }

  /** A throw here is a bug in the node. Left uncaught, it would let any peer that found it stop the process. */
  #tell(news: (listener: NetworkListener) => void): void {
    try {
      if (this.#listener) news(this.#listener);
    } catch (error) {
      process.emitWarning(`A message from a peer could not be handled: ${messageOf(error)}`, {
        detail: error instanceof Error ? error.stack : undefined,
      });
    }
  }
}
