import { type Host, type HostSettings, World } from '../sim/world.js';

/** A private room `lab`, founded by `ada`, that everyone else has joined by her invite alone. */
export async function privateLab(
  names: string[],
  options: ConstructorParameters<typeof World>[0] = {},
  founder: HostSettings = {},
) {
  const world = new World(options);
  const { run } = world;
  const ada = await world.start('ada', { rooms: [], peers: [], ...founder });
  const { invite } = await run(ada.client.createRoom('lab'));
  await ada.restart({ rooms: [invite] });
  const join = (name: string, room = invite, more: HostSettings = {}) =>
    world.start(name, { rooms: [room], peers: [], ...more });
  const hosts: Record<string, Host> = { ada };
  for (const name of names) hosts[name] = await join(name);
  for (const host of world.hosts) await run(host.client.waitForPeers(names.length, { room: 'lab' }));

  return {
    ...hosts,
    world,
    run,
    invite,
    join,
    goals: async (host: Host) => (await run(host.client.listChains())).map(({ goal }) => goal),
    peersOf: async (host: Host) => (await run(host.client.getPeers('lab'))).map(({ name }) => name).sort(),
    summon: async (host: Host, goal: string) =>
      (await run(host.client.summon({ goal, steps: [{ step_id: 't', description: goal }] }))).chain_id,
  };
}
