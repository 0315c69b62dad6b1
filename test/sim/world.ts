import { BareWorld } from './bare-world.js';
import { Host, type HostSettings } from './host.js';

export type { Host, HostSettings };

/** A seeded world in memory that runs the real node. */
export class World extends BareWorld {
  readonly hosts: Host[] = [];

  /** Starts a node, by default in the room `lab` and dialling every earlier host. */
  async start(name: string, settings: HostSettings = {}): Promise<Host> {
    if (this.hosts.some((host) => host.name === name)) throw new Error(`There is a host called ${name} already.`);
    const host = new Host(this, name);
    const peers = [...this.hosts];
    this.hosts.push(host);
    return host.restart({ name, rooms: ['lab'], peers, ...settings });
  }
}
