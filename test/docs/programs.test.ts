/** The manual's code runs, with stand-ins on loopback for models and services. A page's samples are one program. */
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { expect, onTestFinished, test, vi } from 'vitest';
import { serveApi } from '../../src/api/server.js';
import * as society from '../../src/index.js';
import { newUser, script } from '../acp/support.js';
import { block, serveModel, startNode } from '../models/server.js';
import { entry, feed, stub } from '../research/sources-support.js';
import { HAS_SANDBOX, tempFolder } from '../support/daemon.js';
import { openEngine } from '../support/engine.js';
import { commit, git } from '../workspaces/support.js';
import { JOURNEYS, PAGES, ROOT } from './pages.js';

/** What a sample may use without saying where it comes from. */
const GIVEN = `
declare const client: import('society-node').SocietyClient;
declare const createNode: typeof import('society-node').createNode;
declare const goal: string, home: string, did: string, serverDid: string, backupDid: string;`;

const PROGRAMS = PAGES.filter(({ path }) => path !== JOURNEYS)
  .flatMap(({ path, samples }) =>
    ['ts', 'js'].map((lang) => ({
      name: `${path.replace(/^docs\/|\.md$/g, '')}.${lang}`,
      code: samples.flatMap((sample) => (sample.lang === lang ? sample.text : [])).join('\n'),
    })),
  )
  .filter(({ code }) => code !== '');

const PLAN = { steps: [{ step_id: 't', description: 'd', max_retries: 0 }] };

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;

/** Resolves to the program's default export. */
async function run(code: string, society: object, given: object) {
  const script = (await transform(code, { loader: 'ts' })).code
    .replace(/^import (\{[^}]*\}) from (".*");$/gm, 'const $1 = await load($2);')
    .replace(/^export default /m, 'return ');
  const load = (name: string) => (name === 'society-node' ? society : import(name));
  return AsyncFunction('load', ...Object.keys(given), `{${script}}`)(load, ...Object.values(given));
}

/** An empty project to run in, and every node that the program makes or is given. */
async function stage(code: string) {
  const [before, folder] = [process.cwd(), tempFolder()];
  process.chdir(folder);
  onTestFinished(() => process.chdir(before));
  mkdirSync('papers');
  writeFileSync('papers/coffee.md', '# Coffee\n\nCoffee raises blood pressure for three hours in most adults.\n');
  if (code.includes('repos:')) {
    git(folder, 'init', '--quiet');
    commit(folder, {});
  }

  const nodes: society.SocietyClient[] = [];
  const createNode = async (options?: society.NodeOptions) => {
    const node = await startNode(options);
    nodes.push(node);
    return node;
  };
  const connect = async (options: society.ConnectOptions) => {
    // What a daemon serves, without the cost of its process.
    const engine = await openEngine({ home: options.home });
    const api = await serveApi(engine, { home: resolve(options.home ?? '') });
    onTestFinished(() => api.close().then(() => engine.close()));
    const client = await society.connect(options);
    onTestFinished(() => client.close());
    nodes.push(client);
    return client;
  };
  const { model } = await serveModel(({ prompt }) => (prompt.includes('Your task: plan') ? block(PLAN) : 'Done.'));
  const { baseUrl } = await stub(feed(1, entry('1605.08386')));
  const createSource = (name: society.SourceName, options: society.SourceOptions) =>
    society.createSource(name, name === 'files' ? options : { ...options, baseUrl });
  const acpAgent = (options: society.AcpAgentOptions) => {
    // The scripted agent comes first on this user's PATH, so no real one is started.
    newUser();
    onTestFinished(() => void vi.unstubAllEnvs());
    return society.acpAgent({ ...options, sandbox: HAS_SANDBOX });
  };

  const client = await createNode();
  const { invite } = await client.getInvite();
  const deputies = code.includes('deputies') ? [invite, invite] : [];
  const [server, backup] = await Promise.all(deputies.map((room) => startNode({ rooms: [room] })));
  await client.waitForPeers(deputies.length);

  const log = vi.fn();
  const values = { goal: 'Try it', home: 'home', did: client.did, serverDid: server?.did, backupDid: backup?.did };
  const given = { ...values, client, createNode, console: { log, warn: log } };
  const exported = await run(code, { ...society, createNode, connect, createSource, acpAgent }, given);
  return { exported, model, node: nodes.at(-1) ?? client, printed: log.mock.calls.flat() };
}

type Stage = Awaited<ReturnType<typeof stage>>;

async function doesAStep({ node }: Stage): Promise<void> {
  const { chain_id } = await node.summon({ goal: 'g', ...PLAN });
  expect((await node.waitForChain(chain_id)).status).toBe('completed');
}

/** For the programs whose point is more than that they do not throw. */
const OUTCOMES: Record<string, (stage: Stage) => unknown> = {
  'agents.ts': doesAStep,
  'coding-agents.ts': async ({ node }) => {
    const steps = [{ step_id: 't', description: script([{ say: 'Done.' }]), max_retries: 0 }];
    const { chain_id } = await node.summon({ goal: 'g', steps });
    expect((await node.waitForChain(chain_id)).steps).toMatchObject([{ result: { memo: 'Done.' } }]);
  },
  'files.ts': () => expect(readFileSync('copy/coffee.md')).toEqual(readFileSync('papers/coffee.md')),
  'knowledge.ts': doesAStep,
  'mission-class.ts': ({ printed }) => expect(printed).toEqual([{ commits: 'done', fixes: 'done', draft: 'done' }]),
  'models.ts': doesAStep,
  'models.js': async ({ exported: tools, model }) => {
    society.modelAgent({ model, tools });
    await tools.post.execute({ line: 'Faster.' });
    expect(readFileSync('CHANGELOG.md', 'utf8')).toBe('Faster.\n');
  },
  'research.ts': ({ printed }) => expect(printed).toEqual([expect.stringMatching(/three hours.*verified/)]),
  'workspaces.ts': () => expect(git('.', 'show', 'feature:greeting.txt')).toBe('hello, world'),
};

test.each(PROGRAMS)('the samples of $name run', async ({ name, code }) => {
  const staged = await stage(code);
  await OUTCOMES[name]?.(staged);
});

test('the TypeScript compiles strictly against the types that ship', async () => {
  const folder = tempFolder();
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/society-node'));
  writeFileSync(join(folder, 'given.d.ts'), GIVEN);
  for (const { name, code } of PROGRAMS.filter(({ name }) => name.endsWith('.ts')))
    writeFileSync(join(folder, name.replace(/ts$/, 'mts')), code);
  const typeRoots = [join(ROOT, 'node_modules/@types')];
  const compilerOptions = { strict: true, module: 'nodenext', skipLibCheck: true, types: ['node'], typeRoots };
  writeFileSync(join(folder, 'tsconfig.json'), JSON.stringify({ compilerOptions }));
  const compiled = promisify(execFile)(join(ROOT, 'node_modules/.bin/tsc'), ['--noEmit'], { cwd: folder });
  expect(await compiled.catch((failure: unknown) => failure)).toEqual({ stdout: '', stderr: '' });
});
