/** What a backup holds: the files at the top of a home, its three stores, and the same for each of its research agents. */

import * as fs from 'node:fs';
import { join } from 'node:path';
import { SocietyError } from '../errors.js';
import { FILE_STORE } from '../node/adapters/file-store.js';
import { ALONE_REQUEST, homeFailure, loadIdentity, RESTORING } from '../node/adapters/home.js';
import { isMarker } from '../node/adapters/incarnation.js';
import { recordsOf } from '../node/adapters/open-stores.js';
import { TRIGGER_STORE, triggerRecordsOf } from '../node/adapters/trigger-db.js';
import { LIMITS } from '../protocol/limits.js';
import { type Entry, encodeBackup, entry, startsLikeBackup } from './format.js';

/** Settings are far smaller. A larger file is something else that was left in the home. */
const MAX_FILE_BYTES = 4 * 2 ** 20;
export const AGENTS_FOLDER = 'research';
/** Where `restore` unpacks, and keeps what it has replaced. */
export const RESTORES_FOLDER = 'restores';
const NOT_FILES = ['.', '..', 'store', 'steps', FILE_STORE, TRIGGER_STORE, AGENTS_FOLDER, RESTORES_FOLDER];

export const isAgentHome = (path: string): boolean => /^research\/agent-\d+$/.test(path);

/** Tokens stay out, so that no restore brings back one that was revoked. The others describe one run in one place. */
export function isBackedUp(name: string): boolean {
  if (!/^[^/\\\0]+$/.test(name) || [...NOT_FILES, RESTORING, ALONE_REQUEST, 'api.json'].includes(name)) return false;
  return !isMarker(name) && !/^(api-token|api-port|tokens)$|\.tmp$/.test(name);
}

function homesIn(home: string): string[] {
  const folder = join(home, AGENTS_FOLDER);
  const names = fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? fs.readdirSync(folder) : [];
  const agents = names.map((name) => `${AGENTS_FOLDER}/${name}`).filter(isAgentHome);
  return ['', ...agents.filter((agent) => fs.existsSync(join(home, agent, 'key')))];
}

/** The files of one folder, and the names of whatever else its owner might expect in a backup. */
function filesIn(folder: string): { files: Entry[]; leftOut: string[] } {
  const [files, leftOut]: [Entry[], string[]] = [[], []];
  for (const name of fs.readdirSync(folder).filter(isBackedUp).sort()) {
    const stats = fs.statSync(join(folder, name), { throwIfNoEntry: false });
    const content = stats?.isFile() && stats.size <= MAX_FILE_BYTES ? fs.readFileSync(join(folder, name)) : undefined;
    // Otherwise each backup that is kept in the home would hold all the earlier ones.
    if (content && !startsLikeBackup(content)) files.push(entry('file', name, content));
    else if (stats) leftOut.push(name);
  }
  return { files, leftOut };
}

/** A room's file or manifest. Uploads that no result has named are left out. */
export const isStoredFile = (name: string): boolean => /^[0-9a-f]{32}\/bafyrei[a-z2-7]{52}(\.manifest)?$/.test(name);

/** They are copied as they are. Whoever reads one checks it, and fetches what is damaged. */
async function* piecesOf(home: string): AsyncGenerator<Entry> {
  const top = join(home, FILE_STORE);
  const rooms = fs.existsSync(top)
    ? fs.readdirSync(top, { withFileTypes: true }).filter((one) => one.isDirectory())
    : [];
  const names = rooms.flatMap(({ name }) => fs.readdirSync(join(top, name)).map((file) => `${name}/${file}`));
  for (const name of names.filter(isStoredFile)) {
    try {
      for await (const piece of fs.createReadStream(join(top, name), { highWaterMark: LIMITS.blobChunkBytes }))
        yield entry('piece', name, piece);
    } catch (cause) {
      // It has been pruned since it was listed.
      if ((cause as NodeJS.ErrnoException).code !== 'ENOENT') throw homeFailure(home, cause);
    }
  }
}

/** The bytes of a backup. A store that a node in this process has open is read while that node goes on working. */
export function backupOf(home: string): AsyncGenerator<Uint8Array> {
  try {
    if (!['key', 'store', RESTORING].some((name) => fs.existsSync(join(home, name))))
      throw new SocietyError('not_found', `${home} holds no node to back up. Name its home with --home.`);
    // Loading a key checks it.
    const homes = homesIn(home).map((path) => {
      const folder = join(home, path);
      return { path, folder, did: loadIdentity(folder).did, ...filesIn(folder) };
    });
    const [{ did, leftOut }] = homes as [(typeof homes)[number]];
    async function* entries(): AsyncGenerator<Entry> {
      for (const { path, folder, files } of homes) {
        yield* [entry('home', path), ...files];
        // Before the records, so that no event counts as handled whose effect the backup lacks.
        for await (const [key, value] of triggerRecordsOf(folder)) yield entry('trigger', key, value);
        for await (const [key, value] of recordsOf(folder)) yield entry('record', key, value);
        // After the records, since a file is stored before the record that names it.
        yield* piecesOf(folder);
      }
    }
    return encodeBackup({ did, createdAt: Date.now(), leftOut }, entries());
  } catch (cause) {
    throw homeFailure(home, cause);
  }
}
