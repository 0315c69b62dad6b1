/** Installs the programs that `../programs` pins. They are large, so they are kept outside the checkout between runs. */
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { USER_CWD } from '../../../scripts/support/script.js';

const MANIFESTS = ['package.json', 'package-lock.json'];
/** Their install scripts put the native program in place. No other package's script is run. */
const WITH_SCRIPTS = ['@anthropic-ai/claude-code', 'opencode-ai'];

const pinned = (name: string) => new URL(`../programs/${name}`, import.meta.url);

function cacheFolder(): string {
  const { SOCIETY_TEST_AGENTS, XDG_CACHE_HOME } = process.env;
  if (SOCIETY_TEST_AGENTS) return resolve(USER_CWD, SOCIETY_TEST_AGENTS);
  return join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'society-node-test-agents');
}

/** The folder appears only when it is whole, so a run that is interrupted, or one at the same time, cannot damage it. */
function installIn(folder: string): void {
  console.log(`Installing the coding agents in ${folder}.`);
  const draft = mkdtempSync(`${folder}-partial-`);
  try {
    for (const name of MANIFESTS) copyFileSync(pinned(name), join(draft, name));
    const npm = (...args: string[]) => execFileSync('npm', [...args, '--prefix', draft], { stdio: 'inherit' });
    npm('ci', '--ignore-scripts');
    npm('rebuild', ...WITH_SCRIPTS);
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** Returns the folder that holds their commands. Each lock file has its own, since checkouts share the cache. */
export function installPrograms(): string {
  const cache = cacheFolder();
  const lock = readFileSync(pinned('package-lock.json'));
  const folder = join(cache, createHash('sha256').update(lock).digest('hex').slice(0, 16));
  mkdirSync(cache, { recursive: true });
  if (!existsSync(folder)) installIn(folder);
  return join(folder, 'node_modules', '.bin');
}
