import { execFile } from 'node:child_process';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { inheritable } from '../../secrets/variables.js';

/** How programs are to be run on a step's behalf. */
export interface Launch {
  env: NodeJS.ProcessEnv;
  confined(argv: readonly string[]): string[];
}

/** Bytes in a string, one to a character. Neither file names nor their contents need be UTF-8. */
export type Raw = string;
export const toRaw = (text: string): Raw => Buffer.from(text).toString('latin1');
export const bytesOf = (raw: Raw): Buffer => Buffer.from(raw, 'latin1');

/** For the lists that git reads and writes with `-z`. */
export const entriesOf = (list: Raw): Raw[] => list.split('\0').slice(0, -1);
export const listOf = (paths: readonly Raw[]): Raw => paths.map((path) => `${path}\0`).join('');

export interface GitCall {
  cwd: string;
  env?: Record<string, string>;
  input?: Raw;
}

export class GitError extends Error {}

export function git(launch: Launch, args: readonly string[], { cwd, env, input = '' }: GitCall): Promise<Raw> {
  const [program = '', ...rest] = launch.confined(['git', '-c', 'core.fsmonitor=false', ...args]);
  // Inside a git hook these name the hook's own repository.
  const { GIT_DIR, GIT_WORK_TREE, GIT_INDEX_FILE, ...inherited } = Object.fromEntries(inheritable(launch.env));
  const options = { cwd, env: { ...inherited, ...env }, encoding: 'buffer', maxBuffer: LIMITS.contentBytes } as const;
  return new Promise((resolve, reject) => {
    const child = execFile(program, rest, options, (error, stdout, stderr) => {
      if (!error) return resolve(stdout.toString('latin1'));
      if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
        return reject(new Error(`The changes are over the limit of ${formatBytes(LIMITS.contentBytes)} for a diff.`));
      const cause = stderr.toString().trim() || `it failed with ${error.code ?? error.signal}`;
      reject(new GitError(`git could not follow the changes to the files: ${cause}`));
    });
    child.stdin?.on('error', () => {}).end(bytesOf(input));
  });
}
