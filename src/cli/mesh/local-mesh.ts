/** Daemons on loopback in one private room, each with a home of its own, that last no longer than this process. */
import { join, resolve } from 'node:path';
import { connect } from '../../api/connect.js';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import { hiding } from '../containment-flags.js';
import { type DaemonProcess, type Exit, errorOfExit, spawnDaemon } from './daemon-process.js';

export interface AgentSpec {
  /** Also the name of its home. */
  name: string;
  /** More flags of `society-node start`. */
  args?: string[];
}

export interface MeshAgent extends DaemonProcess {
  readonly name: string;
  readonly client: SocietyClient;
}

export class LocalMesh {
  readonly #folder: string;
  readonly #specs: readonly AgentSpec[];
  readonly #running = new Map<string, MeshAgent>();
  readonly #crash = new AbortController();
  #room: { room_id: string; invite: string } | undefined;

  private constructor(folder: string, specs: readonly AgentSpec[]) {
    this.#folder = folder;
    this.#specs = specs;
  }

  /** Resolves once every agent sees every other. Homes that `folder` holds already are used again. */
  static async start(folder: string, specs: readonly [AgentSpec, ...AgentSpec[]]): Promise<LocalMesh> {
    const mesh = new LocalMesh(folder, specs);
    const [founder, ...others] = specs;
    try {
      // The mesh uses the first agent's own room, so the room is the same on every start.
      mesh.#room = await (await mesh.#launch(founder)).client.getInvite();
      const launches = await Promise.allSettled(others.map((spec) => mesh.#launch(spec)));
      for (const launch of launches) if (launch.status === 'rejected') throw launch.reason;
      await mesh.#introduce();
      return mesh;
    } catch (error) {
      await mesh.close();
      throw error;
    }
  }

  /** Those that are running, in the order given. */
  get agents(): MeshAgent[] {
    return this.#specs.flatMap(({ name }) => this.#running.get(name) ?? []);
  }

  /** Aborts, with an error that says what happened, when a daemon ends other than as it was asked to. */
  get crashed(): AbortSignal {
    return this.#crash.signal;
  }

  agent(name: string): MeshAgent {
    const agent = this.#running.get(name);
    if (!agent) throw new SocietyError('not_found', `No agent called "${name}" is running.`);
    return agent;
  }

  async stop(name: string, signal?: NodeJS.Signals): Promise<void> {
    const agent = this.agent(name);
    this.#running.delete(name);
    const exit = await agent.stop(signal);
    await agent.client.close();
    if (exit.code !== 0 && signal === undefined) this.#reportCrash(agent, exit);
  }

  /** Starts an agent again in its home, stopping it first if it is running. */
  async restart(name: string): Promise<MeshAgent> {
    const spec = this.#specs.find((candidate) => candidate.name === name);
    if (!spec) throw new SocietyError('not_found', `The mesh has no agent called "${name}".`);
    if (this.#running.has(name)) await this.stop(name);
    const agent = await this.#launch(spec);
    await this.#introduce();
    return agent;
  }

  /** The first agent stops last, so that as the leader it receives the releases of the others' steps. */
  async close(): Promise<void> {
    const [first, ...others] = this.agents;
    await Promise.all(others.map(({ name }) => this.stop(name)));
    if (first && this.#running.has(first.name)) await this.stop(first.name);
  }

  async #launch({ name, args = [] }: AgentSpec): Promise<MeshAgent> {
    const home = join(this.#folder, name);
    // In the environment, because any user of the machine can read a command line.
    // The webhook is unset: it is meant for unattended daemons, and every daemon of the mesh would call it.
    const env = { SOCIETY_ROOM: this.#room?.invite, SOCIETY_NOTIFY_URL: undefined };
    const siblings = this.#specs.flatMap((other) => (other.name === name ? [] : resolve(this.#folder, other.name)));
    const daemon = await spawnDaemon({ home, args: [`--name=${name}`, ...hiding(siblings, args)], env });
    const client = await connect({ home, log: () => 'the exit of a daemon says more' }).catch(
      async (error: unknown) => {
        const exit = await daemon.stop();
        throw exit.code === 0 ? error : errorOfExit(exit, daemon.log());
      },
    );
    const agent = { ...daemon, name, client };
    this.#running.set(name, agent);
    void daemon.exited.then((exit) => {
      if (this.#running.get(name) !== agent) return;
      this.#running.delete(name);
      void client.close();
      this.#reportCrash(agent, exit);
    });
    return agent;
  }

  #reportCrash({ name, log }: MeshAgent, exit: Exit): void {
    const { code, message } = errorOfExit(exit, log());
    this.#crash.abort(new SocietyError(code, `${name} has stopped. ${message}`));
  }

  /** An invite carries its maker's addresses, so these connect every pair and the mesh survives the loss of any one. */
  async #introduce(): Promise<void> {
    const { agents } = this;
    const room = this.#room?.room_id;
    for (const [at, host] of agents.slice(0, -1).entries()) {
      const { invite } = await host.client.getInvite(room);
      await Promise.all(agents.slice(at + 1).map(({ client }) => client.joinRoom(invite)));
    }
    await Promise.all(agents.map(({ client }) => client.waitForPeers(agents.length - 1, { room })));
  }
}
