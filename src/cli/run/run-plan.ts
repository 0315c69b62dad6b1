/** `society-node run`: one chain on a mesh that exists only for it. */

import { rm } from 'node:fs/promises';
import { toWireError } from '../../api/wire.js';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Chain } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { ALL_TEMPLATES } from '../../research/templates.js';
import { isStuck } from '../../rules/chain/records.js';
import { templateNamed } from '../../rules/templates.js';
import { type ContainmentFlags, commandArgs, hiding } from '../containment-flags.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { offerDashboard, stayForDashboard } from '../mesh/dashboard.js';
import { type AgentSpec, LocalMesh } from '../mesh/local-mesh.js';
import { type ModelFlags, modelArgs, modelPlanOf } from '../model-flags.js';
import type { Plan } from '../plan/plan-file.js';
import { followChain } from '../progress/follow.js';
import { reportChain, tellWarnings } from '../progress/report.js';
import { canAsk } from '../terminal/approval-view.js';
import { tell } from '../terminal/streams.js';
import { saveFinalFiles } from './final-files.js';
import { lastRunFolder, newRunFolder } from './run-folder.js';
import { stuckCheck } from './stuck-check.js';
import { Supervisor } from './supervisor.js';

const LEADER = 'agent-1';
const RESUME_HINT = 'Finished steps are kept: add --resume to carry on.';

export interface RunSettings extends ModelFlags, ContainmentFlags {
  exec?: string;
  cwd?: string;
  agents: number;
  concurrency: number;
  resume?: boolean;
  yes?: boolean;
  dashboard?: boolean;
}

/** The agents are all the same command or model, so each is taken to have every capability that the plan asks for. */
function agentsFor(plan: Plan, settings: RunSettings, cwd: string, home: string): [AgentSpec, ...AgentSpec[]] {
  const { exec, agents, concurrency } = settings;
  const model = modelPlanOf(settings);
  if (exec === undefined && !model) {
    throw new SocietyError(
      'invalid_input',
      'No agent would do the steps. Add --exec COMMAND, such as --exec "claude -p", or --model NAME.',
    );
  }
  const capabilities = new Set(plan.steps?.flatMap(({ requirements }) => requirements?.capabilities ?? []));
  const args = [
    ...modelArgs(settings),
    ...hiding([home], commandArgs(settings)),
    ...(model && !model.tools ? [] : [`--cwd=${cwd}`]),
    `--concurrency=${concurrency}`,
    ...[...capabilities].map((capability) => `--capability=${capability}`),
  ];
  const others = Array.from({ length: agents - 1 }, (_, at) => ({ name: `agent-${at + 2}`, args }));
  return [{ name: LEADER, args }, ...others];
}

async function resumeChain(leader: SocietyClient): Promise<string | undefined> {
  const [earlier] = await leader.listChains();
  if (!earlier) return undefined;
  const { chain_id, progress } = earlier;
  tell(`Resuming with ${progress.done} of ${counted(progress.total, 'step')} done.`);
  const { status, steps } = await leader.getChain(chain_id);
  const failed = status === 'cancelled' ? [] : steps.filter((step) => isStuck(step.status));
  for (const { step_id } of failed) await leader.retryStep(step_id, { chain_id });
  return chain_id;
}

async function summonChain(leader: SocietyClient, plan: Plan, signal: AbortSignal): Promise<string> {
  if (!plan.steps && plan.template === undefined) tell('Planning the goal.');
  const { chain_id, warnings } = await leader.summon({ ...plan, signal });
  tellWarnings(warnings);
  return chain_id;
}

export async function runPlan(cli: Invocation, plan: Plan, settings: RunSettings): Promise<void> {
  const { cwd = process.cwd(), resume, yes, dashboard } = settings;
  const agents = agentsFor(plan, settings, cwd, cli.home);
  // A misspelt name is refused before any daemon starts.
  if (plan.template !== undefined) templateNamed(plan.template, ALL_TEMPLATES);
  const interrupted = interruption();
  const folder = await (resume ? lastRunFolder : newRunFolder)(cli.home, plan, cwd);
  tell(`Starting ${counted(agents.length, 'agent')} in ${folder}`);

  let mesh: LocalMesh | undefined;
  let supervisor: Supervisor | undefined;
  let chainId: string | undefined;
  let chain: Chain;
  try {
    mesh = await LocalMesh.start(folder, agents);
    supervisor = new Supervisor(mesh, LEADER);
    interrupted.throwIfAborted();
    await offerDashboard(mesh.agent(LEADER));
    const leader = mesh.agent(LEADER).client;
    chainId = (resume ? await resumeChain(leader) : undefined) ?? (await summonChain(leader, plan, interrupted));
    chain = await followChain(leader, chainId, {
      signal: AbortSignal.any([interrupted, supervisor.crashed]),
      approvesAll: yes,
      inspect: stuckCheck(yes || dashboard || canAsk(), supervisor),
    });
  } catch (thrown) {
    await supervisor?.close();
    // A daemon's exit says more than the broken connection that came just before it.
    const { code, message } = toWireError(supervisor?.crashed.reason ?? thrown);
    // An empty run must not hide an earlier one from --resume.
    if (!chainId && !resume) await rm(folder, { recursive: true, force: true });
    throw new SocietyError(code, chainId ? `${message} ${RESUME_HINT}` : message);
  }
  try {
    reportChain(cli, chain);
    await saveFinalFiles(mesh.agent(LEADER).client, chain, folder, interrupted);
    if (chain.status === 'failed') tell(RESUME_HINT);
    if (dashboard) await stayForDashboard(supervisor, mesh.agent(LEADER), interrupted);
  } finally {
    await supervisor.close();
  }
}
