/** The simulator's own faults. What it shares with the real ports is tested beside them. */
import { expect, test } from 'vitest';
import { Member, TOPIC, textsOf } from '../ports/member.js';
import { BareWorld, type WorldOptions } from './bare-world.js';
import { SILENCE_MS } from './switchboard.js';

const bytes = (text: string) => Buffer.from(text);

async function pair(options?: WorldOptions) {
  const world = new BareWorld(options);
  const start = async (name: string) => {
    const machine = world.machine(name);
    const ports = machine.boot();
    return { machine, ...ports, heard: await new Member(machine.identity, ports.network).start() };
  };
  const [a, b] = [await start('a'), await start('b')];
  a.network.keepConnected(b.machine.address);
  await world.until(() => a.heard.timesMet(b.machine) && b.heard.timesMet(a.machine));
  return { world, a, b };
}

test('a seed replays exactly, with its losses, repeats and reorderings', async () => {
  const run = async (seed: number) => {
    const { world, a, b } = await pair({ seed, faults: { loss: 0.2, duplication: 0.2, reordering: 0.2, skewMs: 1e6 } });
    for (let at = 0; at < 100; at++) a.network.send(b.machine.did, Uint8Array.of(at));
    await world.advance(1_000);
    return {
      order: b.heard.received.map(({ frame }) => frame.readUInt8()),
      now: a.clock.now(),
      drawn: a.entropy.bytes(8),
    };
  };
  const first = await run(1);
  expect(await run(1)).toEqual(first);
  expect(await run(2)).not.toEqual(first);
  expect(new Set(first.order).size).toBeLessThan(Math.min(100, first.order.length));
  expect(first.order).not.toEqual(first.order.toSorted((x, y) => x - y));
});

test('a crash takes timers, frames and unfinished writes with it', async () => {
  const { world, a, b } = await pair();
  const happened: string[] = [];
  await world.run(a.disk.write([['finished', bytes('1')]]));
  void a.disk.write([['unfinished', bytes('1')]]).then(() => happened.push('write'));
  void a.machine.delay(1).then(() => happened.push('delay'));
  a.network.send(b.machine.did, bytes('lost'));
  a.machine.crash();
  await world.advance(1_000);
  expect([happened, b.heard.received, b.heard.disconnects]).toEqual([[], [], [a.machine.did]]);
  expect([...a.machine.backup().keys()]).toEqual(['finished']);
});

test('a backup brings the old contents back, and a full drive refuses writes', async () => {
  const { world, a } = await pair();
  await world.run(a.disk.write([['key', bytes('old')]]));
  const backup = a.machine.backup();
  await world.run(a.disk.write([['key', bytes('new')]]));
  a.machine.restore(backup);
  const { disk } = a.machine.boot();
  a.machine.drive.isFull = true;
  await expect(world.run(disk.write([['key', bytes('newer')]]))).rejects.toMatchObject({ code: 'storage_failed' });
  expect(disk.get('key')).toEqual(bytes('old'));
});

test('a frozen process gets its timers and frames when it thaws, and is dropped if it takes too long', async () => {
  const { world, a, b } = await pair();
  const firedAt: number[] = [];
  const startMs = b.clock.monotonic();
  b.clock.after(10, () => firedAt.push(b.clock.monotonic() - startMs));
  b.machine.freeze();
  a.network.publish(TOPIC, bytes('held'));
  await world.advance(SILENCE_MS + 1);
  expect([firedAt, b.heard.gossiped, a.heard.disconnects]).toEqual([[], [], [b.machine.did]]);
  b.machine.thaw();
  await world.until(() => a.heard.timesMet(b.machine) === 2);
  expect([firedAt, textsOf(b.heard.gossiped)]).toEqual([[SILENCE_MS + 1], ['held']]);
});

test('in sleep the wall clock moves, while the monotonic clock and its timers stand still', async () => {
  const { world, a } = await pair();
  const [wallMs, monotonicMs] = [a.clock.now(), a.clock.monotonic()];
  const timer = a.machine.delay(500);
  await a.machine.sleep(3_600_000);
  await world.run(timer);
  expect([a.clock.now() - wallMs, a.clock.monotonic() - monotonicMs]).toEqual([3_600_500, 500]);
});

test('a partition loses frames one way or both, and the link returns when it heals', async () => {
  const { world, a, b } = await pair();
  world.partition([a.machine], [b.machine], { oneWay: true });
  a.network.send(b.machine.did, bytes('lost'));
  b.network.send(a.machine.did, bytes('heard'));
  await world.advance(2 * SILENCE_MS);
  expect([textsOf(a.heard.received), b.heard.received, a.heard.disconnects]).toEqual([['heard'], [], []]);

  world.partition([a.machine], [b.machine]);
  await world.until(() => a.heard.disconnects.length && b.heard.disconnects.length);
  await world.advance(60_000);
  expect(a.heard.timesMet(b.machine)).toBe(1);
  world.heal();
  await world.until(() => a.heard.timesMet(b.machine) === 2 && b.heard.timesMet(a.machine) === 2, { withinMs: 2_000 });
});

test('a wait that cannot end fails with its seed, and a throwing timer fails the wait', async () => {
  const { world, a } = await pair({ seed: 7 });
  await expect(world.run(new Promise(() => undefined), { withinMs: 50 })).rejects.toThrow(/50 virtual ms \(seed 7/);
  await expect(world.until(async () => false, { withinMs: 50 })).rejects.toThrow('did not hold');
  await expect(world.run(a.machine.delay(10, AbortSignal.abort('stop')))).rejects.toBe('stop');
  a.clock.after(1, () => {
    throw new Error('a bug');
  });
  await expect(world.advance(10)).rejects.toThrow('a bug');
});
