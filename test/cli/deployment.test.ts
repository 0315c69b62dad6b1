/** A daemon as docs/deployment.md runs it. */
import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { serveApi } from '../../src/api/server.js';
import { createNode } from '../../src/index.js';
import { cli, PATIENTLY, startCli, startDaemon, type TestDaemon, tempFolder } from '../support/daemon.js';
import { openEngine } from '../support/engine.js';

const home = tempFolder();
const tokenOf = () => readFileSync(join(home, 'api-token'), 'utf8').trim();
const entriesOf = (log: string): Record<string, unknown>[] =>
  log
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

let member: Awaited<ReturnType<typeof createNode>>;
let invite: string;
let daemon: TestDaemon;

beforeAll(async () => {
  member = await createNode({ name: 'member' });
  ({ invite } = await member.createRoom('lab'));
  writeFileSync(join(home, 'invite.txt'), `Here you are:\n> ${invite.replace(/.{60}/g, '$&\n> ')}\nSee you`);
  const exec = `if grep -q doomed; then exit 1; fi; echo "room=$SOCIETY_ROOM"`;
  writeFileSync(join(home, 'config.yaml'), `name: server\nroom-file: invite.txt\nlog-format: json\nexec: ${exec}\n`);
  daemon = await startDaemon([], home);
  await daemon.client.waitForPeers(1);
  return () => member.close();
});

async function runChain(goal: string, retries = 0) {
  const steps = [{ step_id: 'a', description: 'd', max_retries: retries, retry_delay_ms: 0 }];
  return daemon.client.waitForChain((await daemon.client.summon({ goal, steps })).chain_id);
}

test('the log is one JSON object to a line, whatever the room says, and the metrics count what happened', async () => {
  await runChain(`one\n{"event":"forged"}\u001b[2J\u2028 ${invite}`);
  await runChain('doomed', 1);
  await expect.poll(daemon.log, PATIENTLY).toContain('chain.failed');
  expect(entriesOf(daemon.log())).toEqual(
    expect.arrayContaining([
      expect.objectContaining({
        time: expect.stringMatching(/Z$/),
        level: 'info',
        event: 'node.ready',
        name: 'server',
      }),
      expect.objectContaining({ event: 'step.completed', step_id: 'a' }),
      expect.objectContaining({ event: 'chain.completed', goal: expect.stringMatching(/^one .*\[redacted\]/s) }),
      expect.objectContaining({ level: 'warning', event: 'chain.failed' }),
    ]),
  );
  for (const absent of ['\u001b', '\u2028', invite.slice(30, 50), '"debug"'])
    expect(daemon.log()).not.toContain(absent);

  expect((await fetch(`${daemon.api}/metrics`)).status).toBe(401);
  const response = await fetch(`${daemon.api}/metrics`, { headers: { authorization: `Bearer ${tokenOf()}` } });
  expect(response.headers.get('content-type')).toMatch(/^text\/plain; version=0\.0\.4/);
  const metrics = await response.text();
  expect(metrics.split('\n')).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^society_room_peers\{room_id="room_\w+",room="lab"\} 1$/),
      expect.stringMatching(/^process_resident_memory_bytes \d+/),
      'society_active_chains 0',
      'society_chains_total{outcome="completed"} 1',
      'society_chains_total{outcome="failed"} 1',
      'society_steps_total{outcome="completed"} 1',
      'society_steps_total{outcome="failed"} 1',
      'society_attempts_total{outcome="delivered"} 1',
      'society_attempts_total{outcome="undelivered"} 2',
    ]),
  );
  const page = readFileSync(new URL('../../docs/deployment.md', import.meta.url), 'utf8');
  for (const [, name] of metrics.matchAll(/^# TYPE (society_\w+)/gm)) expect(page).toContain(name);
});

test('no error shows an invite', async () => {
  const [head, tail] = [invite.slice(0, 100), invite.slice(100)];
  const empty = tempFolder();
  const failures = await Promise.all([
    cli(empty, 'start', '--room', head, tail),
    cli(empty, 'start', `--invite=${invite}`),
    cli(empty, 'mcp', '--room-file', invite),
    startCli(empty, ['start', '--log-format=json'], { SOCIETY_ROOM: head }).finished,
  ]);
  expect(failures).toMatchObject(
    [
      /in quotes/,
      /unknown option '--invite=\[invite\]'/,
      /Name the file/,
      /^\{.*node\.failed.*SOCIETY_ROOM.*damaged.*\}\n$/,
    ].map((message) => ({ code: 2, stdout: '', stderr: expect.stringMatching(message) })),
  );
  const headers = { authorization: `Bearer ${tokenOf()}` };
  const bodies = await Promise.all(
    Object.entries({
      getChain: { chain_id: invite },
      getStatus: { [invite]: 1 },
      joinRoom: { room: tail.slice(0, 99) },
    }).map(async ([name, input]) =>
      (await fetch(`${daemon.api}/v1/${name}`, { method: 'POST', headers, body: JSON.stringify(input) })).text(),
    ),
  );
  for (const body of bodies) expect(body).toMatch(/^\{"error"/);
  for (const text of [...bodies, ...failures.map(({ stderr }) => stderr)]) expect(text).not.toMatch(/[a-z2-7]{20}/);
});

test('a restored backup has the same identity, token and port, and gets its later work back from a member', async () => {
  const backup = join(tempFolder(), 'society.tgz');
  const samePort = ['--api-port', new URL(daemon.api).port];
  const before = { did: daemon.did, api: daemon.api, token: tokenOf() };
  await daemon.stop();
  expect(entriesOf(daemon.log()).at(-1)).toMatchObject({ event: 'node.stopped' });
  execFileSync('tar', ['-czf', backup, '-C', home, '.']);

  process.env.SOCIETY_ROOM = invite;
  daemon = await startDaemon(samePort, home).finally(() => delete process.env.SOCIETY_ROOM);
  const { chain_id, steps } = await runChain('after the backup');
  expect(steps[0]?.result?.memo).toBe('room=');
  await expect.poll(async () => (await member.getChain(chain_id)).status, PATIENTLY).toBe('completed');
  await daemon.stop();

  rmSync(home, { recursive: true });
  execFileSync('sh', ['-c', 'mkdir -m 700 "$1" && tar -xzpf "$0" -C "$1"', backup, home]);
  daemon = await startDaemon(samePort, home);
  expect({ did: daemon.did, api: daemon.api, token: tokenOf() }).toEqual(before);
  await expect.poll(async () => (await daemon.client.getChain(chain_id)).status, PATIENTLY).toBe('completed');
  expect(await runChain('after the restore')).toMatchObject({ status: 'completed' });
  expect(await daemon.client.verify(chain_id)).toMatchObject({ ok: true });
  expect((await daemon.client.getStatus()).problems).toEqual([]);
});

test('health needs no token, and fails once the node has closed', async () => {
  const engine = await openEngine({ listen: [] });
  const api = await serveApi(engine, { home: tempFolder() });
  const health = async () => {
    const response = await fetch(`${api.url}/health`);
    return [response.status, await response.json()];
  };
  try {
    expect(await health()).toEqual([200, { status: 'ok' }]);
    await engine.close();
    expect(await health()).toEqual([503, { status: 'stopping' }]);
  } finally {
    await Promise.all([api.close(), engine.close()]);
  }
});
