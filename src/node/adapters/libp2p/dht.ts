/** Kademlia. Relays serve it, and nodes only ask: each says that it provides a hash of its topic, and looks for others. */
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { IdentifyResult } from '@libp2p/interface';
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
import type { Discovery } from './discovery.js';
import type { Host } from './host.js';
import { Sightings } from './sightings.js';

const DHT_PROTOCOL = '/society/kad/1.0.0';
const MIN_PAUSE_MS = 250;
const MAX_PAUSE_MS = 30_000;
const QUERY_TIMEOUT_MS = 15_000;
/** Far below the default of 48 h: once a server forgets a provider's addresses, its record fails every lookup of the key. */
const RECORD_LIFE_MS = 5 * 60_000;

export function dhtServerServices() {
  return dhtServices({
    clientMode: false,
    // The default drops private addresses, and so every network that is not the Internet.
    peerInfoMapper: passthroughMapper,
    reprovide: { validity: RECORD_LIFE_MS, interval: RECORD_LIFE_MS / 5 },
  });
}

export function dhtClientServices(bootstrap: readonly PeerAddress[]) {
  return dhtServices({
    clientMode: true,
    // Keeps providers out of the routing table. They serve no DHT, and every query would wait for those that have left.
    peerInfoMapper: (info) => (bootstrap.some(({ peer }) => peer.equals(info.id)) ? info : { ...info, multiaddrs: [] }),
  });
}

function dhtServices(init: KadDHTInit) {
  return { ping: ping(), dht: kadDHT({ protocol: DHT_PROTOCOL, allowQueryWithZeroPeers: true, ...init }) };
}

function keyOf(topic: string): CID {
  const hash = createHash('sha256').update(`${DHT_PROTOCOL} ${topic}`).digest();
  return CID.createV1(raw.code, Digest.create(sha256.code, hash));
}

interface Search {
  readonly sightings: Sightings;
  running: AbortController;
}

export class DhtDiscovery implements Discovery {
  readonly kind = 'dht';
  readonly #searches = new Map<string, Search>();
  /** The bootstrap peers that answered and serve no DHT. */
  readonly #unfit = new Set<PeerAddress>();

  constructor(
    private readonly host: Host,
    private readonly dialler: Dialler,
    private readonly bootstrap: readonly PeerAddress[],
  ) {
    host.addEventListener('peer:identify', ({ detail }) => this.#identified(detail));
  }

  async start(): Promise<void> {
    this.dialler.keep(this.bootstrap, { reason: 'server' });
  }

  join(topic: string): void {
    const sightings = new Sightings(this.dialler);
    this.#searches.set(topic, { sightings, running: this.#run(topic, sightings) });
  }

  leave(topic: string): void {
    const search = this.#searches.get(topic);
    this.#searches.delete(topic);
    search?.running.abort();
    search?.sightings.clear();
    this.host.contentRouting.cancelReprovide(keyOf(topic)).catch(() => 'the host has stopped');
  }

  failures(): DialFailure[] {
    return [...this.#unfit]
      .filter(({ peer }) => this.host.getConnections(peer).length > 0)
      .map((address) => failureAt(address, 'other', 'It serves no DHT. Name a `society-node relay` without --no-dht.'));
  }

  async stop(): Promise<void> {
    for (const topic of this.#searches.keys()) this.leave(topic);
  }

  #identified({ peerId, protocols }: IdentifyResult): void {
    const isServer = protocols.includes(DHT_PROTOCOL);
    const addresses = this.bootstrap.filter(({ peer }) => peer.equals(peerId));
    for (const address of addresses) this.#unfit[isServer ? 'delete' : 'add'](address);
    if (!isServer || addresses.length === 0) return;
    // A server that has just come up holds no records.
    for (const [topic, search] of this.#searches) {
      search.running.abort();
      search.running = this.#run(topic, search.sightings);
    }
  }

  #run(topic: string, sightings: Sightings): AbortController {
    const running = new AbortController();
    void this.#search(keyOf(topic), sightings, running.signal);
    return running;
  }

  async #search(key: CID, sightings: Sightings, stopped: AbortSignal): Promise<void> {
    const { contentRouting } = this.host;
    for (let pauseMs = MIN_PAUSE_MS; !stopped.aborted; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
      await query(stopped, (signal) => contentRouting.provide(key, { signal }));
      await query(stopped, async (signal) => {
        for await (const provider of contentRouting.findProviders(key, { signal })) {
          if (!stopped.aborted) sightings.add(provider);
        }
      });
      await sleep(pauseMs, undefined, { signal: stopped }).catch(() => 'stopped');
    }
  }
}

/** Without `AbortSignal.any`, which on Node 20 leaves something behind on `stopped` at every call. */
async function query(stopped: AbortSignal, task: (signal: AbortSignal) => Promise<void>): Promise<void> {
  if (stopped.aborted) return;
  const ended = new AbortController();
  const end = () => ended.abort();
  const timer = setTimeout(end, QUERY_TIMEOUT_MS);
  stopped.addEventListener('abort', end);
  await task(ended.signal).catch(() => 'the next round tries again');
  stopped.removeEventListener('abort', end);
  clearTimeout(timer);
}
