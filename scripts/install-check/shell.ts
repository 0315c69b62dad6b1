/** Runs commands as a stranger's shell would, with nothing of this checkout in reach. */
import { execFile } from 'node:child_process';
import { delimiter, join } from 'node:path';

const COMMAND_TIMEOUT_MS = 600_000;

export interface Shell {
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
}

/** `npm run` tells its scripts of this package, and puts its tools on the PATH. npm's own settings are kept. */
export function strangersShell(cwd: string, signal: AbortSignal): Shell {
  const ours =
    /^(npm_(package|lifecycle)_|npm_config_local_prefix$|NODE_PATH$|SOCIETY_|GIT_(DIR|WORK_TREE|INDEX_FILE)$)/;
  const kept = Object.entries(process.env).flatMap(([name, value = '']) => (ours.test(name) ? [] : [[name, value]]));
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => !/node_modules.\.bin$/.test(folder));
  const env = {
    ...Object.fromEntries(kept),
    PATH: folders.join(delimiter),
    SOCIETY_HOME: join(cwd, 'home'),
    XDG_CACHE_HOME: join(cwd, 'cache'),
  };
  return { cwd, env, signal };
}

/** Resolves to stdout. A failure holds all the output, since tsc reports on stdout and npm on stderr. */
export function run(shell: Shell, command: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(command, args, { ...shell, timeout: COMMAND_TIMEOUT_MS }, (error, stdout) => {
      if (error) reject(new Error(`${error.message}${stdout}`));
      else resolve(stdout);
    });
  });
}

/** With `--no`, a command that was not installed is an error, and is not fetched from the registry. */
export function npx(shell: Shell, ...words: string[]): Promise<string> {
  return run(shell, 'npx', '--no', '--', ...words);
}
