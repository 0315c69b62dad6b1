/** Missions with deputies on the real node, under seeded faults. Whatever any node was ever shown must stay true. */
import { expect, test } from 'vitest';
import type { MissionInfo } from '../../src/index.js';
import { NO_FAULTS } from '../sim/faults.js';
import { type Host, World } from '../sim/world.js';
import { seedsOf } from '../support/random-plan.js';
import { task } from '../support/sim.js';
import { hire, recorded, strike, unlessRefused } from '../support/storm.js';

const STORMY_TICKS = 30;

test.each(seedsOf(10))(
  'a mission outlives its leaders, and no published commit is ever replaced (seed %i)',
  async (seed) => {
    const world = new World({ seed, faults: { skewMs: 30_000 } });
    const { random, run } = world;
    for (let hosts = random.pick([4, 5]); hosts > 0; hosts--) await hire(world);
    const [first, ...others] = world.hosts;
    const deputies = others.slice(0, random.pick([2, others.length])).map(({ did }) => did);
    const steps = [task('x'), task('y'), task('z', ['x', 'y'])];
    const spec = { goal: 'Survive', steps, deputies, policy: 'autonomous', cadence: { intervalMs: 1 }, maxCycles: 12 };
    const { id } = await run(first.client.createMission(spec));
    await world.advance(1_000);

    const shown = new Map<number, string>();
    async function look({ client }: Host): Promise<void> {
      for (const { seq, commit } of await client.auditLog(id)) {
        expect(commit, `commit ${seq}`).toBe(shown.get(seq) ?? commit);
        shown.set(seq, commit);
      }
    }

    Object.assign(world.faults, {
      loss: random.pick([0, 0.05, 0.2]),
      duplication: 0.05,
      reordering: 0.1,
      writeMs: [1, random.pick([30, 300])],
    });
    for (let tick = 0; tick < STORMY_TICKS; tick++) {
      const { leader } = await run(random.pick(world.hosts).client.getMission(id));
      const leading = world.hosts.find(({ did }) => did === leader) as Host;
      if (random.chance(0.1)) leading.client.handOver(id, random.pick(deputies)).catch(unlessRefused);
      await world.advance(random.between([0, 50]));
      if (random.chance(0.3))
        world.partition(
          [leading],
          world.hosts.filter((host) => host !== leading),
        );
      await strike(world);
      await world.advance(random.between([0, 4_000]));
      if (random.chance(0.4)) world.heal();
      if (tick % 5 === 0) await run(look(random.pick(world.hosts)));
    }

    Object.assign(world.faults, NO_FAULTS);
    world.heal();
    const viewOf = async (host: Host) => {
      const mission: MissionInfo = await host.client.waitForMission(id);
      await look(host);
      expect((await host.client.getStatus()).problems).toEqual([]);
      const cycles = await Promise.all(
        mission.cycles.map(async ({ chain_id }) => recorded(await host.client.getChain(chain_id))),
      );
      return [{ ...mission, leader: undefined }, cycles];
    };
    const [ours, ...theirs] = await run(Promise.all(world.hosts.map(viewOf)));
    for (const view of theirs) expect(view).toEqual(ours);
    expect(await run(first.client.verify(id))).toEqual({ ok: true, problems: [] });
  },
);
