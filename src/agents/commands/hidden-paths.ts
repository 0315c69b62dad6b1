/** Which files and folders a sandbox hides, and what it shows inside those. */
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, sep } from 'node:path';

/** The files in a node's home that another node's command must not read or change. */
const NODE_FILES = [
  ...['key', 'relay-key', 'api-token', 'api.json', 'store', 'steps', 'runs', 'research', 'restores', 'file-store'],
  ...['config.yaml', 'config.yml', 'config.json', 'trust.json', 'tokens', 'relay-ticket', 'trigger-store'],
  'conversations',
];

/** With the copies of its store that a repair makes or sets aside, such as `store.damaged-TIME`. */
function nodeFilesIn(home: string): string[] {
  try {
    return [...NODE_FILES, ...readdirSync(home).filter((name) => /^store\.(damaged-|rebuil|lock-)/.test(name))];
  } catch {
    return NODE_FILES;
  }
}

export interface PathRule {
  /** A real path, with no symbolic link in it. */
  readonly path: string;
  readonly access: 'none' | 'read' | 'write';
  readonly isFolder: boolean;
}

export interface Paths {
  home: string;
  /** Other homes, and whatever else is to be hidden. */
  hidden: readonly string[];
  /** Unset if the command may only read its working folder, which is then among `readable`. */
  cwd?: string;
  /** What the command needs inside the home. */
  readable?: readonly string[];
  writable?: readonly string[];
  /** Made read-only where it would be writable. What is hidden stays hidden. */
  unwritable?: readonly string[];
  /** Whether all else is read-only. */
  isStrict?: boolean;
}

export const isWithin = (folder: string, path: string): boolean => join(path, sep).startsWith(join(folder, sep));

/** Gives no rule for a path that does not exist, that this user cannot reach anyway, or that is a pipe or a device. */
function rulesOn(given: string, access: PathRule['access']): PathRule[] {
  try {
    const stats = statSync(given, { throwIfNoEntry: false });
    if (!stats?.isFile() && !stats?.isDirectory() && !stats?.isSocket()) return [];
    return [{ path: realpathSync.native(given), access, isFolder: stats.isDirectory() }];
  } catch {
    return [];
  }
}

/** Outermost first. A later rule overrides an earlier one for what lies within it. */
export function pathRules({
  home,
  hidden,
  cwd,
  readable = [],
  writable = [],
  unwritable = [],
  isStrict,
}: Paths): PathRule[] {
  const shown = [
    ...[cwd ?? [], writable].flat().flatMap((path) => rulesOn(path, 'write')),
    ...readable.flatMap((path) => rulesOn(path, 'read')),
  ];
  const hiding = [home, ...hidden].flatMap((path) => {
    // A service often has its node's home as its working folder or as $HOME. Then only the node's files can be hidden.
    const needed = [...shown, ...(path === home || existsSync(join(path, 'key')) ? rulesOn(homedir(), 'write') : [])];
    const whole = rulesOn(path, 'none').filter((rule) => needed.every((other) => other.path !== rule.path));
    // These are also listed because any of them may be a link that leads out of the home.
    return [...whole, ...nodeFilesIn(path).flatMap((name) => rulesOn(join(path, name), 'none'))];
  });

  const guarding = unwritable.flatMap((path) => rulesOn(path, 'read'));

  const rules: PathRule[] = [];
  for (const rule of [...hiding, ...guarding, ...shown].sort((a, b) => a.path.length - b.path.length)) {
    const soFar = rules.findLast(({ path }) => isWithin(path, rule.path))?.access ?? (isStrict ? 'read' : 'write');
    const changes =
      rule.access === 'read' ? (guarding.includes(rule) ? 'write' : 'none') === soFar : soFar !== rule.access;
    if (changes) rules.push(rule);
  }
  return rules;
}
