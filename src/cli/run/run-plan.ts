/** `society-node run`: one chain on a mesh that exists only for it. */

import { rm } from 'node:fs/promises';
import { toWireError } from '../../api/wire.js';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Chain } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { isStuck } from '../../rules/chain/records.js';
import { interruption } from '../interrupt.js';
import type { Invocation } from '../invocation.js';
import { offerDashboard, stayForDashboard } from '../mesh/dashboard.js';
import { LocalMesh } from '../mesh/local-mesh.js';
import type { Plan } from '../plan/plan-file.js';
import { followChain } from '../progress/follow.js';
import { reportChain, tellWarnings } from '../progress/report.js';
import { canAsk } from '../terminal/approval-view.js';
import { tell } from '../terminal/streams.js';
import { type BranchFlags, leaveBranch, withWorkspace } from './branch.js';
import { saveFinalFiles } from './final-files.js';
import { keyedRunFolder, lastRunFolder, newRunFolder } from './run-folder.js';
import { agentsFor, LEADER, type Staffing } from './staffing.js';
import { stuckCheck } from './stuck-check.js';
import { Supervisor } from './supervisor.js';

const RESUME_HINT = 'Finished steps are kept: add --resume to carry on.';

export interface RunSettings extends Staffing, BranchFlags {
  yes?: boolean;
  dashboard?: boolean;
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

async function summonChain(leader: SocietyClient, plan: Plan & { key?: string }, signal: AbortSignal): Promise<string> {
  if (!plan.steps && plan.template === undefined) tell('Planning the goal.');
  const { chain_id, warnings } = await leader.summon({ ...plan, signal });
  tellWarnings(warnings);
  return chain_id;
}

export async function runPlan(cli: Invocation, written: Plan, settings: RunSettings): Promise<void> {
  const { cwd = process.cwd(), resume, key, yes, dashboard } = settings;
  const { plan, clone } = await withWorkspace(written, settings);
  const agents = agentsFor(plan, settings, cwd, cli.home);
  const interrupted = interruption();
  const folder = await (key === undefined
    ? (resume ? lastRunFolder : newRunFolder)(cli.home, plan, clone?.path ?? cwd)
    : keyedRunFolder(cli.home, key));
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
    chainId =
      (resume ? await resumeChain(leader) : undefined) ?? (await summonChain(leader, { ...plan, key }, interrupted));
    chain = await followChain(leader, chainId, {
      signal: AbortSignal.any([interrupted, supervisor.crashed]),
      approvesAll: yes,
      inspect: stuckCheck({ yes, canBeAsked: dashboard || canAsk() }, supervisor, settings),
      home: mesh.agent(LEADER).home,
    });
  } catch (thrown) {
    await supervisor?.close();
    // A daemon's exit says more than the broken connection that came just before it.
    const { code, message } = toWireError(supervisor?.crashed.reason ?? thrown);
    // An empty run must not hide an earlier one from --resume.
    if (!chainId && !resume && key === undefined) await rm(folder, { recursive: true, force: true });
    throw new SocietyError(code, chainId ? `${message} ${RESUME_HINT}` : message);
  }
  try {
    reportChain(cli, chain);
    await saveFinalFiles(mesh.agent(LEADER).client, chain, folder, interrupted);
    await leaveBranch(mesh.agent(LEADER).client, chain, settings);
    if (chain.status === 'failed') tell(RESUME_HINT);
    if (dashboard) await stayForDashboard(supervisor, mesh.agent(LEADER), interrupted);
  } finally {
    await supervisor.close();
  }
}
