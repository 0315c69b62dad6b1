import type { z } from 'zod';
import { startNode } from '../../src/node/node.js';
import type { CitationChecker } from '../../src/node/ports/citation-checker.js';
import { settingsSchema } from '../../src/node/settings.js';
import { createClient, type SocietyClient } from '../../src/operations/client.js';
import { parseInput } from '../../src/operations/parse.js';
import { Machine } from './machine.js';

export type HostSettings = Omit<z.input<typeof settingsSchema>, 'peers'> & {
  peers?: (Machine | string)[];
  citationChecker?: CitationChecker;
};

/** A machine that runs the real node. */
export class Host extends Machine {
  #settings: HostSettings = {};
  #client: SocietyClient | undefined;

  /** A new one after each restart. */
  get client(): SocietyClient {
    if (!this.#client) throw new Error(`${this.name} has not started.`);
    return this.#client;
  }

  /** Starts the node on what its drive holds, crashing it first if it runs. Settings not given stay as they were. */
  async restart(changes: HostSettings = {}): Promise<this> {
    this.#settings = { ...this.#settings, ...changes };
    const peers = this.#settings.peers?.map((peer) => (typeof peer === 'string' ? peer : peer.address));
    const { citationChecker, ...given } = this.#settings;
    const settings = parseInput(settingsSchema, { ...given, peers });
    const ports = { ...this.boot(), citationChecker };
    this.#client = createClient(await this.world.scheduler.run(startNode(this.identity, ports, settings)));
    return this;
  }

  /** An orderly shutdown. */
  async stop(): Promise<void> {
    await this.world.scheduler.run(this.client.close());
    this.crash();
  }
}
