import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { Notification } from '../../src/cli/notify/notification.js';
import { cli, isRunning, PATIENTLY, startDaemon, tempFolder } from '../support/daemon.js';

test('a daemon calls its webhook and its command, keeps its secrets, and ends the command as it stops', async () => {
  const posts: (Notification & { path?: string })[] = [];
  const statuses = [503, 200, 307];
  const server = createServer(async (request, response) => {
    posts.push({ ...((await json(request)) as Notification), path: request.url });
    response.writeHead(statuses.shift() ?? 200, { location: '/elsewhere' }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close();
  });

  const home = tempFolder();
  const read = (name: string) => (existsSync(join(home, name)) ? readFileSync(join(home, name), 'utf8') : '');
  const command = `cd ${home}; env | grep s3c.et > env; tee -a told | grep -q '"kind":"completed"' || exit 0; echo $$ > pid; exec sleep 600`;
  writeFileSync(join(home, 'config.json'), JSON.stringify({ 'notify-exec': command }));
  vi.stubEnv('SOCIETY_NOTIFY_URL', `http://127.0.0.1:${(server.address() as AddressInfo).port}/s3cret`);
  vi.stubEnv('SOCIETY_ROOM', 's3cRet');
  for (const name of ['SOME_API_KEY', 'SOCIETY_A2A_TOKEN', 'OTEL_EXPORTER_OTLP_HEADERS']) vi.stubEnv(name, 's3cret');
  const daemon = await startDaemon([], home);
  daemon.client.work(() => 'Posted');
  const steps = [{ step_id: 'post', description: 'Post it', action: 'publish' }];
  const { id } = await daemon.client.createMission({ goal: 'Ship', steps, maxCycles: 1 });

  await expect.poll(() => posts.length, PATIENTLY).toBe(2);
  expect(posts[1]).toEqual(posts[0]);
  expect(posts[0]).toMatchObject({ mission_id: id, step_id: 'post', action: 'publish', approvers: [daemon.did] });
  await daemon.client.approve(posts[0]?.approval_id ?? '');
  await expect.poll(() => posts.length === 4 && read('pid'), PATIENTLY).toBeTruthy();
  const kinds = ['approval', 'approval', 'cycle', 'completed'];
  expect(posts).toMatchObject(kinds.map((kind) => ({ kind, path: '/s3cret' })));
  const lines = read('told').trim().split('\n');
  expect(posts.slice(1)).toMatchObject(lines.map((line) => JSON.parse(line)));

  expect(await daemon.stop()).toMatchObject({ code: 0 });
  expect(isRunning(Number(read('pid')))).toBe(false);
  expect(daemon.log()).toMatch(/answered 503[\s\S]*redirects are not followed/);
  expect(daemon.log()).not.toContain('s3cret');
  expect(read('env')).toBe('');
  expect(read('notified-exec.json')).toContain(`${id}.1:cycle`);
  expect(read('notified-exec.json')).not.toContain(`${id}:completed`);
});

test('bad flags are refused, without quoting the URL', async () => {
  const mistakes = ['--notify-url=ftp://127.0.0.1/s3cret', '--notify-on=cycle', '--notify-on=lunch'];
  for (const { code, stderr } of await Promise.all(mistakes.map((flag) => cli(tempFolder(), 'start', flag)))) {
    expect([code, stderr]).toEqual([2, expect.stringContaining('--notify-')]);
    expect(stderr).not.toContain('s3cret');
  }
});
