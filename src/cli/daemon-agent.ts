/** The agent that runs a daemon's steps and plans its goals: a command, an ACP agent, a model or an A2A agent. */
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { RemoteAgentChoice } from '../a2a/client/start.js';
import type { AcpChoice } from '../agents/acp/program.js';
import type { CommandOptions, ContainmentPlan } from '../agents/commands/containment.js';
import { execHandler } from '../agents/exec.js';
import { modelAgent } from '../agents/models/agent.js';
import { resolveModel } from '../agents/models/resolve.js';
import { checkTools, type ModelTools } from '../agents/models/tools.js';
import { commandPlanner } from '../agents/planning/command-planner.js';
import { modelPlanner } from '../agents/planning/model-planner.js';
import { messageOf, SocietyError } from '../errors.js';
import type { Files } from '../files/streams.js';
import { startFaultCode } from '../node/adapters/start-fault.js';
import type { Planner } from '../node/ports/planner.js';
import type { WorkHandler } from '../operations/engine.js';
import type { ModelPlan } from './model-flags.js';

export type AgentPlan = (
  | (({ command: string } | { acp: AcpChoice }) & { containment: ContainmentPlan })
  | { model: ModelPlan }
  | { a2a: RemoteAgentChoice }
) & {
  cwd?: string;
  concurrency: number;
};

export interface CommandsPlan extends Pick<CommandOptions, 'cwd' | 'containment'> {
  named: Record<string, string>;
  concurrency: number;
}

export interface DaemonAgent {
  handler: WorkHandler;
  planner?: Planner;
  /** Called once the daemon holds its home, before any step. */
  begin?(): void;
  /** Called once its steps have been released. */
  close?(): Promise<void>;
}

async function loadTools(path: string): Promise<ModelTools> {
  const { default: tools } = await import(pathToFileURL(path).href).catch((error: unknown) => {
    throw new SocietyError(startFaultCode(error), `--tools: ${path} cannot be loaded: ${messageOf(error)}`);
  });
  if (tools === undefined) throw new SocietyError('invalid_input', `--tools: ${path} has no default export.`);
  return checkTools(tools);
}

export async function agentOf(
  plan: AgentPlan,
  { stepsFolder, files }: { stepsFolder: string; files(): Files },
  warn: (message: string) => void,
): Promise<DaemonAgent> {
  if ('a2a' in plan) {
    const { startRemoteAgent } = await import('../a2a/client/start.js');
    return startRemoteAgent(plan.a2a, { folder: join(dirname(stepsFolder), 'a2a-tasks'), files, warn });
  }
  if ('acp' in plan) {
    const { startAcpAgent } = await import('../agents/acp/start.js');
    return startAcpAgent(plan.acp, {
      cwd: plan.cwd,
      stepsFolder,
      files,
      containment: plan.containment,
      onNoPlan: warn,
    });
  }
  if ('command' in plan) {
    const options = { command: plan.command, cwd: plan.cwd, stepsFolder, files, containment: plan.containment };
    return { handler: execHandler(options), planner: commandPlanner({ ...options, onNoPlan: warn }) };
  }
  const { name, settings, maxTurns, tools: module } = plan.model;
  const model = resolveModel(name);
  // Tools run in this process.
  if (plan.cwd !== undefined) process.chdir(plan.cwd);
  const tools = module === undefined ? undefined : await loadTools(module);
  return {
    handler: modelAgent({ model, tools, maxTurns, cwd: tools && process.cwd(), ...settings }),
    planner: modelPlanner(model, settings),
  };
}
