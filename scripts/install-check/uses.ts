/** What a new user does with the installed package, in a copy of `project`. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import type { Chain } from '../../src/index.js';
import { freshVenv, skipsWithoutPython } from '../../test/support/python.js';
import { npx, run, type Shell } from './shell.js';

/** For what must be stopped again: npx would stand between the process and its signal. */
const BIN = 'node_modules/.bin/society-node';
const TYPES = { js: 'text/javascript', css: 'text/css', svg: 'image/svg+xml' };

export async function checkRun(shell: Shell): Promise<void> {
  const chain: Chain = JSON.parse(
    await npx(shell, 'society-node', 'run', 'plan.yaml', '--exec', 'node agent.js', '--json'),
  );
  const [draft, review] = ['draft', 'check'].map((id) => chain.steps.find(({ step_id }) => step_id === id));
  assert.equal(chain.status, 'completed');
  assert.equal(draft?.result?.memo, 'Second draft');
  assert.ok(review?.assigned_to && review.assigned_to !== draft.assigned_to, 'no second agent did the review');
}

async function fetchText(url: URL, type: string): Promise<string> {
  const response = await fetch(url);
  assert.equal(
    `${response.status} ${response.headers.get('content-type')?.split(';')[0]}`,
    `200 ${type}`,
    url.pathname,
  );
  return response.text();
}

export async function checkDashboard(shell: Shell): Promise<void> {
  const daemon = spawn(BIN, ['start', '--json', '--until-stdin-ends'], { cwd: shell.cwd, env: shell.env });
  let log = '';
  daemon.stderr.on('data', (chunk) => {
    log += chunk;
  });
  const closed = once(daemon, 'close');
  try {
    await Promise.race([
      once(daemon.stdout, 'data', { signal: shell.signal }),
      closed.then(() => assert.fail(`The daemon did not start. ${log}`)),
    ]);
    const page = new URL(JSON.parse(await npx(shell, 'society-node', 'dashboard', '--json')).url);
    const html = await fetchText(page, 'text/html');
    for (const [ending, type] of Object.entries(TYPES)) {
      const [, path] = new RegExp(`(?:src|href)="([^"]+\\.${ending})"`).exec(html) ?? [];
      assert.ok(path, `the page names no .${ending} file`);
      const built = await readFile(join(shell.cwd, 'node_modules/society-node/dist/web', path), 'utf8');
      assert.ok(built !== '' && built === (await fetchText(new URL(path, page), type)), `${path} is not served whole`);
    }
    await fetchText(new URL('/assets/layout.worker.js', page), TYPES.js);
  } finally {
    daemon.kill();
    await closed;
  }
}

/** The MCP SDK has a zod of its own, beside the one in the bundle. */
export async function checkMcp({ cwd, env, signal }: Shell): Promise<void> {
  const client = new Client({ name: 'install-check', version: '1.0.0' });
  try {
    await client.connect(new StdioClientTransport({ command: BIN, args: ['mcp'], cwd, env, stderr: 'ignore' }), {
      signal,
    });
    const { tools } = await client.listTools();
    assert.ok(
      tools.find(({ name }) => name === 'society_summon')?.inputSchema.properties?.goal,
      'no tool takes a goal',
    );
    const reply = await client.callTool({ name: 'society_summon', arguments: { goal: 'Name the release' } });
    assert.match(JSON.stringify(reply), /chain_id/);
  } finally {
    await client.close();
  }
}

/** The query shares no word with the file that answers it. */
export async function checkModels(shell: Shell): Promise<void> {
  await npx(shell, 'society-node', 'models', 'pull', 'embedder');
  await mkdir(join(shell.cwd, 'notes'));
  await writeFile(join(shell.cwd, 'notes/a.md'), 'Interest rates rose in March.');
  await writeFile(join(shell.cwd, 'notes/b.md'), 'The physician prescribed medication for her illness.');
  const program = `import { createSource } from 'society-node';
    const [best] = await createSource('files', { path: 'notes' }).search({ query: 'doctor gives sick patient drugs' });
    console.log(best.id);`;
  assert.match(await run(shell, 'node', '--input-type=module', '--eval', program), /b\.md/);
}

export async function checkProgram(shell: Shell): Promise<void> {
  await npx(shell, 'tsc');
  const printed = JSON.parse(await run(shell, 'node', 'program.js'));
  assert.deepEqual(printed, { chain: 'completed', mission: { notes: 'done' } });
}

/** Each reader loads its library, its word list or its font tables only when it meets such a file. */
export async function checkDocuments(shell: Shell): Promise<void> {
  const samples = fileURLToPath(new URL('../../test/research/documents', import.meta.url));
  const wanted = {
    'cjk.pdf': '昆布の森',
    'paper.pdf': 'metformin',
    'kelp.docx': 'Urchins often',
    'kelp.odt': 'Urchins often',
    'kelp.epub': 'Urchins often',
    'refs.bib': 'Schrödinger',
    'refs.ris': 'Ada Reef',
  };
  const program = `import { createSource } from 'society-node';
    const [path, ...names] = process.argv.slice(1);
    console.log(JSON.stringify(await createSource('files', { path }).lookupMany(names)));`;
  const printed = await run(shell, 'node', '--input-type=module', '--eval', program, samples, ...Object.keys(wanted));
  const records = JSON.parse(printed);
  for (const [at, [name, words]] of Object.entries(wanted).entries())
    assert.ok(records[at]?.text.includes(words), `${name} was not read`);
}

export async function checkPython(shell: Shell): Promise<void> {
  if (skipsWithoutPython('the Python package')) return;
  const { python } = await freshVenv(join(shell.cwd, 'venv'), [join(shell.cwd, 'node_modules/society-node/python')]);
  await assert.rejects(
    run(shell, python, '-c', 'import society_node; society_node.connect()'),
    /SocietyError: No daemon is running .* society-node start/,
  );
}
