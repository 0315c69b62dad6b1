/** The daemons that a run starts. A plan that they could never finish is refused before any of them does. */
import { AGENT_NAMES, type AgentName } from '../../agents/acp/presets.js';
import { requireInstalled } from '../../agents/acp/program.js';
import { SocietyError } from '../../errors.js';
import { didYouMean } from '../../near-names.js';
import { ALL_TEMPLATES } from '../../research/templates.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import type { StepNode } from '../../rules/chain/graph.js';
import { refuseTeamFeature } from '../../rules/chain/team-template.js';
import { agentsNeededFor } from '../../rules/chain/warnings.js';
import { agentSteps } from '../../rules/flow/children.js';
import { commandFlagFor } from '../../rules/swarm/commands.js';
import { capabilityOfAgent, isAgentCapability } from '../../rules/swarm/vendors.js';
import { choosePlan } from '../../rules/templates.js';
import { hasProgram, type ProgramFlags } from '../acp-flags.js';
import type { CommandFlags } from '../command-flags.js';
import { type ContainmentFlags, commandArgs, hiding } from '../containment-flags.js';
import type { AgentSpec } from '../mesh/local-mesh.js';
import { type ModelFlags, modelArgs, modelPlanOf } from '../model-flags.js';
import type { Plan } from '../plan/plan-file.js';
import { type RemoteAgentFlags, remoteAgentArgs } from '../remote-agent-flags.js';
import { type RepoFlags, repoArgs } from '../repo-flags.js';

export const LEADER = 'agent-1';
const DEFAULT_AGENTS = 3;
export const ADD_AN_AGENT = 'Add --exec COMMAND, --model NAME, or a coding agent, such as --agent claude.';

export interface Staffing
  extends ModelFlags,
    ContainmentFlags,
    CommandFlags,
    ProgramFlags,
    RemoteAgentFlags,
    RepoFlags {
  cwd?: string;
  agents?: number;
  concurrency: number;
}

export const hasAgent = (staffing: Staffing): boolean =>
  hasProgram(staffing) || (staffing.model ?? staffing.a2a) !== undefined;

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

/** The presets take turns, and a second daemon of one is called `claude-2`. */
function presetArgs(presets: readonly AgentName[], at: number): string[] {
  const turns = Array.from({ length: at + 1 }, (_, turn) => presets[turn % presets.length]);
  const preset = turns.at(-1);
  const nth = turns.filter((other) => other === preset).length;
  return preset ? [`--agent=${preset}`, `--name=${preset}${nth > 1 ? `-${nth}` : ''}`] : [];
}

/** `known` are the steps that can be seen before the run. A planner or a step that expands may add a review. */
function countOf(plan: Plan, known: readonly StepNode[], { agents, agent: presets }: Staffing): number {
  if (presets && agents !== undefined && agents < presets.length)
    refuse(`--agents ${agents} is too few for the ${presets.length} that --agent names.`);
  const mayGrow = known.length === 0 || known.some(({ spec }) => spec.expands);
  const needed = plan.allow_self_review ? 1 : Math.max(agentsNeededFor(known), mayGrow ? 2 : 1);
  return agents ?? Math.max(presets?.length ?? DEFAULT_AGENTS, needed);
}

/** The agents are all general, so each is taken to have every capability that the plan asks for. */
export function agentsFor(plan: Plan, settings: Staffing, cwd: string, home: string): [AgentSpec, ...AgentSpec[]] {
  const { agent: presets = [], command, concurrency } = settings;
  const model = modelPlanOf(settings);
  const template = plan.template === undefined ? undefined : choosePlan({}, plan.template, ALL_TEMPLATES);
  const own = plan.steps ? checkPlan(plan.steps, plan.params) : [];
  const steps = agentSteps(own);
  const known = template ? agentSteps(template.steps) : steps;
  if (!settings.repo) refuseTeamFeature(template?.steps ?? own);
  requireCommands(known, settings);
  if (!hasAgent(settings)) {
    const unserved = steps.find(({ spec }) => spec.run === undefined);
    if (!plan.steps || (unserved && !command)) refuse(`No agent would do the steps. ${ADD_AN_AGENT}`);
    if (unserved) refuse(`No agent would do step "${unserved.id}", which has no "run". ${ADD_AN_AGENT}`);
  }
  for (const preset of presets) requireInstalled(preset);
  const capabilities = new Set(steps.flatMap(({ spec }) => spec.requirements?.capabilities ?? []));
  const absent = AGENT_NAMES.find((name) => capabilities.has(capabilityOfAgent(name)) && !presets.includes(name));
  if (absent && presets.length > 0) refuse(`A step requires ${capabilityOfAgent(absent)}. Add --agent ${absent}.`);
  const usesFolder = hasProgram(settings) || command || model?.tools;
  const args = [
    ...modelArgs(settings),
    ...remoteAgentArgs(settings),
    ...commandArgs(settings),
    ...repoArgs(settings),
    ...(usesFolder ? [`--cwd=${cwd}`] : []),
    ...(usesFolder || hasAgent(settings) ? [`--concurrency=${concurrency}`] : []),
    ...[...capabilities].flatMap((needed) =>
      presets.length > 0 && isAgentCapability(needed) ? [] : `--capability=${needed}`,
    ),
  ];
  const agents = countOf(plan, known, settings);
  // The homes are numbered whatever the agents are called, so that --resume finds the leader's with other agents too.
  const specOf = (at: number): AgentSpec => ({
    name: `agent-${at + 1}`,
    args: hiding([home], [...args, ...presetArgs(presets, at)]),
  });
  return [specOf(0), ...Array.from({ length: agents - 1 }, (_, at) => specOf(at + 1))];
}
