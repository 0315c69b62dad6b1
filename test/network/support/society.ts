/** The `society-node` command on a host. A daemon's API is on its own loopback, so this is the only way to it. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import type { Chain } from '../../../src/operations/shapes.js';
import type { Peer } from '../../../src/operations/status.js';
import { BIN, PATIENTLY, tempFolder } from '../../support/daemon.js';
import type { Host } from './host.js';

/** Each look starts a process, which would starve the daemons at the usual rate. */
export const UNHURRIEDLY = { ...PATIENTLY, interval: 500 };

export interface Server {
  did: string;
  addresses: string[];
  /** Only a relay has one. */
  ticket: string;
  stop(): Promise<unknown>;
}

/** Runs a command to its end, and gives its result. */
export async function society<Result>(host: Host, ...args: string[]): Promise<Result> {
  const { code, stdout, stderr } = await host.node([BIN, ...args, '--json']).finished;
  if (code !== 0) throw new Error(`"${args.join(' ')}" ended with ${code} on ${host.name}. ${stderr}${stdout}`);
  return JSON.parse(stdout);
}

async function serve(host: Host, args: string[]): Promise<Server> {
  const { child, finished, firstLine } = host.node([BIN, ...args, '--json']);
  const { did, addresses, ticket } = JSON.parse(await firstLine());
  const stop = () => {
    child.kill();
    return finished;
  };
  return { did, addresses, ticket, stop };
}

export function start(host: Host, ...flags: string[]): Promise<Server> {
  return serve(host, ['start', '--name', host.name, '--capability', host.name, ...flags]);
}

/** A daemon that does each step meant for its host, and answers with the host's name. */
export function startWorker(host: Host, ...flags: string[]): Promise<Server> {
  return start(
    host,
    '--exec',
    `echo ${host.name}`,
    '--cwd',
    tempFolder(),
    '--trust',
    'anyone',
    '--no-sandbox',
    ...flags,
  );
}

/** `address` is the one that other hosts can dial. */
export async function startRelay(host: Host): Promise<Server & { address: string }> {
  const relay = await serve(host, ['relay']);
  const { addresses } = relay;
  const address = addresses.find((one) => one.startsWith(`/ip4/${host.ip}/`));
  if (!address) throw new Error(`The relay is not on ${host.ip}, but on ${addresses.join(' and ')}.`);
  return { ...relay, address };
}

export async function createRoom(host: Host, name: string): Promise<string> {
  return (await society<{ invite: string }>(host, 'room', 'create', name)).invite;
}

export async function peersOf(host: Host): Promise<(string | undefined)[]> {
  return (await society<Peer[]>(host, 'peers')).map(({ name }) => name);
}

/** Starts a chain in which each of `workers` in turn has one step, which is named after it and no other can do. */
export async function summon(leader: Host, room: string, workers: Host[]): Promise<string> {
  const steps = workers.map(({ name }, index) => ({
    step_id: name,
    description: `For ${name}.`,
    depends_on: workers.slice(0, index).map((earlier) => earlier.name),
    requirements: { capabilities: [name] },
  }));
  const file = join(tempFolder(), 'plan.json');
  writeFileSync(file, JSON.stringify({ goal: 'Work across the network', steps }));
  return (await society<Chain>(leader, 'summon', '--file', file, '--room', room)).chain_id;
}

/** Every one of `hosts` comes to show the chain completed, with these memos. */
export async function expectCompleted(hosts: Host[], chainId: string, memos: string[]): Promise<void> {
  const completed = { status: 'completed', steps: memos.map((memo) => ({ result: { memo } })) };
  for (const host of hosts) {
    await expect.poll(() => society(host, 'chain', 'show', chainId), UNHURRIEDLY).toMatchObject(completed);
  }
}

/** Two hosts from `startWorker` finish a chain that needs both. */
export async function expectToWorkTogether(leader: Host, colleague: Host, room: string): Promise<void> {
  const chainId = await summon(leader, room, [colleague, leader]);
  await expectCompleted([leader, colleague], chainId, [colleague.name, leader.name]);
}
