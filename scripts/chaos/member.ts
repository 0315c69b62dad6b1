/** One agent's daemon across restarts. It keeps the same home and the same port. */
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../../src/api/connect.js';
import { type DaemonProcess, errorOfExit, spawnDaemon } from '../../src/cli/mesh/daemon-process.js';
import { SocietyError } from '../../src/errors.js';
import type { SocietyClient } from '../../src/operations/client.js';

const LEASE = '5s';
const PORT_RETRY_MS = 500;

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
  #daemon: DaemonProcess | undefined;

  constructor(private readonly options: MemberOptions) {}

  get name(): string {
    return this.options.name;
  }

  async start(signal: AbortSignal): Promise<SocietyClient> {
    const daemon = await this.#spawn(signal);
    this.#daemon = daemon;
    this.did = daemon.did;
    this.addresses = daemon.addresses;
    void daemon.exited.then((exit) => {
      if (this.#daemon !== daemon) return;
      this.#daemon = undefined;
      this.options.crashed(`${this.name} ended by itself. ${errorOfExit(exit, daemon.log()).message}`);
    });
    this.client = await connect({ home: daemon.home });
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

  async freeze(durationMs: number, signal: AbortSignal): Promise<void> {
    const daemon = this.#daemon;
    if (!daemon) return;
    process.kill(daemon.pid, 'SIGSTOP');
    try {
      await sleep(durationMs, undefined, { signal });
    } finally {
      // Once it has ended, its process ID may be another's.
      if (this.#daemon === daemon) process.kill(daemon.pid, 'SIGCONT');
    }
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
