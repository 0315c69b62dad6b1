/** Folders watched by a real daemon. A marker file that has fired shows that all before it have been seen. */
import { appendFileSync, chmodSync, mkdirSync, renameSync, symlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { folderWith, PLAN } from './support.js';

const ARGS = `args: { title: "event.type + ' ' + event.name + ' ' + event.text" }`;
const configWith = (keys: string) => `triggers:\n  inbox: { folder: in, ${ARGS}, ${keys} }`;

function watched(keys: string, files: Record<string, string> = {}) {
  const home = folderWith({ 'config.yaml': configWith(keys), 'plan.yaml': PLAN, 'in/': '', ...files });
  const at = (name: string) => join(home, 'in', name);
  const seen = new Set<string>();
  let markers = 0;

  /** What has fired since the last call. */
  async function fired({ client, log }: TestDaemon): Promise<unknown[]> {
    const marker = `zz-marker${++markers}.csv`;
    writeFileSync(at(marker), 'marker');
    await expect.poll(log, PATIENTLY).toContain(`${marker}: summoned`);
    const fresh = (await client.listChains()).filter(({ chain_id }) => !seen.has(chain_id) && seen.add(chain_id));
    const titles = await Promise.all(fresh.map(async ({ chain_id }) => (await client.getChain(chain_id)).args?.title));
    return titles.filter((title) => !String(title).includes('marker')).sort();
  }
  return { home, at, fired };
}

test('each new content fires once, across restarts, and what was there at first only if asked for', async () => {
  const keys = `summon: plan.yaml, settle: 100ms, pattern: ['*.csv', '!drafts/']`;
  const { home, at, fired } = watched(keys, { 'in/old.csv': 'old', 'in/drafts/': '' });
  const outside = folderWith({ 'private.csv': 'private' });
  let daemon = await startDaemon([], home);
  await expect.poll(daemon.log, PATIENTLY).toContain('leaving alone the 1 file already in');

  mkdirSync(at('sub'));
  writeFileSync(at('sub/a.csv'), Buffer.from('\ufeffé\r\n', 'utf16le'));
  for (const name of ['b.txt', '.b.csv', '~$b.csv', 'b.csv.part', 'drafts/b.csv']) writeFileSync(at(name), 'b');
  renameSync(at('b.csv.part'), at('b.csv'));
  symlinkSync(outside, at('linked'));
  symlinkSync(join(outside, 'private.csv'), at('link.csv'));
  chmodSync(at('old.csv'), 0o600);
  expect(await fired(daemon)).toEqual(['added b.csv b', 'added sub/a.csv é\n']);

  for (const content of ['c', 'b']) {
    writeFileSync(at('b.csv'), content);
    utimesSync(at('sub/a.csv'), new Date(), new Date());
    expect(await fired(daemon)).toEqual([`changed b.csv ${content}`]);
  }

  await daemon.stop('SIGKILL');
  writeFileSync(at('b.csv'), 'd');
  writeFileSync(at('e.csv'), 'e');
  daemon = await startDaemon([], home);
  expect(await fired(daemon)).toEqual(['added e.csv e', 'changed b.csv d']);

  renameSync(at(''), join(home, 'away'));
  await expect.poll(daemon.log, PATIENTLY).toContain('cannot list');
  renameSync(join(home, 'away'), at(''));
  expect(await fired(daemon)).toEqual([]);

  expect(await daemon.stop()).toMatchObject({ code: 0 });
  writeFileSync(join(home, 'config.yaml'), configWith(`${keys}, existing: true`));
  expect(await fired(await startDaemon([], home))).toEqual(['added old.csv old']);
});

test('a file that is written for longer than it takes to settle fires once, whole', async () => {
  const { home, at, fired } = watched('summon: plan.yaml, settle: 1s');
  const daemon = await startDaemon([], home);
  for (const name of ['a.csv~', '#a.csv#', '4913', 'a.csv.crdownload', 'a.tmp']) writeFileSync(at(name), 'temporary');
  for (let written = 0; written < 50; written++) {
    appendFileSync(at('a.csv'), 'x');
    await sleep(50);
  }
  expect(await fired(daemon)).toEqual([`added a.csv ${'x'.repeat(50)}`]);
});

test('a failed action is logged and tried again, and holds up no other file', async () => {
  const { home, at } = watched('run-mission: ingest, settle: 100ms');
  const { client, log } = await startDaemon([], home);
  writeFileSync(at('a.bin'), Buffer.from([0xff, 0, 1]));
  writeFileSync(at('b.csv'), 'b');
  await expect.poll(log, PATIENTLY).toContain('b.csv failed: This node has no live mission named "ingest"');
  const { id } = await client.createMission({
    name: 'ingest',
    goal: 'Ingest',
    cadence: 'manual',
    params: { title: { type: 'string', default: '' } },
    steps: [{ step_id: 'hold', wait_for: 'ci' }],
  });
  const args = () => client.getChain(`${id}.1`).then((chain) => chain.args, String);
  await expect.poll(args, PATIENTLY).toEqual({ title: 'added b.csv b' });
  await expect.poll(log, PATIENTLY).toContain('a.bin failed: args.title: event.text');
});
