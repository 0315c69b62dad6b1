/** Installs the programs that `../programs` pins. They are large, so they are kept outside the checkout between runs. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { USER_CWD } from '../../../scripts/support/script.js';

const MANIFESTS = ['package.json', 'package-lock.json'];
/** Their install scripts put the native program in place. No other package's script is run. */
const WITH_SCRIPTS = ['@anthropic-ai/claude-code', 'opencode-ai'];

const pinned = (name: string) => new URL(`../programs/${name}`, import.meta.url);
const nameIn = (manifest: string | URL) => JSON.parse(readFileSync(manifest, 'utf8')).name;

function cacheFolder(): string {
  const { SOCIETY_TEST_AGENTS, XDG_CACHE_HOME } = process.env;
  if (SOCIETY_TEST_AGENTS) return resolve(USER_CWD, SOCIETY_TEST_AGENTS);
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'society-node-test-agents');
}

/** Returns the folder that holds their commands. */
export function installPrograms(): string {
  const folder = cacheFolder();
  const bin = join(folder, 'node_modules', '.bin');
  // `npm ci` empties node_modules first, so an interrupted install leaves no stamp.
  const stamp = join(folder, 'node_modules', '.installed');
  const wanted = createHash('sha256')
    .update(readFileSync(pinned('package-lock.json')))
    .digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return bin;

  const manifest = join(folder, 'package.json');
  if (existsSync(manifest) && nameIn(manifest) !== nameIn(pinned('package.json'))) {
    throw new Error(`${folder} holds another project. Set SOCIETY_TEST_AGENTS to a folder of its own.`);
  }
  console.log(`Installing the coding agents in ${folder}.`);
  mkdirSync(folder, { recursive: true });
  for (const name of MANIFESTS) copyFileSync(pinned(name), join(folder, name));
  const npm = (...args: string[]) => execFileSync('npm', [...args, '--prefix', folder], { stdio: 'inherit' });
  npm('ci', '--ignore-scripts');
  npm('rebuild', ...WITH_SCRIPTS);
  writeFileSync(stamp, wanted);
  return bin;
}
