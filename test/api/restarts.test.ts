import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/api/connect.js';
import { noDaemon } from '../../src/api/connection.js';
import { type Endpoint, findEndpoint } from '../../src/api/home-files.js';
import { Transport } from '../../src/api/transport.js';
import { cli, PATIENTLY, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { startAssistant } from './mcp-client.js';

const plan = (step_id: string, fields = {}) => ({ goal: 'g', steps: [{ step_id, description: 'd', ...fields }] });

/** A program in which `client` is connected to the home. */
function startProgram(home: string, code: string) {
  const script = `
    import { connect } from ${JSON.stringify(new URL('../../dist/bundle/index.js', import.meta.url))};
    const client = await connect({ home: process.argv[1] });
    ${code}`;
  const child = spawn(process.execPath, ['--input-type=module', '--eval', script, home]);
  const output = { text: '' };
  for (const stream of [child.stdout, child.stderr])
    stream.on('data', (chunk) => {
      output.text += chunk;
    });
  onTestFinished(() => void child.kill('SIGKILL'));
  return { output, exited: once(child, 'close') };
}

async function connectQuietly(home: string, reconnectMs?: number) {
  const client = await connect({ home, reconnectMs, log: () => {} });
  onTestFinished(() => client.close());
  return client;
}

test('a worker, a wait and the events carry on across restarts, with a new port and token', async () => {
  let daemon = await startDaemon();
  const { home } = daemon;
  const worker = startProgram(home, 'client.work(({ step_id }) => "did " + step_id);');
  const client = await connectQuietly(home);
  const seen: string[] = [];
  void (async () => {
    for await (const event of client.events()) {
      if (event.type === 'connection' || (event.type === 'chain' && event.ended_at)) seen.push(event.status);
    }
  })();

  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    seen.length = 0;
    await expect.poll(async () => (await client.getStatus()).concurrency, PATIENTLY).toBe(1);
    const { chain_id } = await client.summon(plan(signal, { action: 'publish' }));
    const waiting = client.waitForChain(chain_id);
    await daemon.stop(signal);
    await expect(client.getStatus()).rejects.toMatchObject({ code: 'no_daemon' });
    rmSync(join(home, 'api-token'));
    daemon = await startDaemon(['--api-port', '0'], home);
    await expect.poll(() => client.listApprovals(), PATIENTLY).toHaveLength(1);
    await client.approve((await client.listApprovals())[0]?.id ?? '');
    expect((await waiting).steps[0]?.result?.memo).toBe(`did ${signal}`);
    await expect.poll(() => seen, PATIENTLY).toEqual(['lost', 'restored', 'completed']);
    expect(client.addresses).toEqual(daemon.addresses);
  }
  expect(worker.output.text).toMatch(/^(society-node: Lost the daemon.*\nsociety-node: The daemon .* is back\.\n){2}$/);
});

test('when the daemon stays away, waits and events fail with the reason, and a closed client lets its process end', async () => {
  const daemon = await startDaemon();
  const program = startProgram(
    daemon.home,
    `client.work(() => '');
    client.on('connection', () => client.close());
    await client.getStatus();
    console.log('ready');`,
  );
  await expect.poll(() => program.output.text, PATIENTLY).toContain('ready');
  const [hasty, patient] = [await connectQuietly(daemon.home, 300), await connectQuietly(daemon.home, 600_000)];
  const events = hasty.events();
  const waits = Promise.allSettled([hasty.waitForPeers(1), patient.waitForPeers(1, { timeoutMs: 2_000 })]);
  await daemon.stop('SIGKILL');

  expect((await events.next()).value).toMatchObject({ type: 'connection', status: 'lost' });
  await expect(events.next()).rejects.toMatchObject({ code: 'no_daemon' });
  expect(await waits).toMatchObject([{ reason: { code: 'no_daemon' } }, { reason: { code: 'no_daemon' } }]);
  expect(await program.exited).toEqual([0, null]);
});

test('a change whose answer was lost is not sent again', async () => {
  const home = tempFolder();
  let summons = 0;
  const server = createServer((request, response) => {
    if (request.url === '/v1/events') return void response.write('data: {"type":"hello"}\n\n');
    summons++;
    request.socket.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as { port: number }).port}`;
  writeFileSync(join(home, 'api.json'), JSON.stringify({ url, pid: process.pid }));
  writeFileSync(join(home, 'api-token'), 'token');
  await expect((await connectQuietly(home)).summon(plan('a'))).rejects.toMatchObject({
    code: 'no_daemon',
    message: expect.stringContaining('check whether it did'),
  });
  expect(summons).toBe(1);
});

test('summon --wait and an assistant follow a chain across a restart', async () => {
  const daemon = await startDaemon();
  const { home } = daemon;
  writeFileSync(join(home, 'plan.json'), JSON.stringify(plan('a')));
  const following = startCli(home, ['summon', '--file', join(home, 'plan.json'), '--wait']);
  const assistant = await startAssistant('2.x', home, []);
  await expect.poll(() => following.output.stderr, PATIENTLY).toContain('a waiting');
  const chain_id = (await daemon.client.listChains())[0]?.chain_id;
  const waiting = assistant.call('wait_for_chain', { chain_id });
  await assistant.call('get_status', {});

  await daemon.stop('SIGKILL');
  const { client } = await startDaemon([], home);
  await client.claimStep('a');
  await client.submitStep('a', { memo: 'Done.' });
  expect(await following.finished).toEqual({
    code: 0,
    stdout: 'Done.\n',
    stderr: expect.stringMatching(/Lost the daemon[\s\S]*is back/),
  });
  expect(await waiting).toMatchObject({ status: 'completed' });
});

test('a suspended daemon gives every client a reason, while a wait on a quiet or a busy one goes on', async () => {
  const [suspended, quiet] = await Promise.all([startDaemon(), startDaemon()]);
  const client = await connectQuietly(suspended.home);
  client.work(() => 'done');
  const events = client.events();
  await client.getStatus();
  const { chain_id } = await quiet.client.summon(plan('slow'));
  const quietWait = quiet.client.waitForChain(chain_id);

  // This daemon computes, and so answers nothing, until a file appears.
  const busyHome = tempFolder();
  const busy = startCli(busyHome, ['start'], {
    NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(`
      import { existsSync } from 'node:fs';
      process.on('SIGUSR2', () => { console.log('computing'); while (!existsSync(${JSON.stringify(join(busyHome, 'enough'))})); });`).replaceAll(
      "'",
      '%27',
    )}`,
  });
  await expect.poll(async () => (await cli(busyHome, 'status')).code, PATIENTLY).toBe(0);
  const busyClient = await connectQuietly(busyHome);
  busy.child.kill('SIGUSR2');
  await expect.poll(() => busy.output.stdout, PATIENTLY).toContain('computing');
  const busyCall = busyClient.getStatus();

  process.kill(suspended.pid, 'SIGSTOP');
  try {
    const reason = { code: 'unavailable', message: expect.stringContaining(`kill -CONT ${suspended.pid}`) };
    const [status, ...calls] = await Promise.all([
      cli(suspended.home, 'status'),
      client.listChains().catch((error) => error),
      client.waitForPeers(1).catch((error) => error),
    ]);
    expect(status).toEqual({ code: 1, stdout: '', stderr: reason.message });
    expect(calls).toMatchObject([reason, reason]);
    expect((await events.next()).value).toEqual({ type: 'connection', status: 'lost', message: reason.message });
  } finally {
    process.kill(suspended.pid, 'SIGCONT');
    writeFileSync(join(busyHome, 'enough'), '');
  }

  expect((await events.next()).value).toMatchObject({ type: 'connection', status: 'restored' });
  expect(await client.waitForChain((await client.summon(plan('after'))).chain_id)).toMatchObject({
    status: 'completed',
  });
  expect(await busyCall).toMatchObject({ did: busyClient.did });
  await quiet.client.cancelChain(chain_id);
  expect(await quietWait).toMatchObject({ status: 'cancelled' });
});

test('a step fails at the fourth crash of its worker or its session, and clean stops cost nothing', async () => {
  const { client, home } = await startDaemon();
  const stepOf = async (id: string) => (await client.getChain(id)).steps[0];
  const failed = { status: 'failed', reason: expect.stringContaining('4 times') };

  const ofWorker = (await client.summon(plan('worked', { max_retries: 0 }))).chain_id;
  for (let stops = 0; stops < 5; stops++) {
    const other = await connect({ home });
    await new Promise((started) =>
      other.work((_, { signal }) => {
        started(true);
        return once(signal, 'abort').then(String);
      }),
    );
    await other.close();
  }
  for (let crashes = 0; crashes < 4; crashes++) {
    const { exited } = startProgram(home, `client.work(() => process.kill(process.pid, 'SIGKILL'));`);
    expect(await exited).toEqual([null, 'SIGKILL']);
  }
  await expect.poll(() => stepOf(ofWorker), PATIENTLY).toMatchObject(failed);

  const byHand = (await client.summon(plan('taken', { max_retries: 0 }))).chain_id;
  const endpoint = (await findEndpoint(home)) as Endpoint;
  for (const ending of [...Array(4).fill('end'), ...Array(4).fill('hang up')]) {
    const session = new Transport(endpoint, () => noDaemon(home));
    await session.openSession();
    expect(await session.post('getPendingSteps', { waitMs: 30_000 })).toMatchObject([{ step_id: 'taken' }]);
    if (ending === 'end') await session.endSession();
    session.close();
  }
  await expect.poll(() => stepOf(byHand), PATIENTLY).toMatchObject(failed);
});
