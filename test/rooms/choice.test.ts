/** Which room a call means, and that no call ends up in a room that its caller did not mean. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startAssistant } from '../api/mcp-client.js';
import { type Host, World } from '../sim/world.js';
import { cli, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { task } from '../support/sim.js';
import { privateLab } from './support.js';

const ALONE = { rooms: [], peers: [] };
const WORK = { goal: 'g', steps: [task('t')] };

const writes = ({ client }: Host, room?: string) => [
  () => client.summon({ ...WORK, room }),
  () => client.createMission({ ...WORK, room }),
  () => client.addCard({ content: 'A finding.', room }),
];
const readsOfOne = ({ client }: Host, room?: string) => [
  () => client.getInvite(room),
  () => client.listMembers(room),
  () => client.getSwarmStatus(room),
];
const reads = (host: Host, room: string) => [
  ...readsOfOne(host, room),
  () => host.client.listChains({ room }),
  () => host.client.listMissions({ room }),
  () => host.client.searchCards({ room }),
  () => host.client.getPeers(room),
  () => host.client.waitForPeers(0, { room }),
  () => host.client.prune({ room, dryRun: true }),
  () => host.client.useRoom(room),
];
const namesOf = async (world: World, { client }: Host) => (await world.run(client.listRooms())).map(({ name }) => name);
const defaultOf = async (world: World, { client }: Host) =>
  (await world.run(client.listRooms())).find((room) => room.default)?.name;

test('a read of a mistyped room joins nothing, so a stranger there gets no step run', async () => {
  const world = new World();
  const ada = await world.start('ada', { rooms: ['team'] });
  const stranger = await world.start('stranger', { rooms: ['taem'] });
  const { invite } = await world.run(stranger.client.createRoom('theirs'));
  const ran: string[] = [];
  ada.client.work(({ step_id }) => `${ran.push(step_id)}`);

  for (const read of reads(ada, 'taem')) {
    await expect(world.run(read())).rejects.toMatchObject({
      code: 'not_found',
      message: expect.stringContaining('Did you mean "team"?'),
    });
  }
  for (const read of reads(ada, invite)) await expect(world.run(read())).rejects.toMatchObject({ code: 'not_found' });
  await world.run(stranger.client.summon({ ...WORK, room: 'taem' }));
  await world.advance(60_000);
  expect([await namesOf(world, ada), ran]).toEqual([['team'], []]);
});

test('a node in a shared private room refuses new work for an unknown room, and joins one only when told to', async () => {
  const { ben, world, run } = await privateLab(['ben']);
  for (const write of writes(ben, 'lav')) {
    await expect(run(write())).rejects.toMatchObject({
      code: 'not_found',
      message: expect.stringContaining('Did you mean "lab"?'),
    });
  }
  expect(await namesOf(world, ben)).toEqual(['lab']);
  await run(ben.client.joinRoom('lobby'));
  expect(await run(ben.client.summon({ ...WORK, room: 'lobby' }))).toMatchObject({ room_id: 'lobby' });
});

test("the node's own room counts as shared once somebody has joined it", async () => {
  const world = new World();
  const ada = await world.start('ada', ALONE);
  const { invite } = await world.run(ada.client.getInvite());
  expect(await world.run(ada.client.summon({ ...WORK, room: 'lobby' }))).toMatchObject({ room_id: 'lobby' });
  await world.start('ben', { rooms: [invite], peers: [] });
  await world.run(ada.client.waitForPeers(1));
  await expect(world.run(ada.client.summon({ ...WORK, room: 'other' }))).rejects.toMatchObject({ code: 'not_found' });
});

test('a node that was given no room and has joined one refuses a call that names none, until it is told which', async () => {
  const world = new World();
  const ada = await world.start('ada', ALONE);
  for (const write of writes(ada)) await world.run(write());
  const lab = await world.run(ada.client.createRoom('lab'));
  await ada.restart(ALONE);
  for (const call of [...writes(ada), ...readsOfOne(ada)]) {
    await expect(world.run(call())).rejects.toMatchObject({
      code: 'ambiguous_room',
      message: expect.stringContaining('"lab"'),
    });
  }
  expect(await defaultOf(world, ada)).toBeUndefined();

  await world.run(ada.client.useRoom('lab'));
  await ada.restart(ALONE);
  expect((await world.run(ada.client.summon(WORK))).room_id).toBe(lab.room_id);
});

test('the default room changes only when another is chosen', async () => {
  const world = new World();
  const ada = await world.start('ada', { rooms: ['one', 'two'] });
  const after = async (rooms: string[]) => {
    await ada.restart({ rooms });
    return defaultOf(world, ada);
  };
  expect(await after([])).toBe('one');
  expect((await namesOf(world, ada)).sort()).toEqual(['one', 'two']);
  await world.run(ada.client.useRoom('two'));
  expect([await after(['one', 'two']), await after([]), await after(['three'])]).toEqual(['two', 'two', 'three']);

  await world.run(ada.client.leaveRoom('three'));
  await expect(world.run(ada.client.summon(WORK))).rejects.toMatchObject({ code: 'ambiguous_room' });
  expect(await after(['three'])).toBe('three');
});

test('joined rooms that were given one name are each shown, and found, by a name of their own', async () => {
  const world = new World();
  const ada = await world.start('ada', { rooms: ['lab'], peers: [] });
  for (const name of ['ben', 'cyd']) {
    const { client } = await world.start(name, ALONE);
    await world.run(ada.client.joinRoom((await world.run(client.createRoom('lab'))).invite));
  }
  const rooms = await world.run(ada.client.listRooms());
  expect(rooms.map(({ name }) => name)).toEqual(['lab#open', ...Array(2).fill(expect.stringMatching(/^lab#\w{4}$/))]);
  for (const { name, room_id } of rooms)
    expect((await world.run(ada.client.summon({ ...WORK, room: name }))).room_id).toBe(room_id);
  await expect(world.run(ada.client.summon({ ...WORK, room: 'lab' }))).rejects.toMatchObject({
    code: 'ambiguous_room',
    message: expect.stringContaining(rooms[2].name),
  });
});

test("a live mission's name is refused for another, and two that met later are shown apart", async () => {
  const world = new World();
  const [ada, ben] = [await world.start('ada', ALONE), await world.start('ben', ALONE)];
  const create = ({ client }: Host) => world.run(client.createMission({ ...WORK, name: 'nightly' }));
  const names = async () => (await world.run(ada.client.listMissions({ status: 'running' }))).map(({ name }) => name);
  const first = await create(ada);
  await expect(create(ada)).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringContaining(first.id),
  });
  await world.run(ada.client.completeMission(first.id));
  const [own, other] = [await create(ada), await create(ben)];

  await world.run(ada.client.joinRoom((await world.run(ben.client.getInvite())).invite));
  await world.advance(10_000);
  expect(await names()).toEqual([own, other].map(({ id }) => `nightly#${id.slice(8, 12)}`));
  await world.run(ada.client.completeMission(own.id));
  expect(await names()).toEqual(['nightly']);
});

test('room create, join and use each set the default, and a mistyped read is refused', async () => {
  const { home, client } = await startDaemon();
  const defaultAfter = async (...args: string[]) => {
    expect(await cli(home, 'room', ...args)).toMatchObject({ code: 0 });
    return (await client.listRooms()).find((room) => room.default)?.name;
  };
  expect(await defaultAfter('create', 'team')).toBe('team');
  expect(await defaultAfter('join', 'lobby')).toBe('lobby');
  expect(await defaultAfter('use', 'team')).toBe('team');
  expect(await cli(home, 'chain', 'list', '--room', 'taem')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Did you mean "team"?'),
  });
  expect(await client.listRooms()).toHaveLength(3);
});

test.each(['its config file', 'a flag of its last start'])(
  "mcp with no daemon runs the home's node with the trust from %s",
  async (source) => {
    const [friend, stranger] = await Promise.all([startDaemon(['--room', 'pair']), startDaemon(['--room', 'pair'])]);
    const home = tempFolder();
    const isInFile = source === 'its config file';
    const peer = [friend, stranger].flatMap(({ addresses }) => addresses);
    const config = { name: 'ada', room: 'pair', peer, trust: isInFile ? friend.did : undefined };
    writeFileSync(join(home, 'config.json'), JSON.stringify(config));
    if (!isInFile) await (await startDaemon(['--trust', friend.did], home)).stop();
    await stranger.client.summon({ goal: 'From a stranger', steps: [task('t')] });
    await friend.client.summon({ goal: 'From a friend', steps: [task('t')] });

    const assistant = await startAssistant('2.x', home);
    await expect.poll(() => assistant.call('get_status'), PATIENTLY).toMatchObject({ name: 'ada', active_chains: 2 });
    const steps = await assistant.call('get_pending_steps', { max: 2, waitMs: 30_000 });
    expect(steps.map(({ goal }) => goal)).toEqual(['From a friend']);
  },
);
