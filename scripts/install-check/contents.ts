/** The installed package holds all that users need, and nothing else. */
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { codeReach, typeReach } from './reach.js';
import { run, type Shell } from './shell.js';

const FIXED = [
  'package.json',
  'README.md',
  'CHANGELOG.md',
  'LICENSE',
  'bin/society-node.js',
  ...['pyproject.toml', 'README.md', 'LICENSE', 'src/society_node/py.typed'].map((path) => `python/${path}`),
  ...['README.md', 'prompts.py', 'langgraph_worker.py', 'pydantic_ai_worker.py'].map(
    (name) => `examples/python/${name}`,
  ),
  'dist/web/index.html',
  'dist/bundle/ort-wasm-simd-threaded.wasm',
  ...['linux-x64', 'linux-arm64', 'darwin-arm64'].map((platform) => `dist/bundle/sodium/${platform}.node`),
];
const MAX_INSTALL_BYTES = 100e6;
/** The check installs these for itself. */
const TOOLS = /^(typescript|@typescript|@types.node|undici-types)\b/;
/** Each list of licences, with a package that it must cover. */
const LICENCES = { 'dist/bundle/LICENCES.txt': 'zod', 'dist/web/LICENCES.txt': 'preact' };
const ALSO_ALLOWED =
  /^(dist\/bundle\/cmaps\/[^/]+|docs\/.*\.(md|png)|python\/src\/.*\.py|examples\/(deploy|plans\/[a-z]+)\/[^/]+|dist\/web\/assets\/[^/]+\.(js|css|svg))$/;

const rootOf = ({ cwd }: Shell): string => join(cwd, 'node_modules/society-node');

export async function checkContents(shell: Shell): Promise<void> {
  const root = rootOf(shell);
  const present = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => relative(root, join(parentPath, name)))
    .filter((path) => !path.startsWith('node_modules/'));
  const needed = [...FIXED, ...Object.keys(LICENCES), ...(await codeReach(root)).files, ...typeReach(root).files];

  const missing = needed.filter((path) => !present.includes(path));
  const needless = present.filter((path) => !needed.includes(path) && !ALSO_ALLOWED.test(path));
  assert.deepEqual({ missing, needless }, { missing: [], needless: [] });

  for (const [path, name] of Object.entries(LICENCES)) {
    const text = readFileSync(join(root, path), 'utf8');
    assert.ok(text.includes(`\n${name} `) && text.includes('Permission is hereby granted'), `${path} lacks ${name}`);
  }
}

export async function checkSize({ cwd }: Shell): Promise<void> {
  const modules = join(cwd, 'node_modules');
  const bytes = readdirSync(modules, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile() && !TOOLS.test(relative(modules, entry.parentPath)))
    .reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
  console.log(`  ${(bytes / 1e6).toFixed(1)} MB with its dependencies`);
  assert.ok(bytes < MAX_INSTALL_BYTES, `the install is over ${MAX_INSTALL_BYTES / 1e6} MB`);
}

/** An install takes the newest versions in range, not the lockfile's, and most chunks load only when first used. */
export async function checkEveryChunkLoads(shell: Shell): Promise<void> {
  const root = rootOf(shell);
  const chunks = (await codeReach(root)).files.map((path) => pathToFileURL(join(root, path)).href);
  const program = 'for (const url of process.argv.slice(1)) await import(url);';
  await run(shell, 'node', '--input-type=module', '--eval', program, ...chunks);
}
