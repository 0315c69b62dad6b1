/** Runs a daemon: a node, its API and its worker, until something stops it. */

import { once } from 'node:events';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { A2aServer, ServePlan } from '../a2a/server/serve.js';
import { recordHome } from '../agents/commands/known-homes.js';
import { removeFolder } from '../agents/commands/remove-folder.js';
import { namedCommandsHandler } from '../agents/named-commands.js';
import type { RepositoriesPlan } from '../agents/workspaces/repositories.js';
import { type Api, serveApi } from '../api/server.js';
import type { Upkeep } from '../api/upkeep-routes.js';
import { SocietyError } from '../errors.js';
import type { Files } from '../files/streams.js';
import type { NodeOptions } from '../node/settings.js';
import { createClient } from '../operations/client.js';
import type { Engine, Worker } from '../operations/engine.js';
import type { SocietyEvent } from '../operations/events.js';
import type { NodeStatus } from '../operations/status.js';
import { openNode } from '../research/team-node.js';
import type { ResearchOptions } from '../research/team-settings.js';
import { type AgentPlan, agentOf, type CommandsPlan } from './daemon-agent.js';
import type { NotifyPlan } from './notify/flags.js';
import type { Notifier } from './notify/notifier.js';
import { limitHeapGrowth, releaseMemoryWhenQuiet } from './release-memory.js';
import type { ReportFolder } from './research/report-folder.js';
import type { RunningTriggers, TriggerPlan } from './triggers/start-triggers.js';

export interface DaemonPlan {
  node: NodeOptions & { home: string };
  apiPort?: number;
  agent?: AgentPlan;
  commands?: CommandsPlan;
  repositories?: RepositoriesPlan;
  research?: ResearchOptions;
  reportDir?: string;
  notify?: NotifyPlan;
  triggers?: TriggerPlan;
  serve?: ServePlan;
  stop: AbortSignal;
  onReady(status: NodeStatus, apiUrl: string, team: readonly string[], a2aUrl?: string): void;
  onEvent(event: SocietyEvent): void;
}

function trustOf({ trust }: NodeOptions, { did }: Engine): (leader: string) => boolean {
  return (leader) => !Array.isArray(trust) || leader === did || trust.includes(leader);
}

async function notifying(engine: Engine, { notify, node, onEvent }: DaemonPlan): Promise<Notifier[]> {
  if (!notify) return [];
  const { startNotifiers } = await import('./notify/start-notifiers.js');
  return startNotifiers(createClient(engine), notify, {
    home: node.home,
    isTrusted: trustOf(node, engine),
    warn: (message) => onEvent({ type: 'notice', level: 'warning', message }),
  });
}

async function triggering(engine: Engine, { triggers, node }: DaemonPlan): Promise<RunningTriggers | undefined> {
  if (!triggers) return undefined;
  const { startTriggers } = await import('./triggers/start-triggers.js');
  return startTriggers(createClient(engine), triggers, node.home);
}

async function serving(engine: Engine, { serve, node, onEvent }: DaemonPlan): Promise<A2aServer | undefined> {
  if (!serve) return undefined;
  const { serveA2a } = await import('../a2a/server/serve.js');
  const warn = (message: string): void => onEvent({ type: 'notice', level: 'warning', message });
  return serveA2a(engine, serve, { home: node.home, warn });
}

/** Checks the folder at once, and returns a function that starts writing to it. */
async function reporting(
  folder: string,
  { node, research, onEvent }: DaemonPlan,
): Promise<(engine: Engine) => ReportFolder> {
  const { prepareReportFolder, ReportFolder } = await import('./research/report-folder.js');
  await prepareReportFolder(folder);
  return (engine) =>
    new ReportFolder(createClient(engine), {
      folder,
      documents: research?.sources?.files?.path,
      isTrusted: trustOf(node, engine),
      onNotice: onEvent,
    });
}

/** Resolves after a clean stop. Rejects if the node cannot start, or cannot go on. */
export async function runDaemon(daemon: DaemonPlan): Promise<void> {
  const { node, apiPort, agent: plan, commands, research, reportDir, stop, onReady, onEvent } = daemon;
  const stepsFolder = join(node.home, 'steps');
  const warn = (message: string): void => onEvent({ type: 'notice', level: 'warning', message });
  // Before the home is touched, so that a wrong model or a missing key leaves nothing behind.
  const agent = plan && (await agentOf(plan, { stepsFolder, files: (): Files => engine.files }, warn));
  const startReporting = reportDir === undefined ? undefined : await reporting(reportDir, daemon);
  // Left by a daemon that was killed. They are listed now, since the planner may write there as soon as the node runs,
  // and removed only once this daemon holds the home.
  const leftovers = await readdir(stepsFolder).catch((): string[] => []);
  // An agent with a folder sends quotations from it to the leader, so it needs the same trust as running steps does.
  const quotesFiles = research?.sources?.files !== undefined && research.agents !== 0;
  const model = plan && 'model' in plan ? { model: plan.model.name, settings: plan.model.settings } : undefined;
  const { engine, team } = await openNode(
    {
      ...node,
      requireTrust: agent !== undefined || commands !== undefined || quotesFiles || daemon.repositories !== undefined,
    },
    { research, repositories: daemon.repositories, planner: agent?.planner, writer: agent?.handler, model },
  );
  const fatal = new AbortController();
  const asked = new AbortController();
  const ending = AbortSignal.any([stop, fatal.signal, asked.signal]);
  const stopWhenAsked: Upkeep['stop'] = ({ drain, timeoutMs }) => {
    if (!drain) return asked.abort();
    onEvent({
      type: 'notice',
      level: 'info',
      message: 'Draining: taking no new steps, and stopping after those that run.',
    });
    void Promise.allSettled([engine.call('drain', { timeoutMs }, { signal: ending })]).then(() => asked.abort());
  };
  engine.subscribe((event) => {
    if (event.type === 'notice' && event.level === 'fatal') fatal.abort(new SocietyError('closed', event.message));
    else onEvent(event);
  });

  let api: Api | undefined;
  let a2a: A2aServer | undefined;
  const workers: Worker[] = [];
  let reports: ReportFolder | undefined;
  let notifiers: Notifier[] = [];
  let triggers: RunningTriggers | undefined;
  try {
    await Promise.all(leftovers.map((name) => removeFolder(join(stepsFolder, name))));
    recordHome(node.home);
    agent?.begin?.();
    notifiers = await notifying(engine, daemon);
    triggers = await triggering(engine, daemon);
    a2a = await serving(engine, daemon);
    api = await serveApi(engine, {
      home: node.home,
      port: apiPort,
      documents: research?.sources?.files?.path,
      stop: stopWhenAsked,
      webhooks: triggers?.webhooks,
    });
    if ((commands || a2a) && !ending.aborted) {
      const { named: given, concurrency = 1, ...options } = commands ?? {};
      const named = { ...given, ...(a2a && { [a2a.command.name]: a2a.command.handler }) };
      const handler = namedCommandsHandler(named, { ...options, stepsFolder, files: () => engine.files });
      workers.push(engine.work(handler, { concurrency, commands: Object.keys(named) }));
    }
    if (agent && !ending.aborted) workers.push(engine.work(agent.handler, { concurrency: plan.concurrency }));
    reports = startReporting?.(engine);
    onReady(await engine.call('getStatus', {}), api.url, team, a2a?.url);
    triggers?.begin(api.url);
    // Only now, since a changed flag keeps V8 from using the code that Node has compiled in advance.
    limitHeapGrowth();
    releaseMemoryWhenQuiet(ending);
    if (!ending.aborted) await once(ending, 'abort');
  } finally {
    // Awaited last, since an action that waits for a leader ends only when the node closes.
    const triggersClosed = Promise.allSettled([triggers?.close()]);
    await Promise.allSettled([
      ...workers.map((one) => one.stop()),
      api?.close(),
      a2a?.close(),
      reports?.close(),
      ...notifiers.map((one) => one.close()),
    ]);
    await engine.close().finally(() => agent?.close?.());
    await triggersClosed;
  }
  fatal.signal.throwIfAborted();
}
