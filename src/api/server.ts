import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type RequestListener, type Server } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { messageOf, SocietyError } from '../errors.js';
import type { Engine } from '../operations/engine.js';
import { Access } from './access.js';
import { announce, ensureToken, lastPort, type McpFlags, withdraw } from './home-files.js';
import { createRoutes } from './routes.js';
import { Tally } from './tally.js';
import { Tokens } from './tokens.js';
import type { Upkeep } from './upkeep-routes.js';
import { WorkerHost } from './worker-host.js';

export const LOOPBACK = '127.0.0.1';

interface ApiOptions extends Upkeep {
  /** 0 is any free port. Unset, it is the last one if that is free, so that an open dashboard carries on. */
  port?: number;
  mcp?: McpFlags;
  /** The folder that the node's research reads. */
  documents?: string;
  /** Takes every request under `/triggers/`, which carries a signature in place of a token. */
  webhooks?: RequestListener;
}

export interface Api {
  readonly url: string;
  /** Releases the steps of remote workers and drops every client. The engine stays open. */
  close(): Promise<void>;
}

export async function listen(server: Server, port: number, what: string, host = LOOPBACK): Promise<string> {
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    const fault = code === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    const remedy = `Choose another ${code === 'EADDRNOTAVAIL' ? 'address' : 'port'}.`;
    throw new SocietyError('address_in_use', `${what} cannot listen on port ${port}: ${fault}. ${remedy}`);
  }
  return `http://${isIPv6(host) ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/** The engine must hold the lock of `home`, since the files that lead clients here are written there. */
export async function serveApi(engine: Engine, options: ApiOptions): Promise<Api> {
  const { home, port, mcp, documents, stop, webhooks } = options;
  const workers = new WorkerHost(engine);
  const tally = new Tally(engine.did);
  const closing = new AbortController();
  const run = randomUUID();
  const access = new Access(await ensureToken(home), new Tokens(home), run);
  const routes = createRoutes(engine, workers, { access, upkeep: { home, stop }, tally, closing: closing.signal });
  const api = getRequestListener(routes.fetch);
  // Idle connections are kept: closing one races with the client that is about to use it again. A request has no
  // time limit, since it may be a file of gigabytes.
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0, headersTimeout: 60_000 }, (request, response) =>
    (webhooks && request.url?.startsWith('/triggers/') ? webhooks : api)(request, response),
  );
  const listenOn = (one = 0): Promise<string> => listen(server, one, 'The API');
  const url = await (port === undefined ? listenOn(await lastPort(home)).catch(() => listenOn()) : listenOn(port));
  const unsubscribe = engine.subscribe(tally.record);

  async function close(): Promise<void> {
    closing.abort();
    unsubscribe();
    const closed = once(server.close(), 'close');
    await workers.stopAll();
    server.closeAllConnections();
    await closed;
    await withdraw(home);
  }

  await announce(home, url, { run, mcp, documents }).catch((error: unknown) => {
    unsubscribe();
    server.close();
    throw error;
  });
  return { url, close };
}
