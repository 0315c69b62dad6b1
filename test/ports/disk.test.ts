import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import type { Disk } from '../../src/state/disk.js';
import { openLevelDisk, openMemoryDisk } from '../../src/state/level-disk.js';
import { BareWorld } from '../sim/bare-world.js';
import { tempFolder } from '../support/daemon.js';
import { runScript } from '../support/script.js';

const bytes = (text: string) => Buffer.from(text);
const textOf = (value: Uint8Array | undefined) => value && Buffer.from(value).toString();

async function closing(opening: Promise<Disk>): Promise<Disk> {
  const disk = await opening;
  onTestFinished(() => disk.close());
  return disk;
}

function simulatedDisk(): Disk {
  const world = new BareWorld({ faults: { writeMs: [1, 50] } });
  const { disk } = world.machine('a').boot();
  return {
    get: (key) => disk.get(key),
    scan: (prefix) => world.run(disk.scan(prefix)),
    write: (batch) => world.run(disk.write(batch)),
    close: () => world.run(disk.close()),
  };
}

describe.each<[string, () => Promise<Disk>]>([
  ['LevelDB', () => closing(openLevelDisk(tempFolder()))],
  ['memory', () => closing(openMemoryDisk())],
  ['simulated', async () => simulatedDisk()],
])('the %s disk', (_name, open) => {
  test('reads what was written, and nothing else', async () => {
    const disk = await open();
    const large = Buffer.alloc(4 * 1024 * 1024, 7);
    await disk.write([
      ['a', bytes('1')],
      ['empty', new Uint8Array()],
      ['large', large],
    ]);
    expect(['a', 'empty', 'b'].map((key) => textOf(disk.get(key)))).toEqual(['1', '', undefined]);
    expect(large.equals(disk.get('large') ?? new Uint8Array())).toBe(true);
  });

  test('applies a batch in order, deletions included', async () => {
    const disk = await open();
    await disk.write([
      ['a', bytes('1')],
      ['b', bytes('1')],
    ]);
    await disk.write([
      ['a', undefined],
      ['b', undefined],
      ['b', bytes('2')],
      ['never', undefined],
    ]);
    await disk.write([]);
    expect([textOf(disk.get('a')), textOf(disk.get('b'))]).toEqual([undefined, '2']);
  });

  test('scans exactly a prefix, in the order of UTF-8 bytes', async () => {
    const disk = await open();
    const inside = ['log/', 'log/10', 'log/9', 'log/é', 'log/\uffff', 'log/😀'];
    await disk.write(['log', 'log0', ...inside.toReversed()].map((key) => [key, bytes(key)]));
    const found = await disk.scan('log/');
    expect(found.map(([key, value]) => [key, textOf(value)])).toEqual(inside.map((key) => [key, key]));
    expect(await disk.scan('')).toHaveLength(inside.length + 2);
    expect(await disk.scan('none')).toEqual([]);
  });

  test('finishes its writes as it closes, and then refuses by name', async () => {
    const disk = await open();
    await Promise.all([disk.write([['a', bytes('1')]]), disk.close(), disk.close()]);
    expect(() => disk.get('a')).toThrow(expect.objectContaining({ code: 'closed' }));
    await expect(disk.write([])).rejects.toMatchObject({ code: 'closed' });
    await expect(disk.scan('')).rejects.toMatchObject({ code: 'closed' });
  });
});

describe('LevelDB', () => {
  const openElsewhere = (path: string) =>
    runScript(`
      import { openLevelDisk } from './src/state/level-disk.ts';
      console.log(await openLevelDisk(${JSON.stringify(path)}).then((disk) => disk.get('a') + '', (error) => error.code));
    `);

  test('refuses a second open by any path, and keeps the first lock against other processes', async () => {
    const [path, alias] = [join(tempFolder(), 'store'), join(tempFolder(), 'alias')];
    const disk = await openLevelDisk(path);
    await disk.write([['a', bytes('kept')]]);
    symlinkSync(path, alias);
    await expect(openLevelDisk(path)).rejects.toMatchObject({ code: 'home_locked' });
    await expect(openLevelDisk(alias)).rejects.toMatchObject({ code: 'home_locked' });
    expect(await openElsewhere(path)).toBe('home_locked');

    await disk.close();
    expect(await openElsewhere(path)).toBe('kept');
    expect(textOf((await closing(openLevelDisk(alias))).get('a'))).toBe('kept');
  });

  test('compacts while it is written to, and keeps exactly what was not deleted', async () => {
    const disk = await closing(openLevelDisk(tempFolder()));
    await disk.write(['log/a', 'log/b', 'other'].map((key) => [key, bytes('1')]));
    await disk.write([['log/a', undefined]]);
    await Promise.all([disk.compact('log/'), disk.write([['log/c', bytes('1')]])]);
    expect((await disk.scan('')).map(([key]) => key)).toEqual(['log/b', 'log/c', 'other']);
  });

  test('lets one of two simultaneous opens through', async () => {
    const path = tempFolder();
    const outcomes = await Promise.allSettled([closing(openLevelDisk(path)), closing(openLevelDisk(path))]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  });

  test('names a damaged store, each time it is asked', async () => {
    const path = tempFolder();
    writeFileSync(join(path, 'CURRENT'), 'rubbish');
    await expect(openLevelDisk(path)).rejects.toMatchObject({ code: 'storage_failed' });
    await expect(openLevelDisk(path)).rejects.toThrow(path);
  });
});
