/** `society-node research`: one research mission, on a mesh that exists only for it. */
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { messageOf } from '../../errors.js';
import { chooseMeaning } from '../../research/meaning/choose.js';
import { type MissionReport, missionReport } from '../../research/report/report.js';
import { offerDashboard, stayForDashboard } from '../mesh/dashboard.js';
import { LocalMesh } from '../mesh/local-mesh.js';
import type { MissionSpec } from '../mission/spec.js';
import { meaningOptionsOf } from '../models/flags.js';
import { offerModels } from '../models/offer.js';
import { followMission } from '../progress/follow-mission.js';
import { tellWarnings } from '../progress/report.js';
import { Supervisor } from '../run/supervisor.js';
import { tell } from '../terminal/streams.js';
import { harmless } from '../terminal/text.js';
import { folderOfOutput } from './links-from.js';
import { planResearch, type ResearchFlags } from './research-plan.js';
import { requireSourcesUp } from './source-checks.js';

const LEADER = 'ada';

export interface ResearchOutcome {
  report: MissionReport;
  hasFailed: boolean;
}

async function runMission(
  mesh: LocalMesh,
  spec: MissionSpec,
  { files }: ResearchFlags,
  signal: AbortSignal,
): Promise<ResearchOutcome> {
  signal.throwIfAborted();
  for (const { name, pid, did } of mesh.agents) tell(`${name}  pid ${pid}  ${did}`);
  await offerDashboard(mesh.agent(LEADER));
  const leader = mesh.agent(LEADER).client;
  // Each daemon has a research agent beside it.
  await leader.waitForPeers(2 * mesh.agents.length - 1, { signal });
  const { id, warnings } = await leader.createMission({ ...spec, signal });
  tellWarnings(warnings);
  const { status, reason, cycles } = await followMission(leader, id, signal, {
    inspect: requireSourcesUp,
    echoes: 'gather',
  });
  tell(`The mission ${status}${reason ? `: ${reason}` : '.'}`);
  const hasFailed = status === 'failed' || cycles.some((cycle) => cycle.status === 'failed');
  return { report: await missionReport(leader, id, { files, linksFrom: folderOfOutput() }), hasFailed };
}

/** The report is worth printing even if this fails. */
async function saveReferences(path: string, { bibtex }: MissionReport): Promise<boolean> {
  try {
    await writeFileAtomic(path, harmless(bibtex));
    tell(`Wrote the references to ${path}`);
    return true;
  } catch (error) {
    tell(`error: --bibtex: cannot write ${path}: ${messageOf(error)}`);
    return false;
  }
}

/** `show` is called while the daemons are still up, since they may be asked to stay. */
export async function runResearch(
  question: string,
  flags: ResearchFlags,
  interrupted: AbortSignal,
  show: (outcome: ResearchOutcome) => void,
): Promise<void> {
  const { spec, args, places } = await planResearch(question, flags, interrupted);
  await offerModels(flags, interrupted);
  // A wrong name is reported once, and before any daemon starts.
  await chooseMeaning(meaningOptionsOf(flags));
  interrupted.throwIfAborted();
  tell(`Starting three daemons to research "${spec.goal}" in ${places.join(', ')}`);

  const homes = await mkdtemp(join(tmpdir(), 'society-'));
  let supervisor: Supervisor | undefined;
  try {
    const mesh = await LocalMesh.start(homes, [
      { name: LEADER, args },
      { name: 'ben', args },
      { name: 'cyd', args },
    ]);
    supervisor = new Supervisor(mesh, LEADER);
    const { report, hasFailed } = await runMission(
      mesh,
      spec,
      flags,
      AbortSignal.any([interrupted, supervisor.crashed]),
    );
    const isSaved = flags.bibtex === undefined || (await saveReferences(flags.bibtex, report));
    show({ report, hasFailed: hasFailed || !isSaved });
    if (flags.dashboard) await stayForDashboard(supervisor, mesh.agent(LEADER), interrupted);
  } catch (error) {
    // Either of these errors explains more than the failed call that it caused.
    throw interrupted.reason ?? supervisor?.crashed.reason ?? error;
  } finally {
    await supervisor?.close();
    await rm(homes, { recursive: true, force: true, maxRetries: 5 });
  }
}
