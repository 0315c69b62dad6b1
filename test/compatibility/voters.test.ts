/** A chain with deputies that any release left in mid-work is finished by this one. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { VOTERS_WORLD } from '../../scripts/compatibility/release-voters.js';
import { Host } from '../sim/host.js';
import { World } from '../sim/world.js';
import { agreeable } from '../support/sim.js';
import { RELEASES } from './releases.js';

test.each(RELEASES)(
  "$version's voters keep their term, and commit the result that had no majority",
  async ({ folder }) => {
    const { chain_id, disks } = JSON.parse(readFileSync(join(folder, 'voters.json'), 'utf8'));
    const world = new World({ ...VOTERS_WORLD, seed: 'upgraded' });
    const hosts: Host[] = [];
    // The creator comes last, so the only majority at first includes the voter that holds the result.
    for (const name of ['ben', 'cyd', 'ada']) {
      const host = new Host(world, name);
      for (const [key, value] of Object.entries(disks[name])) host.drive.entries.set(key, Buffer.from(value, 'base64'));
      hosts.push(await host.restart({ name, peers: [...hosts] }));
      const { leaders } = await world.run(host.client.getStatus());
      expect(leaders).toMatchObject([{ id: chain_id, term: name === 'ada' ? 0 : 1 }]);
      await world.advance(20_000);
    }

    hosts[2].client.work(agreeable);
    for (const { client } of hosts) {
      const { steps } = await world.run(client.waitForChain(chain_id));
      expect(steps.map(({ result }) => result.memo)).toEqual(['Smoked.', 'Opened.', 'did close']);
      expect(await world.run(client.verify(chain_id))).toEqual({ ok: true, problems: [] });
    }
  },
);
