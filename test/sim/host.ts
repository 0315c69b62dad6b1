import type { z } from 'zod';
import { Identity } from '../../src/identity/identity.js';
import type { Services } from '../../src/node/create-node.js';
import { startNode } from '../../src/node/node.js';
import { settingsSchema } from '../../src/node/settings.js';
import { MemoryFileStore } from '../../src/node/shared/memory-file-store.js';
import { createClient, type SocietyClient } from '../../src/operations/client.js';
import type { Engine } from '../../src/operations/engine.js';
import { parseInput } from '../../src/operations/parse.js';
import { Injection, injectable } from './injection.js';
import { Machine } from './machine.js';

export type HostSettings = Omit<z.input<typeof settingsSchema>, 'peers'> & {
  peers?: (Machine | string)[];
  services?: Services;
};

/** Each start of a node gets its own, so that nothing keyed by an identity outlives the process. */
class WatchedIdentity extends Identity {
  constructor(
    seed: Uint8Array,
    private readonly onSign: () => void,
  ) {
    super(seed);
  }

  override sign(message: Uint8Array): Uint8Array {
    this.onSign();
    return super.sign(message);
  }
}

/** A machine that runs the real node. */
export class Host extends Machine {
  /** The exception that is planned or was thrown since the last start. */
  injection: Injection | undefined;
  /** It outlasts a crash, as the drive does. */
  readonly fileStore = new MemoryFileStore();
  #settings: HostSettings = {};
  #client: SocietyClient | undefined;
  /** The one behind `client`, which can also take named commands. */
  engine: Engine | undefined;

  /** A new one after each restart. */
  get client(): SocietyClient {
    if (!this.#client) throw new Error(`${this.name} has not started.`);
    return this.#client;
  }

  /** Starts the node on what its drive holds, crashing it first if it runs. Settings not given stay as they were. */
  async restart(changes: HostSettings = {}): Promise<this> {
    this.#settings = { ...this.#settings, ...changes };
    const peers = this.#settings.peers?.map((peer) => (typeof peer === 'string' ? peer : peer.address));
    const { services, ...given } = this.#settings;
    const settings = parseInput(settingsSchema, { ...given, peers });
    this.injection = undefined;
    const ports = { ...injectable(this.boot(), () => this.injection), fileStore: this.fileStore, ...services };
    const identity = new WatchedIdentity(this.identity.exportSeed(), () => this.injection?.signed());
    this.engine = this.#watched(await this.world.scheduler.run(startNode(identity, ports, settings)));
    this.#client = createClient(this.engine);
    return this;
  }

  /** Lets the node make `calls` more calls to `port`, or to any port, and makes the next one throw. */
  injectException(calls: number, port?: 'clock' | 'entropy' | 'disk' | 'network'): Injection {
    const injection = new Injection(this.world.scheduler, calls, port);
    this.client.on('notice', ({ level, message }) => level === 'fatal' && injection.gaveFatalNotice(message));
    this.injection = injection;
    return injection;
  }

  /** An orderly shutdown. */
  async stop(): Promise<void> {
    await this.world.scheduler.run(this.client.close());
    this.crash();
  }

  #watched(engine: Engine): Engine {
    const call = engine.call.bind(engine);
    engine.call = (name, input, options) => {
      const answer = call(name, input, options);
      answer.catch((error) => this.injection?.rejected(name, error));
      return answer;
    };
    return engine;
  }
}
