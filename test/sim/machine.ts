import type { Did } from '../../src/identity/did.js';
import { Identity, SEED_BYTES } from '../../src/identity/identity.js';
import type { Ports } from '../../src/node/ports/index.js';
import { type Drive, SimDisk } from './disk.js';
import type { Faults } from './faults.js';
import { ADDRESS_PREFIX, SimNetwork } from './network.js';
import { SimProcess } from './process.js';
import { Random } from './random.js';
import type { Scheduler } from './scheduler.js';
import type { Switchboard } from './switchboard.js';

/** The true wall time at which every world begins. */
export const EPOCH_MS = Date.UTC(2026, 0, 1);

export interface Environment {
  readonly scheduler: Scheduler;
  readonly switchboard: Switchboard;
  readonly random: Random;
  readonly faults: Faults;
  readonly keys: string | undefined;
}

const identities = new Map<string, Identity>();

function identityNamed(label: string): Identity {
  const identity = identities.get(label) ?? new Identity(new Random(label).bytes(SEED_BYTES));
  identities.set(label, identity);
  return identity;
}

export type Backup = ReadonlyMap<string, Uint8Array>;

/** A key, a drive, an address and a wall clock, on which one program at a time runs. */
export class Machine {
  readonly identity: Identity;
  readonly did: Did;
  readonly address: string;
  readonly drive: Drive = { entries: new Map(), isFull: false };
  readonly #random: Random;
  #skewMs: number;
  #boots = 0;
  #detectedRestores = 0;
  #network: SimNetwork | undefined;

  constructor(
    protected readonly world: Environment,
    readonly name: string,
  ) {
    this.#random = world.random.fork(`machine ${name}`);
    this.identity = world.keys ? identityNamed(`${world.keys}/${name}`) : new Identity(this.#random.bytes(SEED_BYTES));
    this.did = this.identity.did;
    this.address = ADDRESS_PREFIX + name;
    this.#skewMs = this.#random.between([-world.faults.skewMs, world.faults.skewMs]);
  }

  /** Ports for a new program. Whatever ran before crashes. */
  boot(): Ports {
    this.crash();
    const { scheduler, switchboard, faults } = this.world;
    const clock = new SimProcess(scheduler, () => EPOCH_MS + scheduler.nowMs + this.#skewMs);
    this.#network = new SimNetwork(switchboard, clock, this.did, this.address);
    return {
      clock,
      entropy: this.#random.fork(`boot ${++this.#boots}`),
      network: this.#network,
      incarnation: `${this.name} ${this.#detectedRestores}`,
      disk: new SimDisk(this.drive, clock, () => this.#random.between(faults.writeMs)),
    };
  }

  /** `kill -9`: timers, frames and unfinished writes die, and peers see a disconnect. Pending calls never settle. */
  crash(): void {
    this.#network?.process.kill();
    this.#network?.unplug();
  }

  /** SIGSTOP: timers and frames are held, while both clocks run on. */
  freeze(): void {
    this.#process.pause({ stopClock: false });
    this.world.switchboard.watchForSilence();
  }

  thaw(): void {
    this.#process.resume();
    this.world.switchboard.watchForSilence();
  }

  /** Suspends the machine and moves the world on by `ms`: the wall clock moves, and the monotonic one does not. */
  async sleep(ms: number): Promise<void> {
    this.#process.pause({ stopClock: true });
    this.world.switchboard.watchForSilence();
    await this.world.scheduler.advance(ms);
    this.thaw();
  }

  jumpClock(byMs: number): void {
    this.#skewMs += byMs;
  }

  backup(): Backup {
    return new Map(this.drive.entries);
  }

  /** Crashes what is running, and puts the drive back as it was. A copy of the files is detected, and a disk snapshot is not. */
  restore(backup: Backup, { isDetected = false } = {}): void {
    this.crash();
    if (isDetected) this.#detectedRestores++;
    this.drive.entries = new Map(backup);
  }

  /** A wait for handlers. It rejects when `signal` aborts, and never ends if the program crashes first. */
  delay(ms: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = (): void => {
        cancel();
        reject(signal?.reason);
      };
      const cancel = this.#process.after(ms, () => {
        signal?.removeEventListener('abort', abort);
        resolve();
      });
      signal?.addEventListener('abort', abort, { once: true });
    });
  }

  get #process(): SimProcess {
    if (!this.#network) throw new Error(`Nothing was ever started on ${this.name}.`);
    return this.#network.process;
  }
}
