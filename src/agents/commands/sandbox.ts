/** The operating system's sandbox: bubblewrap on Linux, and `sandbox-exec` on macOS. */
import { spawnSync } from 'node:child_process';
import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, resolve } from 'node:path';
import type { PathRule } from './hidden-paths.js';

/** Makes all read-only that no rule makes writable, apart from a temporary folder. */
export interface Strictness {
  /** The command's line, variables and paths. What they name among the user's temporary files stays in view. */
  readonly inUse: readonly string[];
}

export interface Sandbox {
  /** Whether killing the command's process group ends all that it started. */
  readonly endsWithGroup: boolean;
  /** What to put before a program's arguments. `emptyFile` gives the path of a file to show in place of a hidden one. */
  prefix(rules: readonly PathRule[], emptyFile: () => string, strict?: Strictness): string[];
  /** For `TMPDIR` in a strict sandbox. */
  temporaryFolder(): string;
}

const PROBE_TIMEOUT_MS = 10_000;

/**
 * Enough for root to work in other users' folders, and to start a sandbox of its own as Codex does, which takes SETFCAP.
 * It cannot unmount, trace, or open a file by its handle.
 */
const ROOT_CAPABILITIES = 'CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETFCAP NET_BIND_SERVICE'.split(' ');

function mountOf({ path, access, isFolder }: PathRule, emptyFile: () => string): string[] {
  if (access !== 'none') return [access === 'write' ? '--bind' : '--ro-bind', path, path];
  return isFolder ? ['--tmpfs', path] : ['--ro-bind', emptyFile(), path];
}

/** Short, since sockets are made in it and their paths are limited to about 100 bytes. */
const PRIVATE_TEMPORARY = '/tmp/society-scratch';

const temporariesIn = (text: string): string[] => text.match(/(?<![\w./-])\/tmp\/\.?[^./:\s'"][^/:\s'"]*/g) ?? [];

/** Many programs write to `/tmp` whatever `TMPDIR` says, so it is a new one. That also hides the sockets in the user's. */
function readOnlyRoot({ inUse }: Strictness): string[] {
  const mounts = ['--ro-bind', '/', '/', '--dev', '/dev', '--tmpfs', '/tmp', '--dir', PRIVATE_TEMPORARY];
  const kept = new Set(inUse.flatMap(temporariesIn));
  kept.delete(PRIVATE_TEMPORARY);
  for (const path of kept) {
    // Mounting a link would show its target in a second place, where the rules that hide it do not apply.
    const isLink = lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink();
    const target = isLink && resolve('/tmp', readlinkSync(path));
    mounts.push(...(target ? ['--symlink', target, path] : ['--ro-bind-try', path, path]));
    for (const next of target ? temporariesIn(target) : []) kept.add(next);
  }
  return mounts;
}

function bubblewrap(program: string, privileges: readonly string[]): Sandbox {
  return {
    endsWithGroup: true,
    temporaryFolder: () => PRIVATE_TEMPORARY,
    prefix: (rules, emptyFile, strict) => [
      ...[program, ...privileges, '--unshare-pid'],
      ...(strict ? readOnlyRoot(strict) : ['--dev-bind', '/', '/']),
      ...['--proc', '/proc'],
      ...rules.flatMap((rule) => mountOf(rule, emptyFile)),
      // So that writing to a hidden folder fails, instead of seeming to work.
      ...rules.flatMap(({ path, access, isFolder }) => (access === 'none' && isFolder ? ['--remount-ro', path] : [])),
      '--',
    ],
  };
}

const SEATBELT_RULES = {
  none: 'deny file-read-data file-write*',
  read: 'allow file-read-data',
  write: 'allow file-read-data file-write*',
};
const SEATBELT_BASE =
  '(version 1) (allow default) (deny signal process-info*) (allow signal process-info* (target same-sandbox))';
const SEATBELT_STRICT =
  '(deny file-write*) (allow file-write* (subpath "/dev") (subpath "/private/tmp") (subpath (param "TEMPORARY")))';

function seatbeltRule({ access }: PathRule, at: number): string {
  const filter = `(subpath (param "P${at}"))`;
  // Connecting to a socket counts as neither reading nor writing its file.
  const sockets = `(${access === 'none' ? 'deny' : 'allow'} network-outbound (remote unix-socket ${filter}))`;
  const writes = access === 'read' ? ` (deny file-write* ${filter})` : '';
  return `(${SEATBELT_RULES[access]} ${filter})${writes} ${sockets}`;
}

/** Paths go in as parameters, so that none is read as a part of the profile. */
export const seatbelt: Sandbox = {
  endsWithGroup: false,
  // Apple's tools use the user's temporary folder whatever `TMPDIR` says.
  temporaryFolder: () => realpathSync.native(tmpdir()),
  prefix: (rules, _emptyFile, strict) => [
    '/usr/bin/sandbox-exec',
    ...rules.flatMap(({ path }, at) => ['-D', `P${at}=${path}`]),
    ...(strict ? ['-D', `TEMPORARY=${seatbelt.temporaryFolder()}`] : []),
    '-p',
    [SEATBELT_BASE, ...(strict ? [SEATBELT_STRICT] : []), ...rules.map(seatbeltRule)].join(' '),
  ],
};

function candidates(): Sandbox[] {
  if (process.platform === 'darwin') return [seatbelt];
  // Found once, so that no command can put another program of that name before it.
  const program = (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => resolve(folder, 'bwrap'))
    .find((path) => existsSync(path));
  if (program === undefined) return [];
  if (process.getuid?.() !== 0) return [bubblewrap(program, [])];
  const kept = ['--cap-drop', 'ALL', ...ROOT_CAPABILITIES.flatMap((name) => ['--cap-add', `CAP_${name}`])];
  // Root in a container may lack the right to mount, and still be allowed a user namespace.
  return [bubblewrap(program, kept), bubblewrap(program, ['--unshare-user', ...kept])];
}

/** Runs the sandbox once, since one that is installed may still be forbidden. `problem` ends with a remedy. */
export function findSandbox(): Sandbox | { problem: string } {
  let problem = 'bubblewrap is not installed. Install it, as with "apt install bubblewrap" or "dnf install bubblewrap"';
  for (const sandbox of candidates()) {
    const [program = '', ...args] = [...sandbox.prefix([], () => ''), '/bin/sh', '-c', ':'];
    const { status, stderr, error } = spawnSync(program, args, { encoding: 'utf8', timeout: PROBE_TIMEOUT_MS });
    if (status === 0) return sandbox;
    const remedy =
      sandbox === seatbelt
        ? 'Start the node outside any other sandbox'
        : 'Install a bubblewrap that may make user namespaces, which on Ubuntu takes an AppArmor profile';
    problem = `${program} does not work here (${error?.message ?? (stderr.trim() || `exit code ${status}`)}). ${remedy}`;
  }
  return { problem };
}
