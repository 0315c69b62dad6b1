/** What a commit's files may be. An author checks its own commits as their receivers will. */
import { SocietyError } from '../../errors.js';
import { formatBytes } from '../../protocol/limits.js';
import { entriesOf, type Raw } from '../edits/git.js';
import { type Git, TooMuchOutput, textOf } from './git.js';

export const SUBMODULE = '160000';
const LINK = '120000';
const LINK_BYTES = 4_096;

/** A few small objects can describe billions of files, so a tree is measured before anything else reads it. */
const BASE_LIMITS = { entries: 2_000_000, bytes: 8 * 2 ** 30, listBytes: 256 * 2 ** 20 };
const GROWTH_LIMITS = { entries: 100_000, bytes: 2 ** 30, listBytes: 32 * 2 ** 20 };
type Size = typeof BASE_LIMITS;

export interface Listing {
  readonly entries: Map<Raw, { mode: string; id: string; bytes: number }>;
  readonly size: Size;
}

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

/** With `base`, the limits are on what the tree adds to it. */
export async function listTree(git: Git, tree: string, base?: Listing): Promise<Listing> {
  const limits = base ? GROWTH_LIMITS : BASE_LIMITS;
  const most = (measure: keyof Size): number => limits[measure] + (base?.size[measure] ?? 0);
  const tooLarge = (): never =>
    refuse(
      `It ${base ? 'adds' : 'has'} more than ${limits.entries} files and folders, or ${formatBytes(limits.bytes)}.`,
    );
  const list = await git
    .run(['ls-tree', '-r', '-t', '-l', '-z', tree], { maxBytes: most('listBytes') })
    .catch((error) => (error instanceof TooMuchOutput ? tooLarge() : Promise.reject(error)));
  const listing: Listing = { entries: new Map(), size: { entries: 0, bytes: 0, listBytes: list.length } };
  for (const line of entriesOf(list)) {
    const [, mode = '', id = '', size, path = ''] = /^(\d+) \w+ (\w+) +(\S+)\t(.*)$/s.exec(line) ?? [];
    const bytes = Number(size) || 0;
    listing.entries.set(path, { mode, id, bytes });
    listing.size.bytes += bytes;
    if (++listing.size.entries > most('entries') || listing.size.bytes > most('bytes')) tooLarge();
  }
  return listing;
}

/** `..` may only come first, because after another link it would lead somewhere else than it seems to. */
function staysInside(path: Raw, target: Raw): boolean {
  const parts = target.split('/').filter((part) => part !== '' && part !== '.');
  const ups = parts.lastIndexOf('..') + 1;
  const isPlain = parts.every((part, at) => (at < ups ? part === '..' : part.toLowerCase() !== '.git'));
  return !target.startsWith('/') && !target.includes('\0') && isPlain && ups < path.split('/').length;
}

/** Links and submodules that the base has are the operator's own. Git itself refuses paths such as `.git` and `..`. */
export async function requireSoundTree(git: Git, tree: string, base: Listing): Promise<void> {
  for (const [path, { mode, id, bytes }] of (await listTree(git, tree, base)).entries) {
    const before = base.entries.get(path);
    if (before?.mode === mode && before.id === id) continue;
    const name = JSON.stringify(textOf(path));
    if (mode === SUBMODULE) refuse(`It adds or changes the submodule ${name}, which a step cannot do.`);
    if (mode === LINK && (bytes > LINK_BYTES || !staysInside(path, await git.run(['cat-file', 'blob', id]))))
      refuse(`The link ${name} leads out of the repository's files.`);
  }
}
