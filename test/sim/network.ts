import { SocietyError } from '../../src/errors.js';
import type { Did } from '../../src/identity/did.js';
import type { Cancel, DialFailure, Network, NetworkListener, Reach } from '../../src/node/ports/index.js';
import { LIMITS } from '../../src/protocol/limits.js';
import type { SimProcess } from './process.js';
import type { Link, Switchboard } from './switchboard.js';

export const ADDRESS_PREFIX = '/memory/';
const REDIAL_MS = 1_000;
const MAX_REDIAL_MS = 30_000;
/** The settings of the real adapter's gossipsub, and the bytes that it adds to a message and spends on naming one. */
const GOSSIP = {
  ...{ D: 4, Dlo: 3, Dhi: 12, floodedPeers: 32, heartbeatMs: 1_000, headerBytes: 60, idBytes: 22 },
  /** Nodes with no more links than this forward on all of them, which a real mesh may come to do. */
  wholeMesh: 8,
};

/** An address to stay connected to. One with a `peer` is tried less often the longer that peer is away. */
interface DialTarget {
  readonly address: string;
  readonly peer?: Did;
}

interface Gossip {
  readonly topic: string;
  readonly frame: Uint8Array;
  readonly forwardedBy: Set<SimNetwork>;
}

export class SimNetwork implements Network {
  /** The connections that this end believes in. The other end may have hung up already. */
  readonly links = new Map<Did, Link>();
  readonly #topics = new Set<string>();
  readonly #targets = new Set<DialTarget>();
  readonly #failures = new Map<string, DialFailure>();
  readonly #dialling = new Set<string>();
  /** Gossip that neighbours outside the mesh have yet to be told of. */
  readonly #recent: Gossip[] = [];
  /** Set from `start` until `close`. */
  #listener: NetworkListener | undefined;
  #wasClosed = false;

  constructor(
    private readonly board: Switchboard,
    readonly process: SimProcess,
    readonly did: Did,
    private readonly address: string,
  ) {}

  /** Frames sent before an orderly close still arrive; those of a crashed process do not. */
  get hasCrashed(): boolean {
    return !this.process.isAlive && !this.#wasClosed;
  }

  async start(listener: NetworkListener): Promise<void> {
    if (this.board.listening.has(this.address)) throw new SocietyError('address_in_use', `${this.address} is in use.`);
    this.#listener = listener;
    this.board.listening.set(this.address, this);
  }

  addresses(): string[] {
    return [this.address];
  }

  keepConnected(address: string): Cancel {
    if (!address.startsWith(ADDRESS_PREFIX)) throw new SocietyError('invalid_input', `"${address}" is no address.`);
    return this.#addTarget({ address });
  }

  keepInTouch(peer: Did, addresses: readonly string[]): Cancel {
    const address = addresses.find((one) => one.startsWith(ADDRESS_PREFIX));
    return address ? this.#addTarget({ address, peer }) : () => {};
  }

  reach(): Reach {
    const connections = [...this.links.values()].map(({ to, topics }) => ({
      peer: to.did,
      address: to.address,
      isRelayed: false,
      topics: [...topics],
    }));
    const failures = [...this.#failures.values()].filter(
      ({ address }) => this.#targetsAt(address).length > 0 && !connections.some((one) => one.address === address),
    );
    return { connections, failures, relays: [], discovery: [] };
  }

  subscribe(topic: string): void {
    if (this.#topics.has(topic)) return;
    this.#topics.add(topic);
    for (const link of this.links.values()) {
      this.#announce(link, topic);
      if (link.topics.has(topic)) this.process.after(0, () => this.#report(link, topic));
    }
  }

  unsubscribe(topic: string): void {
    this.#topics.delete(topic);
    for (const link of this.links.values()) {
      // Taken now, because by the time this arrives the link may be to the machine's next program.
      const back = link.to.links.get(this.did);
      this.board.signal(link, () => back?.topics.delete(topic));
    }
  }

  publish(topic: string, frame: Uint8Array): void {
    if (this.#fits(frame)) this.#forward({ topic, frame: new Uint8Array(frame), forwardedBy: new Set() });
  }

  send(peer: Did, frame: Uint8Array): void {
    const link = this.links.get(peer);
    if (!this.#fits(frame) || !link) return;
    const sent = new Uint8Array(frame);
    this.board.carry(link, sent.length, () => {
      if (link.to.links.has(this.did)) link.to.#listener?.direct(this.did, sent.slice());
    });
  }

  async close(): Promise<void> {
    this.#wasClosed = this.process.isAlive;
    this.unplug();
  }

  /** What the operating system does for a process that has ended. */
  unplug(): void {
    this.#listener = undefined;
    if (this.board.listening.get(this.address) === this) this.board.listening.delete(this.address);
    for (const link of this.links.values()) this.hangUp(link);
    this.links.clear();
  }

  hangUp(link: Link): void {
    if (!link.isOpen) return;
    link.isOpen = false;
    const back = link.to.links.get(this.did);
    if (back?.to !== this) return;
    back.isOpen = false;
    this.board.signal(link, () => link.to.forget(back));
  }

  forget(link: Link): void {
    if (this.links.get(link.to.did) !== link) return;
    this.links.delete(link.to.did);
    this.#listener?.disconnected(link.to.did);
    this.#dial(link.to.address, 0);
  }

  #addTarget(target: DialTarget): Cancel {
    if (target.address !== this.address) this.#targets.add(target);
    this.#dial(target.address, 0);
    return () => void this.#targets.delete(target);
  }

  #targetsAt(address: string): DialTarget[] {
    return [...this.#targets].filter((target) => target.address === address);
  }

  #dial(address: string, delayMs: number, awayMs = 0): void {
    if (this.#dialling.has(address) || this.#targetsAt(address).length === 0) return;
    this.#dialling.add(address);
    this.process.after(delayMs + this.board.drawDelayMs(), () => {
      this.#dialling.delete(address);
      const other = this.board.listening.get(address);
      const targets = this.#targetsAt(address);
      if (!this.#listener || targets.length === 0 || (other && this.links.get(other.did)?.isOpen)) return;
      if (!other || !this.board.canConnect(this, other)) {
        const peer = targets.find((target) => target.peer)?.peer;
        this.#failures.set(address, { address, peer, fault: other ? 'timeout' : 'refused', detail: 'Simulated.' });
        const backoffMs = Math.min(MAX_REDIAL_MS, Math.max(REDIAL_MS, awayMs / 10));
        const nextMs = targets.every((target) => target.peer) ? backoffMs : REDIAL_MS;
        return this.#dial(address, nextMs, awayMs + nextMs);
      }
      this.#failures.delete(address);
      for (const link of [this.#linkTo(other), other.#linkTo(this)]) {
        for (const topic of link.from.#topics) link.from.#announce(link, topic);
      }
    });
  }

  #linkTo(other: SimNetwork): Link {
    const stale = this.links.get(other.did);
    if (stale) this.forget(stale);
    const link: Link = { from: this, to: other, topics: new Set(), isOpen: true, isMesh: false, lastArrivalMs: 0 };
    this.links.set(other.did, link);
    return link;
  }

  #announce(link: Link, topic: string): void {
    this.board.signal(link, () => {
      const back = link.to.links.get(this.did);
      if (!link.isOpen || !back || back.topics.has(topic)) return;
      back.topics.add(topic);
      link.to.#report(back, topic);
    });
  }

  #report(link: Link, topic: string): void {
    if (link.isOpen && this.#topics.has(topic)) this.#listener?.subscribed(link.to.did, topic);
  }

  /** As gossipsub does: to the mesh at once, and to the other neighbours if they ask on being told of it. */
  #forward(gossip: Gossip, via?: SimNetwork): void {
    gossip.forwardedBy.add(this);
    const links = [...this.links.values()].filter(({ topics }) => topics.has(gossip.topic));
    this.#graft(links);
    const floods = !via && links.length <= GOSSIP.floodedPeers;
    for (const link of links) {
      if (link.to === via || !(floods || this.#isInMesh(link))) continue;
      // A copy that its receiver will drop costs its bytes, but needs no event.
      if (gossip.forwardedBy.has(link.to)) this.board.charge(link, gossip.frame.length + GOSSIP.headerBytes);
      else this.#carryGossip(link, gossip);
    }
    if (links.every((link) => this.#isInMesh(link))) return;
    if (this.#recent.push(gossip) === 1) this.process.after(GOSSIP.heartbeatMs, () => this.#tellOfRecent());
  }

  #carryGossip(link: Link, gossip: Gossip): void {
    const { topic, frame, forwardedBy } = gossip;
    const { to } = link;
    let cameFirstThisWay = false;
    this.board.carry(link, frame.length + GOSSIP.headerBytes, () => {
      if (!to.#topics.has(topic) || !to.links.has(this.did)) return;
      if (!forwardedBy.has(to)) {
        cameFirstThisWay = true;
        to.#forward(gossip, this);
      }
      // Copies that came by another path are dropped, but a link that repeats a frame gets it through twice.
      if (cameFirstThisWay) to.#listener?.gossip(this.did, topic, frame.slice());
    });
  }

  #isInMesh({ isMesh, to }: Link): boolean {
    return isMesh || Math.max(this.links.size, to.links.size) <= GOSSIP.wholeMesh;
  }

  #graft(links: readonly Link[]): void {
    const meshSizeOf = (all: Iterable<Link>): number => [...all].filter(({ isMesh }) => isMesh).length;
    let size = meshSizeOf(links);
    if (size >= GOSSIP.Dlo) return;
    for (const link of links) {
      const back = link.to.links.get(this.did);
      if (size === GOSSIP.D || link.isMesh || link.wasRefused || !back) continue;
      link.wasRefused = meshSizeOf(link.to.links.values()) >= GOSSIP.Dhi;
      if (link.wasRefused) continue;
      link.isMesh = back.isMesh = true;
      size++;
    }
  }

  /** Gossipsub's IHAVE, and the IWANT that answers it. */
  #tellOfRecent(): void {
    const recent = this.#recent.splice(0);
    const bytesFor = ({ length }: Gossip[]): number => GOSSIP.headerBytes + length * GOSSIP.idBytes;
    for (const link of this.links.values()) {
      const told = recent.filter(({ topic }) => link.topics.has(topic));
      if (told.length === 0 || this.#isInMesh(link)) continue;
      this.board.carry(link, bytesFor(told), () => {
        const wanted = told.filter(({ forwardedBy }) => !forwardedBy.has(link.to));
        const back = link.to.links.get(this.did);
        if (wanted.length === 0 || !back) return;
        this.board.carry(back, bytesFor(wanted), () => {
          for (const gossip of wanted) this.#carryGossip(link, gossip);
        });
      });
    }
  }

  #fits(frame: Uint8Array): boolean {
    if (frame.length > LIMITS.frameBytes) this.board.traffic.oversized++;
    return frame.length <= LIMITS.frameBytes;
  }
}
