/** An `mcp` process's connection to the node of its home. It starts that node itself if none is running. */

import { setTimeout as sleep } from 'node:timers/promises';
import { type ErrorCode, messageOf, SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { NodeStatus, Room } from '../../operations/status.js';
import type { OperationName } from '../../operations/table.js';
import { LIMITS } from '../../protocol/limits.js';
import { connect } from '../connect.js';
import { type Endpoint, findEndpoint } from '../home-files.js';
import type { NodeFlags } from '../node-flags.js';
import { remoteFiles } from '../remote-files.js';
import { callDaemon, DEFAULT_RECONNECT_MS } from '../repeat-wait.js';
import { Transport } from '../transport.js';
import { requireFlagsHold } from './flags.js';
import type { OwnNode } from './own-node.js';

/** A home is locked with no API to reach while its node starts or stops. */
const LOCK_PATIENCE_MS = 15_000;
const LOCK_RETRY_MS = 100;
/** A daemon that has just stopped may be restarting, and could not if this process took its home. */
const RESTART_GRACE_MS = 10_000;

/** The operations that use the default room when they are given none. */
const IN_DEFAULT_ROOM: OperationName[] = ['summon', 'createMission', 'addCard', 'getInvite'];

const CHAIN_READS: OperationName[] = ['getChain', 'waitForChain'];

interface NodeConnection {
  transport: Transport;
  /** The first `--room`. It is added to calls, since a daemon that was already running has its own default room. */
  defaultRoom?: string;
}

const hasCode = (error: unknown, code: ErrorCode): boolean => error instanceof SocietyError && error.code === code;

export class Attachment {
  readonly files = remoteFiles(async () => (await this.#currentConnection()).transport);
  #connection: Promise<NodeConnection> | undefined;
  #ownNode: OwnNode | undefined;
  #isClosed = false;
  #leavesHomeUntil = 0;

  constructor(
    readonly home: string,
    private readonly flags: NodeFlags,
    private readonly homeFlags: () => Promise<NodeFlags>,
    private readonly log: (line: string) => void,
  ) {}

  async open(): Promise<void> {
    await this.#currentConnection();
  }

  async call(name: OperationName, input: Record<string, unknown>, signal: AbortSignal): Promise<unknown> {
    const { defaultRoom } = await this.#currentConnection();
    const reach = async (): Promise<Transport> => (await this.#currentConnection()).transport;
    const send = (fields: object): Promise<unknown> =>
      callDaemon(name, fields, { reach, reconnectMs: DEFAULT_RECONNECT_MS, signal });
    const output = await send(IN_DEFAULT_ROOM.includes(name) ? { room: defaultRoom, ...input } : input).catch(
      (error: unknown) => {
        // A model could not read that much anyway, and each memo that is left out says so.
        if (!CHAIN_READS.includes(name) || !hasCode(error, 'too_large')) throw error;
        return send({ ...input, maxMemoBytes: LIMITS.inlineTextBytes });
      },
    );
    if (name !== 'getStatus' || defaultRoom === undefined) return output;
    const status = output as NodeStatus;
    return { ...status, rooms: status.rooms.map((room) => ({ ...room, default: room.room_id === defaultRoom })) };
  }

  /** For a tool that needs several operations. */
  async withClient<Result>(task: (client: SocietyClient) => Promise<Result>): Promise<Result> {
    await this.#currentConnection();
    const client = await connect({ home: this.home });
    return task(client).finally(() => client.close());
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const connection = await this.#connection?.catch(() => undefined);
    await connection?.transport.endSession().catch(() => 'the node is out of reach');
    connection?.transport.close();
    await this.#ownNode?.close();
  }

  #currentConnection(): Promise<NodeConnection> {
    this.#connection ??= this.#attachOrStart().catch((error: unknown) => {
      this.#connection = undefined;
      throw error;
    });
    return this.#connection;
  }

  async #attachOrStart(): Promise<NodeConnection> {
    const deadline = Math.max(performance.now(), this.#leavesHomeUntil) + LOCK_PATIENCE_MS;
    while (!this.#isClosed) {
      const endpoint = await findEndpoint(this.home);
      const connection = endpoint && (await this.#attach(endpoint));
      if (connection) return connection;
      if (performance.now() < this.#leavesHomeUntil) {
        await sleep(LOCK_RETRY_MS);
        continue;
      }
      try {
        await this.#ownNode?.close();
        this.#ownNode = undefined;
        if (performance.now() > deadline) break;
        // Loaded only now, since a process that attaches needs none of it.
        const { startOwnNode } = await import('./own-node.js');
        this.#ownNode = await startOwnNode(this.home, this.flags, await this.homeFlags(), this.log);
      } catch (error) {
        if (!hasCode(error, 'home_locked')) throw error;
        await sleep(LOCK_RETRY_MS);
      }
    }
    if (this.#isClosed) throw new SocietyError('closed', 'The MCP server is stopping.');
    throw new SocietyError(
      'home_locked',
      `A node that serves no API is using ${this.home}. Stop it, or use another --home.`,
    );
  }

  /** Resolves to nothing if the node has gone. */
  async #attach(endpoint: Endpoint): Promise<NodeConnection | undefined> {
    const remedy = 'Call again, which finds or starts it. Steps that were held have to be taken again.';
    const transport = new Transport(endpoint, () => new SocietyError('no_daemon', `The node has stopped. ${remedy}`));
    try {
      const { ended } = await transport.openSession();
      const status = await transport.post<NodeStatus>('getStatus', {});
      requireFlagsHold(this.flags, this.home, status, endpoint.mcp);
      const rooms: Room[] = [];
      for (const room of this.flags.room ?? []) rooms.push(await transport.post('joinRoom', { room }));
      this.log(`${this.#ownNode ? 'Running' : 'Attached to'} ${status.name} (${status.did}) in ${this.home}.`);
      void ended.then(() => this.#lost(endpoint));
      return { transport, defaultRoom: rooms[0]?.room_id };
    } catch (error) {
      transport.close();
      if (hasCode(error, 'no_daemon') || hasCode(error, 'closed')) return undefined;
      throw error;
    }
  }

  /**
   * When another window's `mcp` goes, this one takes over at once, so that the chains it led keep moving. A daemon's
   * home is left free until the next call, since its operator may be restarting it.
   */
  #lost({ mcp }: Endpoint): void {
    if (this.#isClosed) return;
    this.#connection = undefined;
    if (!mcp) this.#leavesHomeUntil = performance.now() + RESTART_GRACE_MS;
    else if (!this.#ownNode) this.open().catch((error: unknown) => this.log(`warning: ${messageOf(error)}`));
  }
}
