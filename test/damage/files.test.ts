/** What the check before LevelDB opens takes for damage, and what it does not. */
import { randomBytes } from 'node:crypto';
import {
  appendFileSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ifWhole, withChecksum } from '../../src/state/checksum.js';
import { openLevelDisk } from '../../src/state/level-disk.js';
import { readFolder } from '../../src/state/leveldb/folder-reader.js';
import { surveyFolder } from '../../src/state/leveldb/survey.js';
import { tempFolder } from '../support/daemon.js';
import { runScript } from '../support/script.js';
import { filesIn, flipBit, largest } from './support.js';

const put = (key: string, value: string | Buffer) => [key, withChecksum(key, Buffer.from(value))] as const;
const faultsIn = async (folder: string) => (await surveyFolder(folder)).faults;

async function written(folder: string, ...batches): Promise<string> {
  const disk = await openLevelDisk(folder);
  for (const batch of batches) await disk.write(batch);
  await disk.close();
  return folder;
}

function copyOf(folder: string): string {
  const copy = join(tempFolder(), 'store');
  cpSync(folder, copy, { recursive: true });
  return copy;
}

async function contentsOf(disk) {
  const entries: [string, string][] = [];
  for await (const [key, value] of disk.entries()) entries.push([key, Buffer.from(value).toString('hex')]);
  return entries;
}

/** A table, and a write-ahead log of three batches. */
async function small(): Promise<string> {
  const folder = await written(join(tempFolder(), 'store'), [put('a', 'text '.repeat(30)), put('b', 'old')]);
  return written(folder, [put('b', 'new')], [put('c', 'third')], [put('d', 'last')]);
}

test('the files are read as LevelDB reads them, through compactions, deletions and a change of log', async () => {
  const folder = join(tempFolder(), 'store');
  for (let round = 0; round < 3; round++) {
    const disk = await openLevelDisk(folder);
    for (let n = 0; n < 60; n++) {
      const value = n % 3 === 0 ? randomBytes(n * 1_100) : `${round} repeats `.repeat(n * 40);
      await disk.write([put(`key/${(n * 7 + round) % 50}`, value), [`key/${(n * 11) % 50}`, undefined]]);
      if (round === 1 && n % 25 === 0) await disk.compact('key/');
    }
    await disk.checkFiles();
    const expected = await contentsOf(disk);
    await disk.close();
    const read = await readFolder(folder);
    expect(read.faults).toEqual([]);
    expect(await contentsOf(read)).toEqual(expected);
  }
  halveLog(folder);
  expect(await faultsIn(folder)).not.toEqual([]);
});

function halveLog(folder: string): void {
  const log = largest(folder, '.log');
  truncateSync(log, statSync(log).size >> 1);
}

test('a flipped bit in any byte that LevelDB reads is found, and never gives a wrong value', async () => {
  const folder = await small();
  const truth = new Map([...(await contentsOf(await readFolder(folder)))]);
  const old = Buffer.from(put('b', 'old')[1]).toString('hex');
  for (const name of readdirSync(folder).filter((one) => /CURRENT|MANIFEST|\d\.(ldb|log)/.test(one))) {
    const path = join(folder, name);
    const { size } = statSync(path);
    for (let at = 0; at < size; at++) {
      flipBit(path, at, at % 8);
      const read = await readFolder(folder);
      const found = await contentsOf(read);
      // A table's footer is padded.
      const isPadding = name.endsWith('.ldb') && at > size - 48 && at < size - 8;
      if (!isPadding) expect(read.faults, `${name} at ${at}`).not.toEqual([]);
      if (read.gaps.length === 0) expect(found, `${name} at ${at}`).toEqual([...truth]);
      for (const [key, value] of found) expect([truth.get(key), old]).toContain(value);
      // Damage to one batch does not take those after it.
      if (name.endsWith('.log')) expect(found.length, `${name} at ${at}`).toBeGreaterThanOrEqual(truth.size - 1);
      flipBit(path, at, at % 8);
    }
  }
});

test('a log or manifest that is cut at any length, or any file that is missing, is refused and left alone', async () => {
  const whole = await small();
  for (const name of readdirSync(whole).filter((one) => /CURRENT|MANIFEST|\d\.(ldb|log)/.test(one))) {
    const folder = copyOf(whole);
    for (let size = statSync(join(folder, name)).size - 1; size >= 0; size--) {
      truncateSync(join(folder, name), size);
      expect(await faultsIn(folder), `${name} cut to ${size}`).not.toEqual([]);
    }
    rmSync(join(folder, name));
    const before = filesIn(folder);
    await expect(openLevelDisk(folder)).rejects.toThrow('The store is damaged');
    expect(filesIn(folder)).toEqual(before);
  }
});

test('a write that a power cut tore is not damage', async () => {
  const folder = join(tempFolder(), 'store');
  const disk = await openLevelDisk(folder);
  await disk.write([put('synced', 'yes')]);
  const before = copyOf(folder);
  await disk.write([put('torn', randomBytes(100_000))]);
  await disk.close();
  const tail = readFileSync(largest(folder, '.log')).subarray(statSync(largest(before, '.log')).size);
  const holed = Buffer.from(tail).fill(0, 4_096, 8_192);
  for (const torn of [tail.subarray(0, 3), tail.subarray(0, 50_000), Buffer.alloc(5_000), holed]) {
    const copy = copyOf(before);
    appendFileSync(largest(copy, '.log'), torn);
    const opened = await openLevelDisk(copy);
    expect((await contentsOf(opened)).map(([key]) => key)).toEqual(['synced']);
    await opened.close();
  }
});

test('with no mark, as in a store of format 1, a flipped bit in the last batch is still found', async () => {
  const folder = await small();
  rmSync(join(folder, 'SYNCED'));
  expect(await faultsIn(folder)).toEqual([]);
  flipBit(largest(folder, '.log'), readFileSync(largest(folder, '.log')).indexOf('last'));
  expect(await faultsIn(folder)).not.toEqual([]);
});

test('a store that another process has open is in use, however damaged it looks', async () => {
  const folder = await small();
  const disk = await openLevelDisk(folder);
  writeFileSync(join(folder, 'CURRENT'), 'rubbish');
  const code = await runScript(`
    import { openLevelDisk } from './src/state/level-disk.ts';
    console.log(await openLevelDisk(${JSON.stringify(folder)}).catch((error) => error.code));
  `);
  await disk.close();
  expect(code).toBe('home_locked');
});

test('a table that is deleted from an open store fails a check', async () => {
  const folder = await written(join(tempFolder(), 'store'), [put('a', 'text')]);
  const disk = await openLevelDisk(folder);
  rmSync(largest(folder, '.ldb'));
  await expect(disk.checkFiles()).rejects.toThrow(/\d+\.ldb is missing/);
  await disk.close();
});

test('a checksum binds a value to its key, even an empty one', () => {
  for (const value of [new Uint8Array(), Buffer.from('value')]) {
    const stored = withChecksum('a', value);
    expect([ifWhole('a', stored)?.length, ifWhole('b', stored)]).toEqual([value.length, undefined]);
  }
});
