import './polyfill.js';
import { setImmediate as nextTick } from 'node:timers/promises';
import { type GossipSub, TopicValidatorResult } from '@libp2p/gossipsub';
import type { Connection, PeerId } from '@libp2p/interface';
import { type Did, didOf } from '../../../identity/did.js';
import type { Identity } from '../../../identity/identity.js';
import { LIMITS } from '../../../protocol/limits.js';
import type { Cancel, Network, NetworkListener, Reach } from '../../ports/index.js';
import { systemEntropy } from '../entropy.js';
import { parseDialAddress, usableAddresses } from './address.js';
import { Dialler } from './dialler.js';
import { type Discovery, lanDiscovery } from './discovery.js';
import { stopHost } from './host.js';
import { DIRECT_PROTOCOL, Link } from './link.js';
import { listenOn } from './listen.js';
import { didOfPeer } from './peer-id.js';
import type { NetworkPlan } from './plan.js';
import { type Reservation, reservationsFor } from './reservation.js';
import { createStack, type Stack } from './stack.js';

/** Gossipsub identifies a message by its bytes, so without a nonce it would drop a frame that is published again. */
const NONCE_BYTES = 8;
const GOSSIP_PROTOCOL_PREFIX = '/meshsub/';
/** A node with more subscribers than this publishes to its mesh alone, and the rest get it from each other. */
const MAX_FLOODED_PEERS = 32;
const LINGER_MS = 1_000;

/** Gossipsub's class documents these options, and its interface leaves them out. */
interface PublishesWithOptions {
  publish(topic: string, data: Uint8Array, options: { floodPublish: boolean }): Promise<unknown>;
}

/** Opens nothing until `start`. */
export async function createLibp2pNetwork(identity: Identity, plan: NetworkPlan): Promise<Network> {
  const reservations: Reservation[] = [];
  const stack = await createStack(identity, plan, () => reservations.flatMap((one) => one.addresses()));
  const dialler = new Dialler(stack);
  reservations.push(...reservationsFor(stack, dialler, plan.relays));
  // Each kind of discovery is imported only if it is used, since imports are most of a node's start-up time.
  const discoveries = plan.lan ? [await lanDiscovery(stack, dialler)] : [];
  if (plan.bootstrap.length > 0)
    discoveries.push(new (await import('./dht.js')).DhtDiscovery(stack, dialler, plan.bootstrap));
  return new Libp2pNetwork(stack, plan, dialler, reservations, discoveries);
}

class Libp2pNetwork implements Network {
  readonly #linksByPeer = new Map<string, Link>();
  readonly #linksByDid = new Map<Did, Link>();
  /** Connections to relays and DHT servers, which carry no link. */
  readonly #toServers = new WeakSet<Connection>();
  readonly #topics = new Set<string>();
  /** Set from `start` until `close`. */
  #listener: NetworkListener | undefined;
  #closed: Promise<void> | undefined;

  constructor(
    private readonly stack: Stack,
    private readonly plan: NetworkPlan,
    private readonly dialler: Dialler,
    private readonly reservations: readonly Reservation[],
    private readonly discoveries: readonly Discovery[],
  ) {}

  async start(listener: NetworkListener): Promise<void> {
    const { stack } = this;
    this.#listener = listener;
    stack.addEventListener('connection:open', ({ detail }) => this.#linkOver(detail));
    await stack.handle(DIRECT_PROTOCOL, (stream, connection) => {
      this.dialler.answered(connection.remotePeer);
      this.#linkOver(connection)?.receiveFrom(stream);
    });
    stack.use((stream, connection, next) => {
      if (stream.protocol.startsWith(GOSSIP_PROTOCOL_PREFIX)) this.#linkOver(connection)?.addGossipStream(stream);
      return next(stream, connection);
    });
    stack.services.pubsub.addEventListener('subscription-change', ({ detail }) => {
      for (const { topic, subscribe } of detail.subscriptions) this.#onSubscription(detail.peerId, topic, subscribe);
    });
    stack.services.pubsub.addEventListener('gossipsub:message', ({ detail: { propagationSource, msg } }) => {
      const via = this.#linkTo(propagationSource)?.did;
      if (via) this.#listener?.gossip(via, msg.topic, msg.data.subarray(NONCE_BYTES));
    });
    try {
      await stack.start();
      await listenOn(stack, this.plan.listen, this.plan.portFile);
      await Promise.all(
        this.reservations.map((reservation) => reservation.start((message) => this.#listener?.warn?.(message))),
      );
      for (const discovery of this.discoveries) if (this.#listener) await discovery.start();
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  addresses(): string[] {
    return this.stack.getMultiaddrs().map(String);
  }

  keepConnected(text: string): Cancel {
    return this.dialler.keep([parseDialAddress(text)], 'named');
  }

  keepInTouch(peer: Did, addresses: readonly string[]): Cancel {
    const own = usableAddresses(addresses).filter((address) => didOfPeer(address.peer) === peer);
    return this.dialler.keep(own, 'learned');
  }

  reach(): Reach {
    const connections = this.stack.getConnections().flatMap(({ remotePeer, remoteAddr }) => {
      const link = this.#linkTo(remotePeer);
      if (!link?.isReady) return [];
      return { peer: link.did, address: String(remoteAddr), isRelayed: link.isRelayed, topics: [...link.topics] };
    });
    const isServer = (peer: PeerId) => this.stack.getConnections(peer).some((one) => this.#toServers.has(one));
    return {
      connections,
      failures: [this.dialler, ...this.reservations, ...this.discoveries].flatMap((part) => part.failures(isServer)),
      relays: this.reservations.flatMap(({ relay, isReserved }) =>
        relay.map(({ multiaddr }) => ({ address: String(multiaddr), isReserved })),
      ),
      discovery: this.discoveries.map(({ kind }) => kind),
    };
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
    for (const discovery of this.discoveries) discovery.join?.(topic);
    // Deferred, so that the caller is not called back in the middle of joining.
    for (const link of this.#linksByDid.values()) {
      if (link.isReady && link.topics.has(topic)) setImmediate(() => this.#report(link, topic));
    }
  }

  unsubscribe(topic: string): void {
    if (!this.#listener || !this.#topics.delete(topic)) return;
    const { pubsub } = this.stack.services;
    pubsub.unsubscribe(topic);
    pubsub.topicValidators.delete(topic);
    for (const discovery of this.discoveries) discovery.leave?.(topic);
  }

  publish(topic: string, frame: Uint8Array): void {
    if (!this.#listener || frame.length > LIMITS.frameBytes) return;
    const data = Buffer.concat([systemEntropy.bytes(NONCE_BYTES), frame]);
    const pubsub: GossipSub & PublishesWithOptions = this.stack.services.pubsub;
    const floodPublish = pubsub.getSubscribers(topic).length <= MAX_FLOODED_PEERS;
    pubsub.publish(topic, data, { floodPublish }).catch(() => 'a lost frame, which the port allows');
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
    await Promise.all([this.dialler, ...this.reservations, ...this.discoveries].map((part) => part.stop()));
    // Publishing is asynchronous, so the last frames have not reached their streams yet.
    await nextTick();
    await Promise.all([...this.#linksByDid.values()].map((link) => link.finish(LINGER_MS)));
    await stopHost(this.stack);
  }

  #linkTo(peer: PeerId): Link | undefined {
    return this.#linksByPeer.get(peer.toString());
  }

  #linkOver(connection: Connection): Link | undefined {
    if (connection.status !== 'open') return undefined;
    const peer = connection.remotePeer;
    const earlier = this.#linkTo(peer);
    const refuse = (reason: string) => void connection.abort(new Error(reason));
    if (!this.#listener && !earlier) return refuse('The node is closing.');
    if (this.#toServers.has(connection)) return refuse('A server has opened a stream that only nodes use.');
    if (!connection.direct && earlier && !earlier.isRelayed) return refuse('There is a direct connection already.');
    // A direct connection replaces a relayed link. Both sides switch before a stream opens on it, so neither redials.
    if (connection.direct && earlier?.isRelayed) earlier.hangUp();
    const link = this.#linkTo(peer) ?? this.#createLink(peer, !connection.direct);
    link?.addConnection(connection);
    return link;
  }

  #createLink(peer: PeerId, isRelayed: boolean): Link | undefined {
    // The connection gater has checked that the key is sound.
    if (peer.type !== 'Ed25519') return undefined;
    const did = didOf(peer.publicKey.raw);
    const link = new Link(did, isRelayed, {
      ready: () => {
        for (const topic of link.topics) this.#report(link, topic);
      },
      frame: (frame) => this.#listener?.direct(did, frame),
      ended: (isServer) => {
        this.#linksByPeer.delete(peer.toString());
        this.#linksByDid.delete(did);
        if (isServer) for (const connection of this.stack.getConnections(peer)) this.#toServers.add(connection);
        else this.#listener?.disconnected(did);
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
    if (link.isReady && this.#topics.has(topic)) this.#listener?.subscribed(link.did, topic);
  }
}
