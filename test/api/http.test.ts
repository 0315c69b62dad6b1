import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { fromJsonSchema } from '@modelcontextprotocol/server';
import { Validator } from '@seriousme/openapi-schema-validator';
import { beforeAll, expect, test } from 'vitest';
import { Holders } from '../../src/api/holders.js';
import { MAX_BODY_BYTES } from '../../src/api/wire.js';
import { OPERATIONS } from '../../src/operations/table.js';
import { PATIENTLY, startDaemon, type TestDaemon } from '../support/daemon.js';
import { openEngine } from '../support/engine.js';

let daemon: TestDaemon;
let authorization: string;
beforeAll(async () => {
  daemon = await startDaemon();
  authorization = `Bearer ${readFileSync(join(daemon.home, 'api-token'), 'utf8').trim()}`;
});

/** On `node:http`, since `fetch` does not let a caller set Host. */
async function post(path: string, headers: Record<string, string>, body?: object): Promise<IncomingMessage> {
  const sent = request(`${daemon.api}/v1/${path}`, { method: 'POST', headers, agent: false });
  const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
  return response;
}

async function outcomeOf(headers: Record<string, string>): Promise<string> {
  const response = await post('getStatus', headers);
  const { error } = (await json(response)) as { error?: { code: string } };
  return `${response.statusCode} ${error?.code ?? 'ok'}`;
}

test('a request with no token, from another origin or host name, or too large, is refused', async () => {
  const { port } = new URL(daemon.api);
  expect(await outcomeOf({ authorization, origin: daemon.api })).toBe('200 ok');
  expect(await outcomeOf({ authorization, host: `localhost:${port}` })).toBe('200 ok');
  expect(await outcomeOf({})).toBe('401 not_authorized');
  for (const origin of ['https://example.com', 'http://127.0.0.1:1', 'null']) {
    expect(await outcomeOf({ authorization, origin })).toBe('403 not_authorized');
  }
  for (const host of [`example.com:${port}`, `localhost.example.com:${port}`]) {
    expect(await outcomeOf({ authorization, host, origin: `http://${host}` })).toBe('403 not_authorized');
  }
  expect(await outcomeOf({ authorization, 'content-length': String(MAX_BODY_BYTES + 1) })).toBe('413 too_large');
  expect(await outcomeOf({ authorization, 'society-session': 'ended' })).toBe('404 not_found');
});

test('the OpenAPI document is valid, has every operation, and describes real answers', async () => {
  const response = await fetch(`${daemon.api}/v1/openapi.json`, { headers: { authorization } });
  const document = JSON.parse(await response.text());
  const validator = new Validator();
  expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
  expect(validator.version).toBe('3.1');
  expect(Object.keys(document.paths)).toEqual(
    expect.arrayContaining(Object.keys(OPERATIONS).map((name) => `/v1/${name}`)),
  );

  const faultsIn = async (name: string, value: unknown) => {
    const { schema } = document.paths[`/v1/${name}`].post.responses[200].content['application/json'];
    return (await fromJsonSchema({ ...schema, components: document.components })['~standard'].validate(value)).issues;
  };
  const chain = await daemon.client.summon({ goal: 'g', steps: [{ step_id: 'described', description: 'd' }] });
  expect(await faultsIn('summon', chain)).toBeUndefined();
  expect(await faultsIn('getPendingSteps', await daemon.client.getPendingSteps())).toBeUndefined();
  expect(await faultsIn('getPendingSteps', [chain])).toBeDefined();
  await daemon.client.cancelChain(chain.chain_id);
});

test('a step that is granted after its caller has hung up is released', async () => {
  const engine = await openEngine({ listen: [] });
  try {
    const { chain_id } = await engine.call('summon', { goal: 'g', steps: [{ step_id: 'a', description: 'd' }] });
    const gone = new AbortController();
    const poll = new Holders(engine).call(undefined, 'getPendingSteps', { waitMs: 30_000 }, gone.signal);
    gone.abort();
    expect(await poll).toEqual([]);
    await expect
      .poll(async () => (await engine.call('getChain', { chain_id })).steps, PATIENTLY)
      .toMatchObject([{ status: 'pending', history: [{ outcome: 'released' }] }]);
  } finally {
    await engine.close();
  }
});
