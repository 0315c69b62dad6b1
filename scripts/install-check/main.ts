/** Installs the package as a stranger would, in an empty folder, and uses it. `npm run test:install [-- tarball|git]` */
import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Argument, program } from 'commander';
import { inTemporaryFolder, runMain } from '../support/script.js';
import { checkContents, checkEveryChunkLoads, checkSize } from './contents.js';
import { ORIGINS } from './origins.js';
import { run, type Shell, strangersShell } from './shell.js';
import { checkDashboard, checkDocuments, checkMcp, checkModels, checkProgram, checkPython, checkRun } from './uses.js';

type Origin = keyof typeof ORIGINS;

const CHECKS = {
  'holds only what users need': checkContents,
  'is under 100 MB': checkSize,
  'loads every chunk': checkEveryChunkLoads,
  'runs a reviewed chain': checkRun,
  'serves the dashboard': checkDashboard,
  'reads documents': checkDocuments,
  'serves MCP': checkMcp,
  'pulls the embedder and searches by meaning': checkModels,
  'compiles and runs a strict TypeScript program': checkProgram,
  'holds a Python package that installs': checkPython,
};

async function timed<Value>(label: string, step: () => Promise<Value>): Promise<Value> {
  const before = performance.now();
  const report = (mark: string) =>
    console.log(`${mark} ${label} (${((performance.now() - before) / 1000).toFixed(1)} s)`);
  try {
    const value = await step();
    report('✓');
    return value;
  } catch (error) {
    report('✗');
    throw error;
  }
}

async function install(shell: Shell, spec: string): Promise<void> {
  const { devDependencies } = JSON.parse(await readFile(new URL('../../package.json', import.meta.url), 'utf8'));
  const tools = ['typescript', '@types/node'].map((name) => `${name}@${devDependencies[name]}`);
  await writeFile(join(shell.cwd, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  await run(shell, 'npm', 'install', '--no-audit', spec, ...tools);
  await cp(new URL('project', import.meta.url), shell.cwd, { recursive: true });
}

async function check(origin: Origin, folder: string, signal: AbortSignal): Promise<void> {
  const maker = strangersShell(join(folder, 'origin'), signal);
  const user = strangersShell(join(folder, 'project'), signal);
  await Promise.all([mkdir(maker.cwd), mkdir(user.cwd)]);

  const spec = await timed(`${origin}: is made`, () => ORIGINS[origin](maker));
  await timed(`${origin}: installs`, () => install(user, spec));
  for (const [label, use] of Object.entries(CHECKS)) await timed(`${origin}: ${label}`, () => use(user));
}

const names = Object.keys(ORIGINS);
program.name('npm run test:install --').addArgument(new Argument('[origin...]').choices(names).default(names)).parse();
const origins: Origin[] = program.processedArgs[0];

await runMain(async (interrupted) => {
  for (const origin of origins) await inTemporaryFolder((folder) => check(origin, folder, interrupted));
});
