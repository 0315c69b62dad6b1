/** The life of a daemon: a node, its API and its worker, until something stops it. */
import { once } from 'node:events';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Api, serveApi } from '../api/server.js';
import { SocietyError } from '../errors.js';
import { openEngine } from '../node/create-node.js';
import type { NodeOptions } from '../node/settings.js';
import type { Worker } from '../operations/engine.js';
import type { NodeStatus, SocietyEvent } from '../operations/shapes.js';
import { type AgentPlan, agentOf } from './daemon-agent.js';

export interface DaemonPlan {
  node: NodeOptions & { home: string };
  apiPort?: number;
  agent?: AgentPlan;
  stop: AbortSignal;
  onReady(status: NodeStatus, apiUrl: string): void;
  onEvent(event: SocietyEvent): void;
}

/** Resolves after a clean stop. Rejects if the node cannot start, or cannot go on. */
export async function runDaemon({ node, apiPort, agent: plan, stop, onReady, onEvent }: DaemonPlan): Promise<void> {
  const stepsFolder = join(node.home, 'steps');
  const onNoPlan = (message: string): void => onEvent({ type: 'notice', level: 'warning', message });
  // Before the home is touched, so that a wrong model or a missing key leaves nothing behind.
  const agent = plan && (await agentOf(plan, stepsFolder, onNoPlan));
  // Left by a daemon that was killed. They are listed now, since the planner may write there as soon as the node runs,
  // and removed only once this daemon holds the home.
  const leftovers = await readdir(stepsFolder).catch((): string[] => []);
  const engine = await openEngine({ ...node, requireTrust: agent !== undefined }, agent?.planner);
  const fatal = new AbortController();
  const ending = AbortSignal.any([stop, fatal.signal]);
  engine.subscribe((event) => {
    if (event.type === 'notice' && event.level === 'fatal') fatal.abort(new SocietyError('closed', event.message));
    else onEvent(event);
  });

  let api: Api | undefined;
  let worker: Worker | undefined;
  try {
    await Promise.all(leftovers.map((name) => rm(join(stepsFolder, name), { recursive: true, force: true })));
    api = await serveApi(engine, { home: node.home, port: apiPort });
    if (agent && !ending.aborted) worker = engine.work(agent.handler, { concurrency: plan.concurrency });
    onReady(await engine.call('getStatus', {}), api.url);
    if (!ending.aborted) await once(ending, 'abort');
  } finally {
    await Promise.allSettled([worker?.stop(), api?.close()]);
    await engine.close();
  }
  fatal.signal.throwIfAborted();
}
