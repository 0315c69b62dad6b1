/** A node that outlives damage to its store: it is stopped, repaired and started again, with its workers and listeners. */
import { messageOf, SocietyError } from '../../errors.js';
import type { CallOptions, Engine, EngineWorker, WorkHandler } from '../../operations/engine.js';
import type { SocietyEvent } from '../../operations/events.js';
import type { OperationName, OutputOf } from '../../operations/table.js';
import { DamagedStore } from '../../state/damage.js';
import { Events, STARTUP_NOTICES_KEPT_MS } from '../events.js';
import type { Cancel, Clock } from '../ports/index.js';

/** Each repair keeps a copy of the store, so a disk that keeps failing must not be repaired for ever. */
const MAX_REPAIRS = 3;

export interface Lifecycle {
  readonly clock: Clock;
  /** Starts a node, with `onDamage` among its ports. */
  start(onDamage: (damage: DamagedStore) => void): Promise<Engine>;
  /** Replaces the store of a node that has closed. Resolves to what to tell the operator, or rejects with the remedy. */
  repair(damage: DamagedStore): Promise<string>;
}

/** A worker or a listener, which each new node is given. */
type Attach = (node: Engine) => void;

class RepairingEngine implements Engine {
  #node!: Engine;
  readonly #events = new Events();
  readonly #attached = new Set<Attach>();
  #repairs = 0;
  #repairing: Promise<void> | undefined;
  /** Why the node could not be brought back. */
  #failure: SocietyError | undefined;
  #closing: Promise<void> | undefined;
  #cancelTimer: Cancel | undefined;

  constructor(private readonly lifecycle: Lifecycle) {}

  get did(): string {
    return this.#node.did;
  }

  get addresses(): string[] {
    return this.#node.addresses;
  }

  get files(): Engine['files'] {
    return this.#node.files;
  }

  async start(): Promise<void> {
    await this.#startNode();
    const forget = (): void => this.#events.forgetUnheard();
    if (this.#repairs === 0) forget();
    else this.#cancelTimer = this.lifecycle.clock.after(STARTUP_NOTICES_KEPT_MS, forget);
  }

  async call<Name extends OperationName>(name: Name, input: unknown, options?: CallOptions): Promise<OutputOf<Name>> {
    if (this.#repairing || this.#failure) await this.#untilRepaired(options?.signal);
    try {
      return await this.#node.call(name, input, options);
    } catch (error) {
      if (!(error instanceof DamagedStore)) throw error;
      await this.#untilRepaired(options?.signal);
      throw this.#closing ? error : new DamagedStore(error.fault, 'The node has rebuilt its store. Try again.');
    }
  }

  work(handler: WorkHandler, options: { concurrency: number }): EngineWorker {
    let worker: EngineWorker | undefined;
    const detach = this.#attach((node) => {
      worker = node.work(handler, options);
    });
    return {
      async stop(cause) {
        detach();
        await worker?.stop(cause);
      },
    };
  }

  /** Each listener subscribes to the node itself, since a node with no listeners saves the work of making events. */
  subscribe(listener: (event: SocietyEvent) => void, onEnd?: () => void): () => void {
    const stopOwn = this.#events.subscribe(listener, onEnd);
    let stop: (() => void) | undefined;
    const detach = this.#attach((node) => {
      stop = node.subscribe(listener, () => this.#repairing ?? this.#events.close());
    });
    return () => {
      detach();
      stopOwn();
      stop?.();
    };
  }

  close(): Promise<void> {
    this.#cancelTimer?.();
    this.#closing ??= (this.#repairing?.then(() => this.#node.close()) ?? this.#node.close()).finally(() =>
      this.#events.close(),
    );
    return this.#closing;
  }

  #attach(attach: Attach): () => void {
    if (!this.#repairing) attach(this.#node);
    this.#attached.add(attach);
    return () => this.#attached.delete(attach);
  }

  async #untilRepaired(signal: AbortSignal | undefined): Promise<void> {
    while (this.#repairing && !signal?.aborted) {
      const repairing = this.#repairing;
      await new Promise<void>((resolve) => {
        const done = (): void => {
          signal?.removeEventListener('abort', done);
          resolve();
        };
        signal?.addEventListener('abort', done);
        void repairing.then(done);
      });
    }
    if (this.#repairing) throw new SocietyError('aborted', 'The call was aborted while the store was being repaired.');
    if (this.#failure) throw this.#failure;
  }

  /** Repairs the store first if `damage` is given, and again if the node meets damage as it starts. */
  async #startNode(damage?: DamagedStore): Promise<void> {
    if (damage) await this.#repair(damage);
    let met: DamagedStore | undefined;
    let isRunning = false;
    const onDamage = (found: DamagedStore): void => {
      met = found;
      if (isRunning && !this.#closing) this.#repairing = this.#restart(found);
    };
    const node = await this.lifecycle.start(onDamage).catch((error: unknown) => {
      if (error instanceof DamagedStore) met = error;
      if (!met) throw error;
    });
    if (met || !node) {
      await node?.close();
      return this.#startNode(met);
    }
    this.#node = node;
    this.#repairing = undefined;
    isRunning = true;
    for (const attach of this.#attached) attach(node);
  }

  async #repair(damage: DamagedStore): Promise<void> {
    if (++this.#repairs > MAX_REPAIRS) {
      const remedy = `It has been repaired ${MAX_REPAIRS} times since the node started. Move the home to a sound disk.`;
      throw new DamagedStore(damage.fault, remedy);
    }
    this.#events.notice('warning', await this.lifecycle.repair(damage));
  }

  async #restart(damage: DamagedStore): Promise<void> {
    try {
      await this.#node.close();
      await this.#startNode(damage);
    } catch (cause) {
      const message = `The node could not start again after damage to its store (${messageOf(cause)}).`;
      const failure = cause instanceof SocietyError ? cause : new SocietyError('internal', message, { cause });
      this.#failure = failure;
      this.#repairing = undefined;
      // The calls that are waiting get the remedy first, since a daemon drops its connections on this notice.
      this.lifecycle.clock.after(0, () => {
        this.#events.notice('fatal', failure.message);
        this.#events.close();
      });
    }
  }
}

export async function startRepairing(lifecycle: Lifecycle): Promise<Engine> {
  const engine = new RepairingEngine(lifecycle);
  await engine.start();
  return engine;
}
