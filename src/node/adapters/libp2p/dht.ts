/** Kademlia. Relays are the servers. A node registers as a provider of its topic's hash, and looks up the others. */
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { IdentifyResult, PeerInfo } from '@libp2p/interface';
import { type KadDHTInit, kadDHT, passthroughMapper } from '@libp2p/kad-dht';
import { ping } from '@libp2p/ping';
import { CID } from 'multiformats/cid';
import * as raw from 'multiformats/codecs/raw';
import * as Digest from 'multiformats/hashes/digest';
import { sha256 } from 'multiformats/hashes/sha2';
import type { DialFailure } from '../../ports/index.js';
import type { PeerAddress } from './address.js';
import { failureAt } from './dial.js';
import type { Dialler } from './dialler.js';
import { DiscoveredPeers, type Discovery } from './discovery.js';
import type { Host } from './host.js';

const DHT_PROTOCOL = '/society/kad/1.0.0';
const MIN_PAUSE_MS = 250;
const MAX_PAUSE_MS = 30_000;
const QUERY_TIMEOUT_MS = 15_000;
/** Far below the default of 48 h: once a server forgets a provider's addresses, its record fails every lookup of the key. */
const RECORD_LIFE_MS = 5 * 60_000;

export const dhtServerServices = () =>
  dhtServices({
    clientMode: false,
    // The default drops private addresses, which would rule out every network but the Internet.
    peerInfoMapper: passthroughMapper,
    reprovide: { validity: RECORD_LIFE_MS, interval: RECORD_LIFE_MS / 5 },
  });

export const dhtClientServices = (bootstrap: readonly PeerAddress[]) =>
  dhtServices({
    clientMode: true,
    // Keeps providers out of the routing table. They serve no DHT, and every query would wait for those that have left.
    peerInfoMapper: (info) => (bootstrap.some(({ peer }) => peer.equals(info.id)) ? info : { ...info, multiaddrs: [] }),
  });

function dhtServices(init: KadDHTInit) {
  return { ping: ping(), dht: kadDHT({ protocol: DHT_PROTOCOL, allowQueryWithZeroPeers: true, ...init }) };
}

function keyOf(topic: string): CID {
  const hash = createHash('sha256').update(`${DHT_PROTOCOL} ${topic}`).digest();
  return CID.createV1(raw.code, Digest.create(sha256.code, hash));
}

export class DhtDiscovery implements Discovery {
  readonly kind = 'dht';
  readonly #searches = new Map<string, { peers: DiscoveredPeers; running: AbortController }>();
  /** The bootstrap peers that answered but serve no DHT. */
  readonly #withoutDht = new Set<PeerAddress>();

  constructor(
    private readonly host: Host,
    private readonly dialler: Dialler,
    private readonly bootstrap: readonly PeerAddress[],
  ) {
    host.addEventListener('peer:identify', ({ detail }) => this.#identified(detail));
  }

  start(): void {
    this.dialler.keep(this.bootstrap, 'server');
  }

  /** Also restarts a search that is running, and keeps the peers that it has found. */
  join(topic: string): void {
    const earlier = this.#searches.get(topic);
    earlier?.running.abort();
    const search = { peers: earlier?.peers ?? new DiscoveredPeers(this.dialler), running: new AbortController() };
    this.#searches.set(topic, search);
    void this.#search(keyOf(topic), search.peers, search.running.signal);
  }

  leave(topic: string): void {
    const search = this.#searches.get(topic);
    this.#searches.delete(topic);
    search?.running.abort();
    search?.peers.clear();
    this.host.contentRouting.cancelReprovide(keyOf(topic)).catch(() => 'the host has stopped');
  }

  failures(): DialFailure[] {
    return [...this.#withoutDht]
      .filter(({ peer }) => this.host.getConnections(peer).length > 0)
      .map((address) => failureAt(address, 'other', 'It serves no DHT. Name a `society-node relay` without --no-dht.'));
  }

  stop(): void {
    for (const topic of this.#searches.keys()) this.leave(topic);
  }

  #identified({ peerId, protocols }: IdentifyResult): void {
    const isServer = protocols.includes(DHT_PROTOCOL);
    const addresses = this.bootstrap.filter(({ peer }) => peer.equals(peerId));
    for (const address of addresses) this.#withoutDht[isServer ? 'delete' : 'add'](address);
    // A server that has just connected may have restarted and lost its records, so register again at once.
    if (isServer && addresses.length > 0) for (const topic of this.#searches.keys()) this.join(topic);
  }

  async #search(key: CID, peers: DiscoveredPeers, stopped: AbortSignal): Promise<void> {
    const { contentRouting } = this.host;
    const timed = () => ({ signal: AbortSignal.timeout(QUERY_TIMEOUT_MS) });
    for (let pauseMs = MIN_PAUSE_MS; !stopped.aborted; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      await contentRouting.provide(key, timed()).catch(() => 'the next round tries again');
      if (stopped.aborted) return;
      for await (const provider of untilFailure(contentRouting.findProviders(key, timed()))) {
        if (stopped.aborted) return;
        peers.add(provider);
      }
      await sleep(pauseMs, undefined, { signal: stopped }).catch(() => 'stopped');
    }
  }
}

/** Ignores the lookup's failure, since the next round tries again. An error in the caller's loop is not caught. */
async function* untilFailure(lookup: AsyncIterable<PeerInfo>): AsyncIterable<PeerInfo> {
  try {
    yield* lookup;
  } catch {}
}
