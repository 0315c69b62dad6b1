/** A node's folder: its key in `key`, and LevelDB in `store/`. This file loads neither libp2p nor LevelDB. */
import { randomBytes, randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { messageOf, SocietyError } from '../../errors.js';
import { Identity, SEED_BYTES } from '../../identity/identity.js';

export const OWNER_ONLY = { folder: 0o700, file: 0o600 } as const;

/** The seed in hex, then its DID. Any 32 bytes are a key, so without the DID a damaged seed would pass for one. */
const KEY_FILE = /^([0-9a-fA-F]{64})\s+(\S+)$/;

const STICKY = 0o1000;

/** It exists while `restore` exchanges a home's files, and stays if that is cut short. */
export const RESTORING = 'restoring';

/** It exists from `recover --alone` on a stopped home until the next start. */
export const ALONE_REQUEST = 'recover-alone';

export const storePathOf = (home: string): string => resolve(home, 'store');

/** Creates the home and its key on first use. An existing key is never replaced. */
export function loadIdentity(home: string): Identity {
  if (fs.existsSync(join(home, RESTORING))) {
    const message = `A restore into ${home} has not finished. If it was interrupted, run society-node restore again.`;
    throw new SocietyError('invalid_state', message);
  }
  return loadKey(home, 'key', storePathOf(home));
}

/** A relay has its own key, so that a relay and a node can share a home and still be two peers. */
export const loadRelayIdentity = (home: string): Identity => loadKey(home, 'relay-key');

/** Apart from the relay's key, so that a ticket can be changed and the relay's address kept. */
export const loadTicketSeed = (home: string): Uint8Array => loadKey(home, 'relay-ticket').exportSeed();

function loadKey(home: string, name: string, storePath?: string): Identity {
  const path = resolve(home, name);
  try {
    // Check the store first: another process that starts in this home creates the key before the store.
    const hasStore = storePath !== undefined && fs.existsSync(storePath);
    if (!fs.lstatSync(path, { throwIfNoEntry: false })) {
      if (hasStore) throw damaged(path, 'is missing, but its store is still there');
      createKey(path);
    }
    const identity = readKey(path);
    // A copy often loses the modes.
    for (const entry of ['.', name, 'api-token', 'store']) makePrivate(resolve(home, entry));
    return identity;
  } catch (cause) {
    throw homeFailure(home, cause);
  }
}

/** Puts a system error into words. Any other error is returned as it is. */
export function homeFailure(home: string, cause: unknown): unknown {
  const { code } = cause as NodeJS.ErrnoException;
  if (cause instanceof SocietyError || code === undefined) return cause;
  if (code === 'ENOTDIR' || code === 'EEXIST')
    return new SocietyError('invalid_input', `The home ${home} is not a folder. Name a folder, or a new path.`);
  const message = `Cannot use the home ${home} (${messageOf(cause)}). Check the disk's space and permissions.`;
  return new SocietyError('storage_failed', message, { cause });
}

/** Leaves alone what another user owns, and a folder such as /tmp that is meant for everyone. */
function makePrivate(path: string): void {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats || (stats.mode & 0o077) === 0 || stats.mode & STICKY || stats.uid !== process.getuid?.()) return;
  fs.chmodSync(path, stats.isDirectory() ? OWNER_ONLY.folder : OWNER_ONLY.file);
}

export function readKey(path: string): Identity {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw damaged(path, 'is not a file');
  // `trim` also removes a byte order mark.
  const [, seed, did] = KEY_FILE.exec(fs.readFileSync(path, 'utf8').trim()) ?? [];
  const identity = seed === undefined ? undefined : new Identity(Buffer.from(seed, 'hex'));
  if (!identity || identity.did !== did) throw damaged(path, 'is damaged');
  return identity;
}

function createKey(path: string): void {
  const home = dirname(path);
  const firstMade = fs.mkdirSync(home, { recursive: true, mode: OWNER_ONLY.folder });
  // Keeps a home that is inside a repository out of commits, and out of the diffs that are sent for review.
  if (firstMade) fs.writeFileSync(join(home, '.gitignore'), '*\n');
  const seed = randomBytes(SEED_BYTES);
  const draft = join(home, `key.${randomUUID()}.tmp`);
  try {
    const text = `${seed.toString('hex')}\n${new Identity(seed).did}\n`;
    fs.writeFileSync(draft, text, { flag: 'wx', mode: OWNER_ONLY.file, flush: true });
    publish(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
  }
  // A new file or folder survives a power cut only once its parent folder is synced.
  const outermost = firstMade === undefined ? home : dirname(firstMade);
  for (let folder = home; ; folder = dirname(folder)) {
    syncFolder(folder);
    if (folder === outermost || folder === dirname(folder)) break;
  }
}

/** Unlike a rename, a link never overwrites, so of two processes racing to make a key both end up with the first. */
function publish(draft: string, path: string): void {
  try {
    fs.linkSync(draft, path);
  } catch {
    // Either the race was lost, or this file system has no hard links.
    if (!fs.existsSync(path)) fs.renameSync(draft, path);
  }
}

export function syncFolder(path: string): void {
  if (process.platform === 'win32') return;
  const folder = fs.openSync(path, 'r');
  try {
    fs.fsyncSync(folder);
  } finally {
    fs.closeSync(folder);
  }
}

function damaged(path: string, fault: string): SocietyError {
  const remedy = 'Restore it from a backup, or use a new home for a new identity.';
  return new SocietyError('damaged_key', `The key file ${path} ${fault}. ${remedy}`);
}
