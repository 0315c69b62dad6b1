/** Finds the conflicts that an agent has left unresolved. */
import { entriesOf, type Raw } from '../edits/git.js';
import type { Git } from './git.js';
import type { Merge } from './history.js';

const ANY_MARKER = '^(<{7,}( .*)?|={7}|>{7,}( .*)?)\r?$';

/** By path, the number of lines that match. */
async function countIn(git: Git, tree: string, pattern: string): Promise<Map<Raw, number>> {
  const found = await git.run(['grep', '-z', '--count', '-I', '-E', '-e', pattern, tree, '--'], { mayDecline: true });
  return new Map([...found.matchAll(/\w+:([^\0]*)\0(\d+)\n/g)].map(([, path = '', count]) => [path, Number(count)]));
}

export async function unresolvedIn(git: Git, tree: string, { conflicts, sides, labels }: Merge): Promise<Raw[]> {
  if (conflicts.length === 0) return [];
  // These are found in any file, since the agent may have moved one.
  const labelled = await countIn(git, tree, `^(<{7,}|>{7,}) (${labels.join('|')})`);
  // A line of equals signs also underlines a heading, so only more of them than the sides had is a fault.
  const left = await countIn(git, tree, ANY_MARKER);
  for (const { head } of conflicts.some((path) => left.has(path)) ? sides : [])
    for (const [path, count] of await countIn(git, head, ANY_MARKER)) left.set(path, (left.get(path) ?? 0) - count);
  // Where one side has a file and another a folder, git keeps the file under a name that ends in a label.
  const paths = entriesOf(await git.run(['ls-tree', '-r', '-z', '--name-only', tree]));
  const setAside = paths.filter((path) => path.includes('~') && labels.includes(path.slice(path.lastIndexOf('~') + 1)));
  return [...new Set([...labelled.keys(), ...conflicts.filter((path) => (left.get(path) ?? 0) > 0), ...setAside])];
}
