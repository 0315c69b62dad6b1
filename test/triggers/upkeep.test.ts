/** What triggers remember, in backups and over time, and how they find a chain. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { backupOf } from '../../src/backup/contents.js';
import { BackupReader } from '../../src/backup/format.js';
import { restoreHome } from '../../src/backup/restore.js';
import { targetsOf } from '../../src/cli/triggers/actions.js';
import { TriggerStore } from '../../src/cli/triggers/store.js';
import { task, team } from '../plans/support.js';
import { cli, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';
import { folderWith, PLAN } from './support.js';

test('a restored home fires for the files that arrived since its backup, and for no others', async () => {
  const folder = folderWith({
    'config.yaml': 'triggers:\n  inbox: { folder: in, summon: plan.yaml, settle: 100ms, args: { title: event.name } }',
    'plan.yaml': PLAN,
    'in/': '',
  });
  const start = (home: string) => startDaemon(['--config', join(folder, 'config.yaml')], home);
  const [home, restored, file] = [tempFolder(), tempFolder(), join(tempFolder(), 'backup')];
  let daemon = await start(home);
  writeFileSync(join(folder, 'in/a.txt'), 'a');
  await expect.poll(daemon.log, PATIENTLY).toContain('a.txt: summoned');
  expect((await cli(home, 'backup', file)).stdout).toMatch(/^Backed up(?!.*trigger-store)/s);
  await daemon.stop();

  writeFileSync(join(folder, 'in/b.txt'), 'b');
  await cli(restored, 'restore', file);
  daemon = await start(restored);
  await expect.poll(daemon.log, PATIENTLY).toContain('b.txt: summoned');
  expect(daemon.log()).not.toContain('a.txt: summoned');
  await daemon.stop();

  const stopped = await TriggerStore.open(home);
  expect(await stopped.deliveries.all()).toEqual(new Map());
  const delivery = { targets: ['chain'], isDone: true };
  await stopped.deliveries.set('webhook', delivery);
  await stopped.close();
  const third = tempFolder();
  await restoreHome(third, new BackupReader(Readable.from([await buffer(backupOf(home))]), 'The backup'));
  const store = await TriggerStore.open(third);
  expect(await store.deliveries.get('webhook')).toEqual(delivery);
  await store.close();
});

test('a match reads no result that is much larger than the arguments', async () => {
  const { a, summon, when, run } = await team(() => 'Long. '.repeat(5_000));
  const steps = [task('build'), { step_id: 'ci', wait_for: 'go' }];
  const title = 't'.repeat(3_000);
  const id = await summon(steps, { params: { title: { type: 'string' } }, args: { title } });
  await summon(steps);
  await when(id, (chain) => chain.steps[0].status === 'completed');
  const read: string[] = [];
  const getChain = async (...given) => {
    const chain = await a.client.getChain(...given);
    read.push(JSON.stringify(chain));
    return chain;
  };
  const client = { did: a.did, listChains: () => a.client.listChains(), getChain };
  const action = { is: 'signal', name: 'go', to: { match: { title: 'event.title' } } };
  expect(await run(targetsOf(client, action, { title }))).toEqual([id]);
  expect(read.some((text) => text.includes('Long. Long.'))).toBe(false);
});
