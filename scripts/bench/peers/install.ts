/** The peers' packages have a lockfile of their own, and are installed on first use. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const FOLDER = fileURLToPath(new URL('.', import.meta.url));

/** Left in the terminal's process group, so that Ctrl-C also reaches a compiler that npm has started. */
async function succeeds(command: string, args: string[], output: 'ignore' | 2): Promise<boolean> {
  const [code] = await once(spawn(command, args, { cwd: FOLDER, stdio: ['ignore', output, output] }), 'exit');
  return code === 0;
}

/** SQLite is opened too, since its addon may be unbuilt, or built for another Node. */
const isInstalled = async (): Promise<boolean> =>
  (await succeeds('npm', ['ls', '--prefix', FOLDER], 'ignore')) &&
  succeeds(process.execPath, ['-e', "new (require('better-sqlite3'))(':memory:')"], 'ignore');

export async function installPeers(signal: AbortSignal): Promise<void> {
  if (await isInstalled()) return;
  signal.throwIfAborted();
  console.error(`Installing BullMQ and LangGraph in ${FOLDER}. Compiling SQLite may take a few minutes.`);
  if ((await succeeds('npm', ['ci', '--prefix', FOLDER], 2)) && (await isInstalled())) return;
  throw new Error(`The peers did not install. Run \`npm ci\` in ${FOLDER}, with install scripts allowed.`);
}

export function installedVersion(name: string): string {
  return JSON.parse(readFileSync(join(FOLDER, 'node_modules', name, 'package.json'), 'utf8')).version;
}
