/** A Redis of the benchmark's own, on loopback, that syncs every write before it answers. */
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { stopProcess } from '../child.js';
import { sum } from '../numbers.js';
import type { Scope } from '../scope.js';

/** Reading the version also checks that Redis is installed. */
export function redisVersion(): string {
  const { error, stdout } = spawnSync('redis-server', ['--version'], { encoding: 'utf8' });
  if (error) throw new Error('--peers needs redis-server on the PATH. On Debian: apt-get install redis-server');
  return /v=(\S+)/.exec(stdout)?.[1] ?? stdout.trim();
}

/** With that of the processes which it forks to rewrite its log. */
export async function redisProcessorMs(port: number): Promise<number> {
  const socket = connect(port, '127.0.0.1');
  socket.write('INFO cpu\r\nQUIT\r\n');
  const info = await text(socket);
  const seconds = [...info.matchAll(/^used_cpu_(?:sys|user)(?:_children)?:([\d.]+)/gm)].map(([, value]) =>
    Number(value),
  );
  if (seconds.length === 0) throw new Error(`redis-server did not give its processor time: ${info}`);
  return 1_000 * sum(seconds);
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Resolves to its port. */
export async function startRedis(scope: Scope, folder: string): Promise<number> {
  const port = await freePort();
  // No snapshots: the log already holds everything, and they would only slow it.
  const settings = { bind: '127.0.0.1', port, dir: folder, appendonly: 'yes', appendfsync: 'always', save: '' };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);
  const server = spawn('redis-server', flags, { stdio: ['ignore', 'pipe', 'inherit'] });
  scope.defer(() => stopProcess(server, () => server.kill()));
  await once(server, 'spawn');

  let lastLine = '';
  for await (lastLine of createInterface({ input: server.stdout, signal: scope.signal })) {
    if (!lastLine.includes('Ready to accept connections')) continue;
    // Its output is drained, because a full pipe would block it.
    setImmediate(() => server.stdout.resume());
    return port;
  }
  throw new Error(`redis-server did not start: ${lastLine}`);
}
