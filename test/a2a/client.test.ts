/** A remote agent's handler, on single attempts. */

import { Artifact } from '@a2a-js/sdk';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { startRemoteAgent } from '../../src/a2a/client/start.js';
import { TaskProgress } from '../../src/a2a/client/task-progress.js';
import { valuesIn } from '../../src/a2a/json-values.js';
import { bytesPart, dataPart, filesOf, urlPart } from '../../src/a2a/parts.js';
import { marked } from '../../src/agents/answers/forms.js';
import { ByteReader, type Files } from '../../src/files/streams.js';
import type { HeldStep } from '../../src/index.js';
import { attempt } from '../acp/support.js';
import { PATIENTLY, tempFolder } from '../support/daemon.js';
import { remoteAgent, serve, type Turn } from './remote-agent.js';

const TOKEN = 'a2a-client-test-7Hq2Lx9Vb4';
const forever = () => new Promise(() => {});

afterEach(() => vi.unstubAllEnvs());

function gate() {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

async function connect(url: string, fileOrigins: string[] = []) {
  const uploads: Buffer[] = [];
  const files: Files = {
    async upload({ bytes }) {
      const all = await new ByteReader(bytes).read(Number.POSITIVE_INFINITY);
      return { upload: `${uploads.push(all) - 1}`, cid: 'cid', size: all.length };
    },
    download: async () => ({
      size: 3,
      bytes: [Buffer.from('abc')],
      entries: [{ path: 'a', size: 1 }, { path: 'sub' }, { path: 'sub/b', size: 2 }],
    }),
  };
  const around = { folder: tempFolder(), files: () => files, warn: () => {} };
  const agent = await startRemoteAgent({ url: new URL(url), fileOrigins }, around);
  onTestFinished(() => agent.close());
  return { ...agent, uploads };
}

async function resultOf(act: (turn: Turn) => unknown, step: Partial<HeldStep> = {}) {
  return attempt((await connect((await remoteAgent(act)).url)).handler, step);
}

describe.each([
  ['streams', true],
  ['does not stream', false],
])('an agent that %s', (_name, streaming) => {
  test('gives its updates as live output, and its chunks as one memo', async () => {
    const seen = gate();
    const remote = await remoteAgent(
      async ({ status, artifact }) => {
        status('WORKING', 'Reading');
        artifact('a', ['Hel']);
        await seen.opened;
        artifact('a', ['lo'], true);
        status('COMPLETED', 'Done');
      },
      { streaming },
    );
    let log = '';
    const show = (text: string): void => {
      log += text;
      if (log.includes('Hel') && log.includes('Reading')) seen.open();
    };
    const { memo } = await attempt((await connect(remote.url)).handler, { description: 'Greet' }, { log: show });
    expect(memo).toBe('Hello');
    expect(log).toBe(streaming ? 'Reading\nHello\nDone\n' : 'Hel\nReading\nlo\nDone\n');
    expect(remote.received).toMatchObject([{ metadata: { society: { step_id: 'work', idempotency_key: 'abc' } } }]);
    expect(remote.received[0]?.parts[0]?.content?.value).toMatch(/^(?!.*SOCIETY_).*Greet/s);
    expect(remote.cancelled).toEqual([]);
  });

  test('may answer with a bare message', async () => {
    const remote = await remoteAgent(({ reply }) => reply('At once'), { streaming });
    expect(await attempt((await connect(remote.url)).handler, {})).toMatchObject({ memo: 'At once' });
  });

  test('gets each answer in the same task, and is not asked for a question that it still shows', async () => {
    let answers = 0;
    const remote = await remoteAgent(
      async ({ isAnswer, text, status, artifact, deliver }) => {
        if (isAnswer && ++answers === 2) {
          artifact('first', ['Before']);
          const polls = remote.methods.length;
          if (!streaming) await expect.poll(() => remote.methods.length, PATIENTLY).toBeGreaterThan(polls + 1);
          deliver(`In ${text}`);
        } else status('INPUT_REQUIRED', 'Which colour?', dataPart({ choices: ['red', 'blue'] }));
      },
      { streaming },
    );
    const ask = vi.fn(async () => 'blue');
    expect(await attempt((await connect(remote.url)).handler, {}, { ask })).toMatchObject({
      memo: 'Before\n\nIn blue',
    });
    expect(ask.mock.calls).toEqual(Array(2).fill(['Which colour?', { choices: ['red', 'blue'] }]));
    expect(new Set(remote.received.map(({ taskId }) => taskId)).size).toBe(1);
  });

  test('has its task cancelled, even if the attempt ends before the task is named', async () => {
    const [stop, named] = [new AbortController(), gate()];
    const remote = await remoteAgent(
      async ({ status }) => {
        stop.abort(new Error('Timed out'));
        await named.opened;
        status('WORKING');
        await forever();
      },
      { streaming },
    );
    const { handler } = await connect(remote.url);
    await expect(attempt(handler, {}, { signal: stop.signal })).rejects.toThrow('Timed out');
    named.open();
    await expect.poll(() => remote.cancelled, PATIENTLY).toEqual([remote.received[0]?.taskId]);
  });
});

describe('a broken connection', () => {
  test('is followed by a new subscription, and no second task', async () => {
    const remote = await remoteAgent(async ({ artifact, status }) => {
      artifact('a', ['one ']);
      await expect.poll(() => log, PATIENTLY).toBe('one ');
      remote.breakStreams();
      artifact('a', ['two '], true);
      await expect.poll(() => log, PATIENTLY).toBe('one two ');
      artifact('a', ['three'], true);
      status('COMPLETED');
    });
    let log = '';
    const show = (text: string): void => {
      log += text;
    };
    const result = await attempt((await connect(remote.url)).handler, {}, { log: show });
    expect([result.memo, log]).toEqual(['one two three', 'one two three']);
    expect(remote.methods).toContain('SubscribeToTask');
    expect(remote.received).toHaveLength(1);
  });

  test('is outlasted while the agent answers 503, and the task ends unseen', async () => {
    let refusals = 0;
    const remote = await remoteAgent(
      async ({ status, deliver }) => {
        status('WORKING', 'Begun');
        await expect.poll(() => refusals, PATIENTLY).toBeGreaterThan(0);
        deliver('Done');
      },
      { intercept: (_request, response) => isDown && ++refusals <= 3 && response.writeHead(503).end() },
    );
    let isDown = false;
    const log = (): void => {
      isDown = true;
      remote.breakStreams();
    };
    expect(await attempt((await connect(remote.url)).handler, {}, { log })).toMatchObject({ memo: 'Done' });
    expect(remote.received).toHaveLength(1);
  });

  test('does not keep a task from being cancelled once the agent is back', async () => {
    let cancels = 0;
    const remote = await remoteAgent(({ status }) => status('AUTH_REQUIRED'), {
      intercept: (_request, response, method) => method === 'CancelTask' && ++cancels === 1 && response.destroy(),
    });
    await expect(attempt((await connect(remote.url)).handler, {})).rejects.toThrow('authorization');
    await expect.poll(() => remote.cancelled, PATIENTLY).toEqual([remote.received[0]?.taskId]);
  });

  test('loses no answer, and does not send the step again', async () => {
    let sends = 0;
    const remote = await remoteAgent(
      ({ isAnswer, text, status, deliver }) => (isAnswer ? deliver(text) : status('INPUT_REQUIRED', 'Which?')),
      {
        intercept: (_request, response, method) =>
          method === 'SendStreamingMessage' && [1, 3].includes(++sends) && response.destroy(),
      },
    );
    const { handler } = await connect(remote.url);
    await expect(attempt(handler, {})).rejects.toThrow('cannot be reached');
    expect(sends).toBe(1);
    expect(await attempt(handler, {}, { ask: async () => 'This' })).toMatchObject({ memo: 'This' });
    expect(remote.received).toHaveLength(2);
  });
});

describe('a reply', () => {
  const output = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] } as const;
  const review = { kind: 'review' as const, subjects: ['draft'] };
  const verdict = { decision: 'request_revision', feedback: 'Shorter' };
  test.each<[string, Parameters<Turn['deliver']>, object, object]>([
    ['data for a schema', ['Counted', dataPart({ n: 3 })], { output }, { memo: 'Counted', output: { n: 3 } }],
    ['JSON as text', ['{"n": 3}'], { output }, { output: { n: 3 } }],
    ['data with no schema', ['Found', dataPart([1, 2])], {}, { memo: 'Found', output: [1, 2] }],
    [
      'a failure beside data',
      [`No\n${marked('{"status": "failed"}')}`, dataPart({ n: 0 })],
      { output },
      { status: 'failed' },
    ],
    ['a verdict as text', [marked(JSON.stringify(verdict))], review, verdict],
    ['a verdict as data', [dataPart(verdict)], review, verdict],
    [
      "a check's failure as data",
      ['Ran it', dataPart({ status: 'failed' })],
      { kind: 'verification', subjects: ['a'] },
      { status: 'failed' },
    ],
    [
      'a diff',
      [bytesPart({ bytes: Buffer.from('--- a'), name: 'changes.diff' })],
      { edits: true },
      { artifacts: [{ artifact_type: 'diff', content: '--- a' }] },
    ],
  ])('may be %s', async (_name, parts, step, expected) => {
    expect(await resultOf(({ deliver }) => deliver(...parts), step)).toMatchObject(expected);
  });

  test.each([
    ['FAILED', 'The A2A agent failed at the task. It said: "Because\\u001b[2J"'],
    ['REJECTED', 'The A2A agent rejected the task. It said: "Because'],
    ['CANCELED', 'The task was cancelled at the A2A agent.'],
    ['AUTH_REQUIRED', /needs more authorization.*SOCIETY_A2A_TOKEN.*Because/],
  ] as const)('in the state %s fails the attempt, with the reason', async (state, reason) => {
    const remote = await remoteAgent(({ status }) => status(state, 'Because\x1b[2J'));
    const { handler, close } = await connect(remote.url);
    await expect(attempt(handler, {})).rejects.toThrow(reason);
    await close();
    expect(remote.cancelled).toHaveLength(state === 'AUTH_REQUIRED' ? 1 : 0);
  });

  test('with nothing in it, or a review with no verdict, is no success', async () => {
    await expect(resultOf(({ status }) => status('COMPLETED'))).rejects.toThrow('with no answer');
    await expect(resultOf(({ deliver }) => deliver('I read it.'), review)).rejects.toThrow(/verdict/);
  });

  test('that never ends is stopped at the limit, and its task is cancelled', async () => {
    const chunk = (n: number) => ({ artifactUpdate: { taskId: 't', artifact: { artifactId: `${n}`, parts: [] } } });
    const events = Array.from({ length: 1_001 }, (_, n) => `data: ${JSON.stringify({ result: chunk(n) })}\n\n`);
    const remote = await remoteAgent(forever, {
      intercept(_request, response, method) {
        if (method !== 'SendStreamingMessage') return false;
        response.writeHead(200, { 'Content-Type': 'text/event-stream' }).write(events.join(''));
        return true;
      },
    });
    await expect(attempt((await connect(remote.url)).handler, {})).rejects.toThrow('more than 1000 artifacts');
    await expect.poll(() => remote.methods, PATIENTLY).toContain('CancelTask');
  });

  test('with too many JSON values is refused before it is parsed', async () => {
    const remote = await remoteAgent(forever, {
      intercept: (_request, response, method) =>
        method === 'SendStreamingMessage' && response.end(`{"result":{"message":{"parts":[${'0,'.repeat(1e6)}0]}}}`),
    });
    await expect(attempt((await connect(remote.url)).handler, {})).rejects.toThrow('more than 1000000 JSON values');
    expect(valuesIn(JSON.stringify({ text: '",[{\\', list: [1, 2] }))).toBe(5);
  });

  test('holds no memory that the limit does not count', () => {
    const progress = new TaskProgress(() => {});
    function take(fields: object): void {
      const about = { taskId: 't', contextId: '', append: false, lastChunk: true, metadata: undefined };
      progress.take({ $case: 'artifactUpdate', value: { ...about, artifact: Artifact.fromJSON(fields) } });
    }
    take({ artifactId: 'a', description: 'unused', extensions: ['unused'], metadata: { unused: 1 } });
    expect(JSON.stringify(progress.artifacts)).not.toContain('unused');
    const parts = [{ data: Array(600_000).fill(0) }];
    take({ artifactId: 'b', parts });
    expect(() => take({ artifactId: 'c', parts })).toThrow('over the limit of 64 MiB');
  });
});

describe('files', () => {
  test('come as bytes of over 4 MiB and by URL, under safe and distinct names', async () => {
    const [large, linked] = [Buffer.alloc(5 * 2 ** 20, 1), Buffer.alloc(100_000, 2)];
    const remote = await remoteAgent(
      ({ deliver }) =>
        deliver(
          bytesPart({ bytes: large, name: '../../a.bin', mediaType: 'image/png' }),
          bytesPart({ bytes: Buffer.from('text'), name: 'C:\\a.bin', mediaType: 'no\ntype' }),
          urlPart({ url: `${remote.url}/moved/b.bin?key=1` }),
        ),
      {
        intercept: ({ url }, response) =>
          url?.startsWith('/moved')
            ? response.writeHead(302, { location: '/b' }).end()
            : url === '/b' && response.end(linked),
      },
    );
    const { handler, uploads } = await connect(remote.url);
    expect((await attempt(handler, {})).artifacts).toEqual([
      { artifact_type: 'file', name: 'a.bin', media_type: 'image/png', upload: '0' },
      { artifact_type: 'file', name: 'a~2.bin', content: 'text' },
      { artifact_type: 'file', name: 'b.bin', upload: '1' },
    ]);
    expect([uploads[0]?.equals(large), uploads[1]?.equals(linked)]).toEqual([true, true]);
  });

  test('of the inputs go to the agent, up to a limit', async () => {
    const remote = await remoteAgent(({ deliver }) => deliver('Read'));
    const { handler } = await connect(remote.url);
    const folder = { artifact_type: 'folder', name: 'site', kind: 'folder' as const, cid: 'c', size: 3 };
    const table = { artifact_type: 'file', name: 't.csv', cid: 'c', size: 3, content: '1,2' };
    const given = (...artifacts: HeldStep['inputs'][number]['artifacts']) => ({
      inputs: [{ step_id: 'make', memo: '', artifacts }],
    });
    await attempt(handler, given(folder, table));
    expect(
      filesOf(remote.received[0]?.parts ?? []).map(({ name, bytes }) => `${name}: ${new TextDecoder().decode(bytes)}`),
    ).toEqual(['make/site/a: a', 'make/site/sub/b: bc', 'make/t.csv: 1,2']);
    await expect(attempt(handler, given({ ...folder, size: 2 ** 26 }))).rejects.toThrow('the limit is 32 MiB');
    expect(remote.received).toHaveLength(1);
  });
});

describe('the token and the origins', () => {
  test('a file is fetched only from a named origin, and only the agent gets the token', async () => {
    const other = await serve((_request, response) => response.end('unnamed'));
    const store = await serve((_request, response) => response.end('stored'));
    const urls = [`${store.url}/a`, `${other.url}/b`, `file://${tempFolder()}/c`, `blob:${store.url}/d`];
    const remote = await remoteAgent(({ deliver }) => deliver(`With ${TOKEN}`, ...urls.map((url) => urlPart({ url }))));
    vi.stubEnv('SOCIETY_A2A_TOKEN', TOKEN);
    const { memo, artifacts } = await attempt((await connect(remote.url, [store.url])).handler, {});
    expect(memo).toMatch(/^With \[redacted\]\n\nThe file "b" was not fetched/);
    expect(artifacts).toMatchObject([
      { artifact_type: 'file', content: 'stored' },
      ...urls.slice(1).map((content) => ({ artifact_type: 'link', content })),
    ]);
    expect(other.requests).toEqual([]);
    expect(store.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
    expect(new Set(remote.requests.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${TOKEN}`]));
  });

  test.each(['/.well-known/agent-card.json', '/rpc', '/file'])(
    'a redirect from %s to another is not followed',
    async (path) => {
      const other = await serve((_request, response) => response.end());
      const remote = await remoteAgent(({ deliver }) => deliver(urlPart({ url: '/file' })), {
        intercept: ({ url }, response) => url === path && response.writeHead(307, { location: other.url }).end(),
      });
      await expect(connect(remote.url).then(({ handler }) => attempt(handler, {}))).rejects.toThrow(
        'did not name that origin',
      );
      expect(other.requests).toEqual([]);
    },
  );

  test("an API key goes in the card's header", async () => {
    const securitySchemes = { key: { apiKeySecurityScheme: { location: 'header', name: 'X-API-Key' } } };
    const remote = await remoteAgent(forever, { card: () => ({ securitySchemes }) });
    vi.stubEnv('SOCIETY_A2A_TOKEN', TOKEN);
    await connect(remote.url);
    expect(remote.requests.at(-1)?.headers['x-api-key']).toBe(TOKEN);
  });
});

describe('at the start', () => {
  const offering = (url: string, protocolBinding = 'JSONRPC', protocolVersion = '1.0') => ({
    supportedInterfaces: [{ url, protocolBinding, protocolVersion }],
  });

  test('the URL may be that of the card or the endpoint, and the card may call this machine by another name', async () => {
    const card = (url: string) => offering(`${url.replace('127.0.0.1', 'localhost')}/rpc`);
    const { url } = await remoteAgent(({ reply }) => reply('Here'), { card });
    for (const path of ['/', '/rpc', '/.well-known/agent-card.json'])
      expect(await attempt((await connect(url + path)).handler, {})).toMatchObject({ memo: 'Here' });
    await expect(connect(`${url}/another`)).rejects.toThrow(`no A2A agent's card at ${url}/another/.well-known`);
  });

  test.each<[string, (url: string) => object]>([
    ['speaks A2A "0.3.0", and only 1.0', (url) => ({ supportedInterfaces: undefined, url, protocolVersion: '0.3.0' })],
    ['speaks A2A "2.0"', (url) => offering(url, 'JSONRPC', '2.0')],
    ['offers "GRPC"', (url) => offering(url, 'GRPC')],
    ['lists no supportedInterfaces', () => ({ supportedInterfaces: [null] })],
    ['extension "urn:pay"', () => ({ capabilities: { extensions: [{ uri: 'urn:pay', required: true }] } })],
    ['answered with HTTP 404', (url) => offering(`${url}/nothing`)],
    ['over the limit of 1 MiB', () => ({ description: 'x'.repeat(2 ** 20) })],
  ])('a card is refused with: %s', async (cause, card) => {
    await expect(connect((await remoteAgent(forever, { card })).url)).rejects.toThrow(cause);
  });

  test('a card cannot send requests to another origin', async () => {
    const other = await serve((_request, response) => response.end());
    const remote = await remoteAgent(forever, { card: () => offering(other.url) });
    await expect(connect(remote.url, [other.url])).rejects.toThrow(`which is not on ${remote.url}`);
    expect(other.requests).toEqual([]);
  });

  test('a missing, refused or unusable token is named, as is a page that is no card', async () => {
    const { url } = await remoteAgent(forever, {
      intercept: (_request, response, method) => method && response.writeHead(401).end(),
    });
    await expect(connect(url)).rejects.toThrow('wants credentials (HTTP 401). Set SOCIETY_A2A_TOKEN');
    for (const [token, cause] of [
      [TOKEN, 'refused the token'],
      ['abc', 'too short'],
      [`${TOKEN}\nX: y`, 'one line'],
    ]) {
      vi.stubEnv('SOCIETY_A2A_TOKEN', token);
      await expect(connect(url)).rejects.toThrow(cause);
    }
    vi.unstubAllEnvs();
    await expect(connect((await serve((_request, response) => response.end('<html>'))).url)).rejects.toThrow(
      'is not JSON',
    );
  });
});
