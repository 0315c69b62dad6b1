import type { Did } from '../../src/identity/did.js';
import type { Faults } from './faults.js';
import type { SimNetwork } from './network.js';
import type { Random } from './random.js';
import type { Scheduler } from './scheduler.js';

/** As on the real network, a peer that has answered nothing for this long is dropped. */
export const SILENCE_MS = 10_000;

/** What libp2p adds to a frame: its length, a Yamux header, and Noise's length and tag. */
const FRAMING_BYTES = 34;

/** One direction of a connection. */
export interface Link {
  readonly from: SimNetwork;
  readonly to: SimNetwork;
  /** The topics that `from` has heard `to` subscribe to. */
  readonly topics: Set<string>;
  isOpen: boolean;
  /** Whether gossip is forwarded on it, and not just announced. */
  isMesh: boolean;
  /** Set once `to` has had no place for it in its mesh. */
  wasRefused?: boolean;
  lastArrivalMs: number;
}

/** The wires between simulated networks: who can reach whom, and what happens to a frame on the way. */
export class Switchboard {
  readonly listening = new Map<string, SimNetwork>();
  /** Frames put on a link, and those refused for their size. */
  readonly traffic = { frames: 0, bytes: 0, oversized: 0 };
  readonly #bytesByMachine = new Map<Did, number>();
  readonly #partitions = new Set<ReadonlySet<string>>();
  readonly #silenceTimers = new Map<Link, () => void>();

  constructor(
    private readonly scheduler: Scheduler,
    private readonly random: Random,
    private readonly faults: Faults,
  ) {}

  /** Returns a function that ends this partition, and leaves any other that cuts the same wires. */
  block(cuts: readonly (readonly [from: Did, to: Did])[]): () => void {
    const partition = new Set(cuts.map(([from, to]) => `${from}>${to}`));
    this.#partitions.add(partition);
    this.watchForSilence();
    return () => {
      this.#partitions.delete(partition);
      this.watchForSilence();
    };
  }

  unblockAll(): void {
    this.#partitions.clear();
    this.watchForSilence();
  }

  /** A handshake needs both directions, and both programs running. */
  canConnect(a: SimNetwork, b: SimNetwork): boolean {
    return a.process.isRunning && b.process.isRunning && !this.#isBlocked(a, b) && !this.#isBlocked(b, a);
  }

  /** Call after a pause or a partition begins or ends. A one-way partition keeps its connections, as the harder case. */
  watchForSilence(): void {
    for (const [link, cancel] of this.#silenceTimers) {
      if (link.isOpen && this.#isSilent(link)) continue;
      cancel();
      this.#silenceTimers.delete(link);
    }
    for (const link of [...this.listening.values()].flatMap((network) => [...network.links.values()])) {
      if (!link.isOpen || !this.#isSilent(link) || this.#silenceTimers.has(link)) continue;
      const cancel = this.scheduler.after(SILENCE_MS, () => {
        link.from.hangUp(link);
        link.from.process.interrupt(() => link.from.forget(link));
      });
      this.#silenceTimers.set(link, cancel);
    }
  }

  /** The transport's own messages, which arrive once and in order. */
  signal(link: Link, arrive: () => void): void {
    this.scheduler.after(this.#delayInOrder(link), () => link.to.process.interrupt(arrive));
  }

  /** What a machine has sent and received, on every hop and with duplicates. Handshakes and pings are not modelled. */
  bytesOf(machine: Did): number {
    return this.#bytesByMachine.get(machine) ?? 0;
  }

  /** Counts a frame against both ends of its link. */
  charge({ from, to }: Link, bytes: number): void {
    for (const { did } of [from, to]) this.#bytesByMachine.set(did, this.bytesOf(did) + bytes + FRAMING_BYTES);
  }

  /** A frame, subject to every fault. */
  carry(link: Link, bytes: number, arrive: () => void): void {
    const { faults, random } = this;
    const { from, to } = link;
    this.traffic.frames++;
    this.traffic.bytes += bytes;
    this.charge(link, bytes);
    if (!link.isOpen || this.#isBlocked(from, to) || random.chance(faults.loss)) return;
    const land = (): void => {
      if (!from.hasCrashed && !this.#isBlocked(from, to)) to.process.interrupt(arrive);
    };
    const heldBackMs = random.chance(faults.reordering) ? random.between(faults.reorderMs) : 0;
    const delayMs = this.#delayInOrder(link) + heldBackMs;
    this.scheduler.after(delayMs, land);
    if (random.chance(faults.duplication)) this.scheduler.after(delayMs + random.between(faults.reorderMs), land);
  }

  drawDelayMs(): number {
    return this.random.between(this.faults.delayMs);
  }

  #delayInOrder(link: Link): number {
    link.lastArrivalMs = Math.max(link.lastArrivalMs, this.scheduler.nowMs + this.drawDelayMs());
    return link.lastArrivalMs - this.scheduler.nowMs;
  }

  #isBlocked(from: SimNetwork, to: SimNetwork): boolean {
    for (const partition of this.#partitions) if (partition.has(`${from.did}>${to.did}`)) return true;
    return false;
  }

  #isSilent({ from, to }: Link): boolean {
    return !to.process.isRunning || (this.#isBlocked(from, to) && this.#isBlocked(to, from));
  }
}
