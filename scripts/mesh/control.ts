/** Receives commands from another terminal, over a socket in the mesh's folder. */
import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { connect, createServer, type Server } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { tell } from '../../src/cli/terminal/streams.js';
import { SocietyError } from '../../src/errors.js';

/** Relative to the mesh's folder, which both ends enter, because a socket's path is limited to about 100 bytes. */
const SOCKET = 'control.sock';

export interface Reply {
  ok: boolean;
  text: string;
}

export function show({ ok, text }: Reply): void {
  if (ok) console.log(text);
  else tell(`error: ${text}`);
}

export async function sendOrder(folder: string, line: string): Promise<Reply> {
  try {
    process.chdir(folder);
    const socket = connect(SOCKET);
    socket.write(`${line}\n`);
    return JSON.parse(await text(socket));
  } catch {
    throw new SocietyError('no_daemon', `No mesh is running in ${folder}. Start one with: npm run mesh`);
  }
}

/** Call it once the mesh holds its homes, which proves that any socket left there is stale. */
export async function takeOrders(folder: string, answer: (line: string) => Promise<Reply>): Promise<Server> {
  process.chdir(folder);
  rmSync(SOCKET, { force: true });
  const server = createServer((socket) => {
    createInterface(socket.unref())
      .on('error', () => socket.destroy())
      .once('line', async (line) => socket.end(JSON.stringify(await answer(line))));
    socket.on('error', () => socket.destroy());
  });
  await once(server.listen(SOCKET), 'listening');
  chmodSync(SOCKET, 0o600);
  return server;
}
