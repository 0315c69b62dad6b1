/** Offers the room as one A2A agent, on a port of its own. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import { getRequestListener } from '@hono/node-server';
import { LOOPBACK, listen } from '../../api/server.js';
import { Tokens } from '../../api/tokens.js';
import { messageOf } from '../../errors.js';
import type { Engine, WorkHandler } from '../../operations/engine.js';
import { Admission } from './admission.js';
import { cardOf } from './card.js';
import { fileCommandOf } from './file-step.js';
import { createRoutes } from './routes.js';
import type { Skill } from './skills.js';
import { TaskStore } from './task-store.js';
import { Tasks } from './tasks.js';

const REVOCATION_CHECK_MS = 250;
const MAX_CONNECTIONS = 1_024;

export interface ServePlan {
  port: number;
  /** An IP address. */
  host?: string;
  /** Where callers reach it, if that is through a proxy. */
  url?: string;
  skills: readonly Skill[];
}

export interface A2aServer {
  readonly url: string;
  /** A named command, which the node must run for the files of a task to reach its steps. */
  readonly command: { readonly name: string; readonly handler: WorkHandler };
  /** Drops every caller. Their tasks go on. */
  close(): Promise<void>;
}

export async function serveA2a(
  engine: Engine,
  { port, host = LOOPBACK, url: given, skills }: ServePlan,
  { home, warn }: { home: string; warn(message: string): void },
): Promise<A2aServer> {
  const warnIfItFails = (task: () => void): void => {
    try {
      task();
    } catch (error) {
      warn(messageOf(error));
    }
  };
  const store = new TaskStore(home);
  await store.load(warn);
  const tasks = new Tasks(engine, store);
  const admission = new Admission(new Tokens(home));
  const isLoopback = host === LOOPBACK || host === '::1';
  const publicUrl = given === undefined ? undefined : new URL(given.replace(/\/*$/, '/'));
  const card = cardOf((await engine.call('getStatus', {})).name, skills);
  const routes = createRoutes({ engine, store, tasks, skills }, { admission, card, isLoopback, publicUrl, warn });
  const server = createServer({ keepAliveTimeout: 120_000 }, getRequestListener(routes.fetch));
  server.maxConnections = MAX_CONNECTIONS;

  const unsubscribe = engine.subscribe((event) => warnIfItFails(() => tasks.observe(event)));
  const url = await tasks
    .load()
    .then(() => listen(server, port, 'The A2A server', host))
    .catch((error: unknown) => {
      unsubscribe();
      throw error;
    });
  const revocations = setInterval(() => warnIfItFails(() => admission.dropRevoked()), REVOCATION_CHECK_MS);
  if (!isLoopback && publicUrl?.protocol !== 'https:')
    warn(`${url} has no TLS, so its tokens and tasks can be read on the way. Put an HTTPS proxy before it.`);

  return {
    url,
    command: { name: fileCommandOf(engine.did), handler: tasks.fileHandler },
    async close() {
      clearInterval(revocations);
      unsubscribe();
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
