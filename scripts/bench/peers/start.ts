/** Starts the engines to compare with. Only their own processes import their packages. */
import { join } from 'node:path';
import { startChild } from '../child.js';
import { checkedEngine, type Engine, type Runner, type Submitter } from '../engine.js';
import { times } from '../numbers.js';
import type { Scope } from '../scope.js';
import { WORKERS } from '../workloads.js';
import { installedVersion, installPeers } from './install.js';
import { redisProcessorMs, redisVersion, startRedis } from './redis.js';

const script = (name: string) => new URL(`./${name}.ts`, import.meta.url);

/** Resolves to the version of each part. */
export async function preparePeers(signal: AbortSignal): Promise<Record<string, string>> {
  const Redis = redisVersion();
  await installPeers(signal);
  return {
    BullMQ: installedVersion('bullmq'),
    Redis,
    LangGraph: installedVersion('@langchain/langgraph'),
    'better-sqlite3': installedVersion('better-sqlite3'),
  };
}

export async function startBullMq(scope: Scope, folder: string): Promise<Engine> {
  const port = await startRedis(scope, folder);
  const [submitter, workers] = await Promise.all([
    startChild<Submitter>(scope, script('bullmq-submitter'), { port }),
    Promise.all(times(WORKERS, () => startChild<Runner>(scope, script('bullmq-worker'), { port }))),
  ]);
  const engine = checkedEngine('BullMQ', submitter, workers);
  return { ...engine, processorMs: async () => (await engine.processorMs()) + (await redisProcessorMs(port)) };
}

export async function startLangGraph(scope: Scope, folder: string): Promise<Engine> {
  // These variables are what turns tracing on, which would send every step to a server.
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^LANG(CHAIN|SMITH)_/.test(name)));
  const file = join(folder, 'langgraph.sqlite');
  const child = await startChild<Submitter & Runner>(scope, script('langgraph'), { file }, env);
  return checkedEngine('LangGraph', child, [child]);
}
