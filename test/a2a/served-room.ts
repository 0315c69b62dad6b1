/** A real daemon that serves A2A, and callers of it. */
import { randomUUID } from 'node:crypto';
import { SendMessageRequest, type Task } from '@a2a-js/sdk';
import { type Client, ClientFactory, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import { vi } from 'vitest';
import { Tokens } from '../../src/api/tokens.js';
import type { Scope } from '../../src/operations/scopes.js';
import { PATIENTLY, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';

export interface ServedRoom extends TestDaemon {
  readonly url: string;
  token(scope?: Scope): string;
}

export async function serveRoom(args: string[] = [], home = tempFolder()): Promise<ServedRoom> {
  const daemon = await startDaemon(['--serve-a2a', '0', '--log-format', 'json', ...args], home);
  const url = await vi.waitUntil(() => /"a2a":"([^"]+)"/.exec(daemon.log())?.[1], PATIENTLY);
  return { ...daemon, url, token: (scope = 'a2a') => new Tokens(home).create({ scope }).token };
}

export function fetchWith(token: string): typeof fetch {
  return (url, init) => {
    const headers = new Headers(init?.headers);
    headers.set('authorization', `Bearer ${token}`);
    return fetch(url, { ...init, headers });
  };
}

export function callerOf(room: ServedRoom, token = room.token()): Promise<Client> {
  const transports = [new JsonRpcTransportFactory({ fetchImpl: fetchWith(token) })];
  return new ClientFactory({ transports }).createFromUrl(room.url);
}

interface Sending {
  skill?: string;
  taskId?: string;
  contextId?: string;
  returnImmediately?: boolean;
}

/** `parts` are in A2A's JSON. */
export function requestOf(parts: string | object[], { skill, returnImmediately, ...ids }: Sending = {}) {
  const message = {
    messageId: randomUUID(),
    role: 'ROLE_USER',
    parts: typeof parts === 'string' ? [{ text: parts }] : parts,
    metadata: skill && { skill },
    ...ids,
  };
  return SendMessageRequest.fromJSON({ message, configuration: { returnImmediately } });
}

export const send = (caller: Client, ...request: Parameters<typeof requestOf>): Promise<Task> =>
  caller.sendMessage(requestOf(...request)) as Promise<Task>;
