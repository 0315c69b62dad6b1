/** mDNS. A node answers under a random name with its peer ID and private addresses, and says nothing of its rooms. */
import { type PeerDiscovery, start, stop } from '@libp2p/interface';
import { mdns } from '@libp2p/mdns';
import type { Dialler } from './dialler.js';
import type { Discovery } from './discovery.js';
import type { Host } from './host.js';
import { Sightings } from './sightings.js';

const SERVICE_TAG = '_society._udp.local';
const ASK_EVERY_MS = 10_000;

export class LanDiscovery implements Discovery {
  readonly kind = 'lan';
  readonly #mdns: PeerDiscovery;
  readonly #sightings: Sightings;

  constructor(host: Host, dialler: Dialler) {
    this.#sightings = new Sightings(dialler);
    // Not one of the host's services: those start before it listens, and all that they find is stored for hours.
    this.#mdns = mdns({ serviceTag: SERVICE_TAG, interval: ASK_EVERY_MS })(host.services.parts);
    this.#mdns.addEventListener('peer', ({ detail }) => this.#sightings.add(detail));
  }

  start(): Promise<void> {
    return start(this.#mdns);
  }

  failures(): [] {
    return [];
  }

  async stop(): Promise<void> {
    await stop(this.#mdns);
    this.#sightings.clear();
  }
}
