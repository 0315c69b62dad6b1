/** Real processes and the real exporter, against a receiver on loopback. */
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { secretsInVariable } from '../../src/secrets/variables.js';
import { traceSettingsOf } from '../../src/traces/settings.js';
import { cli, PATIENTLY, SANDBOX_IF_ANY, startCli, startDaemon, tempFolder } from '../support/daemon.js';
import { review, stepOf, task } from '../support/sim.js';
import { startReceiver } from './receiver.js';

const BUNDLE = new URL('../../dist/bundle/', import.meta.url);
const KEY = 'plainwordsasakey';

/** Runs a chain in a program that embeds a node, and reports what would keep that program alive after `close()`. */
async function embedded(env: NodeJS.ProcessEnv, flags: string[] = []) {
  const script = `
    import { createNode } from ${JSON.stringify(new URL('index.js', BUNDLE))};
    const node = await createNode({ name: 'solo', rooms: ['lab'], listen: [] });
    const notices = [];
    node.on('notice', ({ message }) => /trace|OTEL/i.test(message) && notices.push(message));
    node.work(() => 'done');
    const { chain_id } = await node.summon({ goal: 'g', steps: [{ step_id: 'a', description: 'd' }] });
    const { status } = await node.waitForChain(chain_id);
    await node.close();
    const timers = process.getActiveResourcesInfo().filter((name) => name === 'Timeout');
    console.log(JSON.stringify({ chain_id, status, notices, timers }));`;
  const args = [...flags, '--input-type=module', '--eval', script];
  // The exporter would wait for longer than the test does, so a request that outlived the node would fail the test.
  const options = { env: { ...process.env, OTEL_EXPORTER_OTLP_TIMEOUT: '600000', ...env }, timeout: 50_000 };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, options);
  return { ...JSON.parse(stdout), stderr };
}

test('a chain on three daemons is one trace, whose commands get their spans and never the headers', async () => {
  const receiver = await startReceiver();
  const env = {
    ...receiver.env,
    OTEL_EXPORTER_OTLP_HEADERS: `x-vendor-team=${KEY}`,
    OTEL_SERVICE_NAME: 'orders',
    OTEL_RESOURCE_ATTRIBUTES: 'team=search',
  };
  const lead = await startDaemon(['--name', 'lead'], undefined, env);
  const { invite } = await lead.client.getInvite();
  const member = (...flags: string[]) => startDaemon(flags, undefined, { ...env, SOCIETY_ROOM: invite });
  const show = `echo "$TRACEPARENT [$OTEL_EXPORTER_OTLP_HEADERS] ${KEY}"`;
  await Promise.all([member('--name', 'ada', '--exec', show), member('--name', 'bob', '--command', `test=${show}`)]);
  const steps = [task('draft'), review('check', ['draft'], { run: 'test' })];
  const chain = await lead.client.waitForChain((await lead.client.summon({ goal: 'g', steps })).chain_id);

  await expect.poll(() => receiver.spans().length, PATIENTLY).toBe(3);
  const [draft, check, root] = receiver.spans();
  expect([draft?.name, check?.name, root?.name]).toEqual(['invoke_agent ada', 'execute_tool test', 'invoke_workflow']);
  expect(root).toMatchObject({
    traceId: chain.chain_id.replace('chain_', ''),
    startTimeUnixNano: `${chain.created_at}000000`,
    endTimeUnixNano: `${chain.ended_at}000000`,
    resource: { 'service.name': 'orders', team: 'search', 'service.instance.id': lead.did },
  });
  for (const [id, span] of Object.entries({ draft, check })) {
    expect(span).toMatchObject({ traceId: root?.traceId, parentSpanId: root?.spanId });
    expect(stepOf(chain, id).result?.memo).toContain(`00-${root?.traceId}-${span?.spanId}-01 [] [redacted]`);
  }
  expect(check?.attributes).toMatchObject({ 'gen_ai.tool.name': 'test', 'gen_ai.agent.name': 'bob' });
  expect(receiver.requests[0]).toMatchObject({ path: '/v1/traces', headers: { 'x-vendor-team': KEY } });
});

test('run sends its trace before it exits, and passes on the warning of a collector that refuses it', async () => {
  const receiver = await startReceiver(401);
  const plan = join(tempFolder(), 'plan.json');
  writeFileSync(plan, JSON.stringify({ goal: 'g', steps: [{ step_id: 'a', run: 'hello' }] }));
  const args = ['run', plan, '--command', 'hello=echo hello', ...SANDBOX_IF_ANY];
  const { code, stderr } = await startCli(tempFolder(), args, receiver.env).finished;
  expect(code).toBe(0);
  expect(receiver.spans().map(({ name }) => name)).toEqual(['execute_tool hello', 'invoke_workflow']);
  expect(stderr.match(/.*Traces.*/g)).toEqual([
    `warning: Traces are not being exported: the collector at ${receiver.url} answered 401. Steps are not affected.`,
  ]);
});

test('an embedded node sends protobuf by default, to the traces endpoint as it is written', async () => {
  const { url, requests } = await startReceiver();
  const env = { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${url}/own`, OTEL_RESOURCE_ATTRIBUTES: 'no value' };
  const { chain_id, notices } = await embedded(env);
  expect(notices).toEqual([expect.stringContaining('OTEL_RESOURCE_ATTRIBUTES is ignored')]);
  expect(requests[0]).toMatchObject({ path: '/own', headers: { 'content-type': 'application/x-protobuf' } });
  const sent = Buffer.concat(requests.map(({ body }) => body));
  for (const part of ['invoke_agent solo', 'invoke_workflow', Buffer.from(chain_id.slice(-32), 'hex')])
    expect(sent.includes(part)).toBe(true);
});

test.for([
  ['absent', /cannot be reached \(ECONNREFUSED\)/],
  [503, /is busy/],
  ['never', /did not answer before the node stopped/],
] as const)('a collector that fails (%s) gives one warning, and leaves nothing running', async ([how, warning]) => {
  const receiver = await startReceiver(how === 'absent' ? 200 : how);
  if (how === 'absent') receiver.close();
  expect(await embedded(receiver.env)).toMatchObject({
    status: 'completed',
    notices: [expect.stringMatching(warning)],
    timers: [],
  });
});

test('a header that is written as in HTTP is named as the fault, and is not quoted', async () => {
  const { env } = await startReceiver();
  const { notices } = await embedded({ ...env, OTEL_EXPORTER_OTLP_HEADERS: `Authorization: Basic ${KEY}=a` });
  expect(notices).toEqual([expect.stringContaining('OTEL_EXPORTER_OTLP_HEADERS must be a list')]);
  expect(notices[0]).not.toContain(KEY);
});

test('with no endpoint, neither the exporter nor the tracer is loaded', async () => {
  const chunks = readdirSync(BUNDLE).filter(
    (name) => name.endsWith('.js') && /OTel-OTLP|invoke_workflow/.test(readFileSync(new URL(name, BUNDLE), 'utf8')),
  );
  const asUrl = (code: string) => `data:text/javascript,${encodeURIComponent(code)}`;
  const hooks = `import { writeSync } from 'node:fs';
    export const load = (url, context, next) => (writeSync(2, url + '\\n'), next(url, context));`;
  const flags = [
    '--import',
    asUrl(`import { register } from 'node:module'; register(${JSON.stringify(asUrl(hooks))});`),
  ];
  const loadedWith = async (env: NodeJS.ProcessEnv) => {
    const { stderr } = await embedded(env, flags);
    return chunks.filter((name) => stderr.includes(name));
  };
  expect(await loadedWith({})).toEqual([]);
  expect(await loadedWith((await startReceiver()).env)).toHaveLength(2);
});

test('no flag gives a command the headers', async () => {
  const { code, stderr } = await cli(tempFolder(), 'start', '--exec', 'true', '--env', 'OTEL_EXPORTER_OTLP_HEADERS');
  expect([code, stderr]).toEqual([2, expect.stringContaining('no command gets it')]);
});

test('a header is a secret as it is written and as it is sent, unless it only names a project', () => {
  const list = `Authorization=Api-Token%20${KEY}==, x-vendor-dataset=my-own-project`;
  expect(secretsInVariable('OTEL_EXPORTER_OTLP_TRACES_HEADERS', list)).toEqual([
    `Api-Token%20${KEY}==`,
    `Api-Token ${KEY}==`,
    `${KEY}==`,
  ]);
});

const [ENDPOINT, PROTOCOL] = ['OTEL_EXPORTER_OTLP_ENDPOINT', 'OTEL_EXPORTER_OTLP_PROTOCOL'];

test.for<[NodeJS.ProcessEnv, string | undefined]>([
  [{ [ENDPOINT]: ' ' }, undefined],
  [{ OTEL_SDK_DISABLED: 'TRUE' }, undefined],
  [{ OTEL_TRACES_EXPORTER: 'none' }, undefined],
  [{ OTEL_SDK_DISABLED: 'false' }, 'http/protobuf http://127.0.0.1:1/v1/traces'],
  [{ [ENDPOINT]: 'https://127.0.0.1/otel/?a=1\r' }, 'http/protobuf https://127.0.0.1/otel/v1/traces?a=1'],
  [{ [PROTOCOL]: 'grpc', OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'http/json' }, 'http/json http://127.0.0.1:1/v1/traces'],
  [{ [PROTOCOL]: 'grpc' }, `${PROTOCOL} must be http/protobuf or http/json, which most collectors take on port 4318`],
  [{ [ENDPOINT]: 'localhost:4318' }, `${ENDPOINT} must be a URL, such as http://127.0.0.1:4318`],
])('the variables %j', ([env, expected]) => {
  const settings = traceSettingsOf({ [ENDPOINT]: 'http://127.0.0.1:1', ...env });
  expect(settings && ('fault' in settings ? settings.fault : `${settings.protocol} ${settings.url}`)).toBe(expected);
});
