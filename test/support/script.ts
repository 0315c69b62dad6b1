import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Runs a TypeScript module in a process of its own, from the project's root. Resolves to its output once it exits. */
export async function runScript(source: string): Promise<string> {
  const args = ['--import', 'tsx', '--input-type=module', '--eval', source];
  const { stdout } = await promisify(execFile)(process.execPath, args, {
    cwd: new URL('../..', import.meta.url),
    timeout: 50_000,
  });
  return stdout.trim();
}
