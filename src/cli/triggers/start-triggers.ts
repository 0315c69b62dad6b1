/** Runs a daemon's triggers. */
import { realpath } from 'node:fs/promises';
import { createServer, type RequestListener } from 'node:http';
import { listen } from '../../api/server.js';
import { messageOf } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Log } from '../daemon-log.js';
import { requireJoined } from './actions.js';
import { triggerFault } from './config.js';
import { Dispatcher } from './dispatcher.js';
import { FolderWatcher } from './folder-watcher.js';
import type { Trigger } from './load.js';
import { TriggerStore } from './store.js';
import { webhookListener } from './webhooks.js';

export interface TriggerPlan {
  triggers: readonly Trigger[];
  /** One that serves the webhooks alone. */
  port?: number;
  log: Log;
}

export interface RunningTriggers {
  readonly webhooks: RequestListener;
  /** Logs where each trigger listens, and starts watching the folders. */
  begin(apiUrl: string): void;
  /** Takes no more events at once, and resolves when those in progress have ended. */
  close(): Promise<void>;
}

async function requireJoinedRooms(client: SocietyClient, triggers: readonly Trigger[]): Promise<void> {
  for (const { name, action } of triggers) {
    if (action.is !== 'summon' || action.room === undefined) continue;
    await requireJoined(client, action.room).catch((error: unknown) => {
      throw triggerFault(name, 'room', messageOf(error));
    });
  }
}

/** The client's node must hold the lock of `home`. */
export async function startTriggers(
  client: SocietyClient,
  { triggers, port, log }: TriggerPlan,
  home: string,
): Promise<RunningTriggers> {
  await requireJoinedRooms(client, triggers);
  const realHome = await realpath(home);
  const store = await TriggerStore.open(home);
  const dispatcher = new Dispatcher(client, store, log);
  const stopping = new AbortController();
  const parts = { dispatcher, store, home: realHome, stop: stopping.signal };
  const watchers = triggers.flatMap((trigger) =>
    trigger.source.is === 'folder' ? new FolderWatcher(trigger, trigger.source, parts) : [],
  );
  const webhooks = webhookListener(triggers, dispatcher);
  // A proxy keeps idle connections, and closing one races with its next request.
  const server = createServer({ keepAliveTimeout: 0 }, webhooks);
  let watching: Promise<void>[] = [];

  async function close(): Promise<void> {
    stopping.abort();
    server.close();
    await Promise.all([...watching, dispatcher.idle()]);
    server.closeAllConnections();
    await store.close();
  }

  try {
    for (const watcher of watchers) await watcher.prepare();
    const ownUrl = port === undefined ? undefined : await listen(server, port, 'The webhooks');
    const begin = (apiUrl: string): void => {
      for (const { name, source } of triggers) {
        const url = `${ownUrl ?? apiUrl}/triggers/${name}`;
        if (source.is === 'webhook') dispatcher.report('info', 'ready', name, `listening at ${url}`, { url });
        else dispatcher.report('info', 'ready', name, `watching ${source.path}`, { folder: source.path });
      }
      watching = watchers.map((watcher) => watcher.run());
    };
    return { webhooks, begin, close };
  } catch (error) {
    await close();
    throw error;
  }
}
