/** One run of the real node, decided wholly by its seed. */
import { type Host, World } from '../../test/sim/world.js';
import { addHost } from './agents.js';
import { CardUsers } from './cards.js';
import { Checker } from './checker.js';
import { faultPhase } from './fault-phase.js';
import { finalChecks } from './final-checks.js';
import { Hostile } from './hostile.js';
import { OlderNode } from './older-node.js';
import { Operator } from './operator.js';
import { rerun } from './plans/rerun.js';
import { retryPrunedChain } from './pruning.js';
import { type Outcome, Recorder } from './recorder.js';
import { recoveryPhase } from './recovery-phase.js';
import { backUpAll } from './restores.js';
import type { Run } from './run.js';
import { drawScenario } from './scenario.js';
import { Signatures } from './signatures.js';
import { startParkedChain, startWorkload } from './workload.js';

/** Several, because the order of DIDs decides roles and ties. */
const KEY_SETS = 13;
const RERUN_CHANCE = 0.35;

async function execute(run: Run): Promise<void> {
  const { scenario, world, recorder } = run;
  recorder.trace(JSON.stringify(scenario));
  for (let hosts = 0; hosts < scenario.hosts; hosts++) await addHost(run);
  if (scenario.hasOlderNode) run.older = new OlderNode(run, world.hosts.at(-1) as Host);
  if (scenario.first) await backUpAll(run);
  const hostile = scenario.hasHostileMember ? new Hostile(run) : undefined;
  await hostile?.join();
  const retried = scenario.hasPruning ? [await retryPrunedChain(run)] : [];
  const parked = scenario.hasParkedChain ? [await startParkedChain(run)] : [];
  const operators = [...retried, ...parked, ...(await startWorkload(run))].map((work) => new Operator(run, work));
  await faultPhase(run, operators, hostile);
  await recoveryPhase(run, operators);
  if (recorder.violation) return;
  const works = operators.map(({ work }) => work);
  // A chain that a removal has cut, or whose approver it has replaced, may not be there to run again.
  const mayRerun = scenario.hasDynamicPlans && !run.removal && !scenario.hasPruning;
  const ended = works.find(({ id, isMission, creator }) => !isMission && run.checker.logs.isStoredOn(creator, id));
  if (mayRerun && ended && run.random.chance(RERUN_CHANCE)) works.push(await rerun(run, ended, hostile));
  if (!recorder.violation) await world.run(finalChecks(run, works));
}

export async function simulate(seed: number, print?: (line: string) => void): Promise<Outcome> {
  const scenario = drawScenario(seed);
  const world = new World({ seed, keys: `set ${seed % KEY_SETS}`, faults: { skewMs: seed % 2 === 0 ? 3_000 : 0 } });
  const recorder = new Recorder(world.scheduler, print);
  const signatures = new Signatures();
  const shared = { world, random: world.random, recorder, checker: new Checker(recorder, signatures) };
  const run: Run = {
    ...shared,
    scenario,
    cards: new CardUsers(shared),
    works: [],
    down: new Set(),
    pruning: new Set(),
    backups: new Map(),
    room: scenario.isPrivate ? undefined : 'lab',
    isRecovering: false,
  };
  await signatures.countDuring(() => execute(run).catch(recorder.threw));
  recorder.count('frames', world.switchboard.traffic.frames);
  recorder.count('signatures made', signatures.made);
  recorder.count('signatures verified', signatures.verified);
  recorder.count('virtual seconds', Math.round(world.elapsedMs / 1_000));
  return { seed, violation: recorder.violation, totals: recorder.totals };
}
