/** The daemons that a run starts. A plan that they could never finish is refused before any of them does. */
import { SocietyError } from '../../errors.js';
import { didYouMean } from '../../near-names.js';
import { ALL_TEMPLATES } from '../../research/templates.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import type { StepNode } from '../../rules/chain/graph.js';
import { agentsNeededFor } from '../../rules/chain/warnings.js';
import { agentSteps } from '../../rules/flow/children.js';
import { commandFlagFor } from '../../rules/swarm/commands.js';
import { templateNamed } from '../../rules/templates.js';
import type { CommandFlags } from '../command-flags.js';
import { type ContainmentFlags, commandArgs, hiding } from '../containment-flags.js';
import type { AgentSpec } from '../mesh/local-mesh.js';
import { type ModelFlags, modelArgs, modelPlanOf } from '../model-flags.js';
import type { Plan } from '../plan/plan-file.js';

export const LEADER = 'agent-1';
const DEFAULT_AGENTS = 3;
export const ADD_AN_AGENT = 'Add --exec COMMAND, such as --exec "claude -p", or --model NAME.';

export interface Staffing extends ModelFlags, ContainmentFlags, CommandFlags {
  exec?: string;
  cwd?: string;
  agents?: number;
  concurrency: number;
}

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

function requireCommands(steps: readonly StepNode[], { command = [] }: CommandFlags): void {
  const named = command.map(([name]) => name);
  const missing = [...new Set(steps.flatMap(({ spec }) => spec.run ?? []))].filter((name) => !named.includes(name));
  const [first] = missing;
  if (first === undefined) return;
  const step = steps.find(({ spec }) => spec.run === first)?.id;
  const flags = missing.map(commandFlagFor).join(' ');
  refuse(`Step "${step}" runs the command "${first}", which was not named. Add ${flags}.${didYouMean(first, named)}`);
}

/** The agents are all the same command or model, so each is taken to have every capability that the plan asks for. */
export function agentsFor(plan: Plan, settings: Staffing, cwd: string, home: string): [AgentSpec, ...AgentSpec[]] {
  const { exec, command, concurrency } = settings;
  const model = modelPlanOf(settings);
  if (plan.template !== undefined) templateNamed(plan.template, ALL_TEMPLATES);
  const steps = plan.steps ? agentSteps(checkPlan(plan.steps, plan.params)) : [];
  requireCommands(steps, settings);
  if (exec === undefined && !model) {
    const unserved = steps.find(({ spec }) => spec.run === undefined);
    if (!plan.steps || (unserved && !command)) refuse(`No agent would do the steps. ${ADD_AN_AGENT}`);
    if (unserved) refuse(`No agent would do step "${unserved.id}", which has no "run". ${ADD_AN_AGENT}`);
  }
  const capabilities = new Set(steps.flatMap(({ spec }) => spec.requirements?.capabilities ?? []));
  const usesFolder = exec !== undefined || command || model?.tools;
  const args = [
    ...modelArgs(settings),
    ...hiding([home], commandArgs(settings)),
    ...(usesFolder ? [`--cwd=${cwd}`] : []),
    ...(usesFolder || model ? [`--concurrency=${concurrency}`] : []),
    ...[...capabilities].map((capability) => `--capability=${capability}`),
  ];
  const agents = settings.agents ?? Math.max(DEFAULT_AGENTS, plan.allow_self_review ? 1 : agentsNeededFor(steps));
  const others = Array.from({ length: agents - 1 }, (_, at) => ({ name: `agent-${at + 2}`, args }));
  return [{ name: LEADER, args }, ...others];
}
