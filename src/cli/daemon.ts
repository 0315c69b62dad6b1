/** The life of a daemon: a node, its API and its worker, until something stops it. */
import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { execHandler } from '../agents/exec.js';
import { type Api, serveApi } from '../api/server.js';
import { SocietyError } from '../errors.js';
import { openEngine } from '../node/create-node.js';
import type { NodeOptions } from '../node/settings.js';
import type { Worker } from '../operations/engine.js';
import type { NodeStatus, SocietyEvent } from '../operations/shapes.js';

export interface DaemonPlan {
  node: NodeOptions & { home: string };
  apiPort?: number;
  exec?: { command: string; cwd?: string; concurrency: number };
  stop: AbortSignal;
  onReady(status: NodeStatus, apiUrl: string): void;
  onEvent(event: SocietyEvent): void;
}

/** Resolves after a clean stop. Rejects if the node cannot start, or cannot go on. */
export async function runDaemon({ node, apiPort, exec, stop, onReady, onEvent }: DaemonPlan): Promise<void> {
  const engine = await openEngine({ ...node, requireTrust: exec !== undefined });
  const fatal = new AbortController();
  const ending = AbortSignal.any([stop, fatal.signal]);
  engine.subscribe((event) => {
    if (event.type === 'notice' && event.level === 'fatal') fatal.abort(new SocietyError('closed', event.message));
    else onEvent(event);
  });

  let api: Api | undefined;
  let worker: Worker | undefined;
  try {
    api = await serveApi(engine, { home: node.home, port: apiPort });
    if (exec && !ending.aborted) {
      const stepsFolder = join(node.home, 'steps');
      // Whatever is there was left by a daemon that was killed.
      await rm(stepsFolder, { recursive: true, force: true });
      worker = engine.work(execHandler({ ...exec, stepsFolder }), { concurrency: exec.concurrency });
    }
    onReady(await engine.call('getStatus', {}), api.url);
    if (!ending.aborted) await once(ending, 'abort');
  } finally {
    await Promise.allSettled([worker?.stop(), api?.close()]);
    await engine.close();
  }
  fatal.signal.throwIfAborted();
}
