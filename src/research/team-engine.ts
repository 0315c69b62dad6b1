/** A node and its research agents as one engine. Calls go to the node, and the agents follow it and close with it. */
import { messageOf } from '../errors.js';
import { Events, STARTUP_NOTICES_KEPT_MS } from '../node/events.js';
import type { CallOptions, Engine, Worker, WorkHandler } from '../operations/engine.js';
import type { SocietyEvent } from '../operations/events.js';
import type { OperationName, OutputOf } from '../operations/table.js';
import { invitesOf, matchRooms, untilPresent } from './team-rooms.js';

const CHANGING_ROOMS: readonly OperationName[] = ['createRoom', 'joinRoom', 'leaveRoom'];

export class TeamEngine implements Engine {
  readonly did: string;
  readonly #node: Engine;
  readonly #exposesFiles: boolean;
  readonly #agents = new Set<Engine>();
  readonly #events = new Events();
  #warnedOf = new Set<string>();
  /** Unset until every agent is running. */
  #following: Promise<void> | undefined;
  #forgetting: NodeJS.Timeout | undefined;
  #closing: Promise<void> | undefined;

  constructor(node: Engine, { exposesFiles }: { exposesFiles: boolean }) {
    this.did = node.did;
    this.#node = node;
    this.#exposesFiles = exposesFiles;
    node.subscribe(
      (event) => this.#heard(event),
      () => void this.close().catch(() => {}),
    );
  }

  get addresses(): string[] {
    return this.#node.addresses;
  }

  get files(): Engine['files'] {
    return this.#node.files;
  }

  adopt(agent: Engine, name: string): void {
    this.#agents.add(agent);
    agent.subscribe(
      (event) => {
        // What is fatal to one agent leaves the node running.
        if (event.type === 'notice')
          this.#events.notice(event.level === 'info' ? 'info' : 'warning', `${name}: ${event.message}`);
      },
      () => this.#agents.delete(agent),
    );
  }

  async start(): Promise<void> {
    await this.follow();
    this.#forgetting = setTimeout(() => this.#events.forgetUnheard(), STARTUP_NOTICES_KEPT_MS);
  }

  async call<Name extends OperationName>(name: Name, input: unknown, options?: CallOptions): Promise<OutputOf<Name>> {
    if (name === 'drain') return this.#drain(input, options) as Promise<OutputOf<Name>>;
    const output = await this.#node.call(name, input, options);
    if (CHANGING_ROOMS.includes(name)) await this.follow();
    return output;
  }

  work(handler: WorkHandler, options: { concurrency: number }): Worker {
    return this.#node.work(handler, options);
  }

  subscribe(listener: (event: SocietyEvent) => void, onEnd?: () => void): () => void {
    return this.#events.subscribe(listener, onEnd);
  }

  /** The node goes last, since the agents release their steps through it. */
  close(): Promise<void> {
    clearTimeout(this.#forgetting);
    this.#closing ??= Promise.allSettled([...this.#agents].map((agent) => agent.close()))
      .then(() => this.#node.close())
      .finally(() => this.#events.close());
    return this.#closing;
  }

  async #drain(input: unknown, options?: CallOptions): Promise<OutputOf<'drain'>> {
    const all = await Promise.all([this.#node, ...this.#agents].map((one) => one.call('drain', input, options)));
    return { running: all.reduce((sum, { running }) => sum + running, 0) };
  }

  #heard(event: SocietyEvent): void {
    if (event.type === 'notice') this.#events.notice(event.level, event.message);
    else this.#events.emit(event);
    if (event.type === 'room' && this.#following) void this.follow();
  }

  /**
   * Has the agents join and leave rooms to match the node, one update at a time. It never rejects, because the node's
   * own call has already succeeded.
   */
  follow(): Promise<void> {
    this.#following = (this.#following ?? Promise.resolve())
      .then(() => (this.#closing ? undefined : this.#bringAgents()))
      .catch((error: unknown) => {
        if (!this.#closing) this.#events.notice('warning', `A research agent cannot follow: ${messageOf(error)}`);
      });
    return this.#following;
  }

  async #bringAgents(): Promise<void> {
    if (this.#exposesFiles) await this.#warnOfOpenRooms();
    const agents = [...this.#agents];
    const invites = await invitesOf(this.#node);
    await Promise.all(agents.map((agent) => matchRooms(agent, invites)));
    if (await untilPresent(this.#node, agents, [...invites.keys()])) return;
    this.#events.notice('warning', 'Some research agents are not in reach yet. Check that 127.0.0.1 can be dialled.');
  }

  async #warnOfOpenRooms(): Promise<void> {
    const open = (await this.#node.call('listRooms', {})).filter(({ kind }) => kind === 'open').map(({ name }) => name);
    for (const name of open.filter((one) => !this.#warnedOf.has(one))) {
      this.#events.notice(
        'warning',
        `"${name}" is an open room, and the research agents will quote your documents to anyone in it. Set trust, or use a private room.`,
      );
    }
    this.#warnedOf = new Set(open);
  }
}
