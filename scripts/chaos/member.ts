/** One agent's daemon across restarts. It keeps the same home and the same port. */
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/api/connect.js';
import { type DaemonProcess, errorOfExit, spawnDaemon } from '../../src/cli/mesh/daemon-process.js';
import { messageOf, SocietyError } from '../../src/errors.js';
import type { SocietyClient } from '../../src/operations/client.js';

const LEASE = '5s';
const PORT_RETRY_MS = 500;
const CALL_RETRY_MS = 200;
/** Errors that count as violations whatever faults were injected. */
const BUG_CODES: readonly string[] = ['internal', 'storage_failed', 'invalid_input', 'invalid_plan'];

export interface MemberOptions {
  readonly name: string;
  readonly home: string;
  readonly invite?: string;
  readonly peers: readonly string[];
  /** It ended without being told to. */
  crashed(message: string): void;
}

export class Member {
  did = '';
  addresses: string[] = [];
  /** Set while it runs, frozen or not. */
  client: SocietyClient | undefined;
  /** Set while its daemon may meet damage that was done under it. */
  mayMeetDamage = false;
  #daemon: DaemonProcess | undefined;
  #freezes = 0;

  constructor(private readonly options: MemberOptions) {}

  get name(): string {
    return this.options.name;
  }

  get home(): string {
    return this.options.home;
  }

  /** Whether the faults explain an error of one of its calls. */
  explains(error: unknown): boolean {
    if (!(error instanceof SocietyError)) return false;
    return !BUG_CODES.includes(error.code) || (this.mayMeetDamage && error.message.startsWith('The store is damaged'));
  }

  /** Runs `read` again and again, until the daemon has stayed up for all of it. */
  async ask<Value>(read: (client: SocietyClient) => Promise<Value>, signal: AbortSignal): Promise<Value> {
    for (;;) {
      const { client } = this;
      try {
        if (client) {
          const value = await read(client);
          if (this.client === client) return value;
        }
      } catch (error) {
        if (!this.explains(error)) throw new Error(`A call to ${this.name} failed: ${messageOf(error)}`);
      }
      await sleep(CALL_RETRY_MS, undefined, { signal });
    }
  }

  async start(signal: AbortSignal): Promise<SocietyClient> {
    const daemon = await this.#spawn(signal);
    this.#daemon = daemon;
    this.did = daemon.did;
    this.addresses = daemon.addresses;
    void daemon.exited.then((exit) => {
      appendFileSync(`${daemon.home}.log`, daemon.log());
      if (this.#daemon !== daemon) return;
      this.#daemon = undefined;
      this.options.crashed(`${this.name} ended by itself. ${errorOfExit(exit, daemon.log()).message}`);
    });
    this.client = await connect({ home: daemon.home });
    if (this.#freezes > 0) this.#signal('SIGSTOP');
    return this.client;
  }

  /** `kill -9`, which ends a frozen process too. The signal is sent before this first yields. */
  async kill(): Promise<void> {
    const [daemon, client] = [this.#daemon, this.client];
    this.#daemon = undefined;
    this.client = undefined;
    await daemon?.stop('SIGKILL');
    await client?.close();
  }

  /** It stays frozen, across restarts too, until the last of the calls that overlap has ended. */
  async frozenDuring<Value>(task: () => Promise<Value>): Promise<Value> {
    this.#freezes++;
    // One that is starting is frozen once it has its client.
    if (this.client) this.#signal('SIGSTOP');
    try {
      return await task();
    } finally {
      if (--this.#freezes === 0) this.#signal('SIGCONT');
    }
  }

  /** A daemon is forgotten once it has ended, since its process ID may then be another's. */
  #signal(name: NodeJS.Signals): void {
    if (this.#daemon) process.kill(this.#daemon.pid, name);
  }

  async #spawn(signal: AbortSignal): Promise<DaemonProcess> {
    const { name, home, invite, peers } = this.options;
    const args = [
      `--name=${name}`,
      `--lease=${LEASE}`,
      ...this.addresses.map((address) => `--listen=${address.replace(/\/p2p\/.*/, '')}`),
      ...peers.map((address) => `--peer=${address}`),
    ];
    for (;;) {
      signal.throwIfAborted();
      try {
        return await spawnDaemon({ home, args, env: { SOCIETY_ROOM: invite } });
      } catch (error) {
        // The system may have lent the port to an outgoing connection meanwhile.
        if (!(error instanceof SocietyError && error.code === 'address_in_use')) throw error;
        await sleep(PORT_RETRY_MS, undefined, { signal });
      }
    }
  }
}
