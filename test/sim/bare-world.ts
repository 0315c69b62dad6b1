import { type Faults, NO_FAULTS } from './faults.js';
import { type Environment, Machine } from './machine.js';
import { Random } from './random.js';
import { Scheduler } from './scheduler.js';
import { Switchboard } from './switchboard.js';

export interface WorldOptions {
  seed?: number | string;
  faults?: Partial<Faults>;
  /** Worlds that name the same set of keys share them, since making and checking a key is slow. */
  keys?: string;
}

/** Virtual time, randomness and a network, with no node. The same seed and the same calls give the same run. */
export class BareWorld implements Environment {
  readonly scheduler: Scheduler;
  readonly switchboard: Switchboard;
  /** Tests may draw from it without changing what the machines and wires draw. */
  readonly random: Random;
  readonly faults: Faults;
  readonly keys: string | undefined;
  readonly run: Scheduler['run'];
  readonly until: Scheduler['until'];
  readonly advance: Scheduler['advance'];

  constructor({ seed = 1, faults, keys }: WorldOptions = {}) {
    this.keys = keys;
    this.faults = { ...NO_FAULTS, ...faults };
    this.random = new Random(String(seed));
    this.scheduler = new Scheduler(`seed ${seed}`);
    this.switchboard = new Switchboard(this.scheduler, this.random.fork('wires'), this.faults);
    this.run = this.scheduler.run.bind(this.scheduler);
    this.until = this.scheduler.until.bind(this.scheduler);
    this.advance = this.scheduler.advance.bind(this.scheduler);
  }

  /** Virtual milliseconds since the world began. */
  get elapsedMs(): number {
    return this.scheduler.nowMs;
  }

  /** A machine with no node on it. `boot()` gives its ports, for a test that plays a member by hand. */
  machine(name: string): Machine {
    return new Machine(this, name);
  }

  /** Loses every frame between the two sides, or with `oneWay` only those from the first to the second. Returns a function that ends it. */
  partition(side: readonly Machine[], otherSide: readonly Machine[], { oneWay = false } = {}): () => void {
    const cuts = side.flatMap((from) => otherSide.map((to) => [from.did, to.did] as const));
    if (!oneWay) cuts.push(...cuts.map(([from, to]) => [to, from] as const));
    return this.switchboard.block(cuts);
  }

  /** Ends every partition. */
  heal(): void {
    this.switchboard.unblockAll();
  }
}
