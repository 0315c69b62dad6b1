/** One run of the real node, decided wholly by its seed. */
import { World } from '../../test/sim/world.js';
import { hire } from './agents.js';
import { finish, judge } from './calm.js';
import { Checker } from './checker.js';
import { Findings, type Outcome } from './findings.js';
import { Hostile } from './hostile.js';
import { Operator } from './operator.js';
import type { Stage } from './stage.js';
import { storm } from './storm.js';
import { undertake } from './undertaking.js';

/** Several, because the order of DIDs decides roles and ties. */
const KEY_SETS = 13;

async function play(stage: Stage): Promise<void> {
  const { world, random, findings } = stage;
  for (let hosts = random.pick([3, 3, 3, 3, 3, 3, 3, 4, 4, 5]); hosts > 0; hosts--) await hire(stage);
  const hostile = random.chance(0.25) ? new Hostile(stage) : undefined;
  await hostile?.join();
  const undertaking = await undertake(stage);
  const operator = new Operator(stage, undertaking);
  await storm(stage, undertaking, operator, hostile);
  await finish(stage, undertaking, operator);
  if (!findings.violation) await world.run(judge(stage, undertaking));
}

export async function simulate(seed: number, trace?: (line: string) => void): Promise<Outcome> {
  const world = new World({ seed, keys: `set ${seed % KEY_SETS}`, faults: { skewMs: seed % 2 === 0 ? 3_000 : 0 } });
  const findings = new Findings(world.scheduler, trace);
  const checker = new Checker(findings);
  await play({ world, random: world.random, findings, checker, down: new Set(), isCalm: false }).catch(findings.threw);
  findings.count('frames', world.switchboard.traffic.frames);
  findings.count('virtual seconds', Math.round(world.elapsedMs / 1_000));
  return { seed, violation: findings.violation, totals: findings.totals };
}
