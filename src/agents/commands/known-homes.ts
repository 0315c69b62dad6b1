/** The homes that this user's daemons have opened, so that each daemon can hide the others' from its commands. */
import { existsSync, mkdirSync, readdirSync, readlinkSync, realpathSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { hashOf } from '../../protocol/codec.js';

/** Matches the home of an agent of `run`. It lies inside the user's home, and hiding that one hides it too. */
const IN_A_RUN = /\/runs\/[0-9a-f]{12}-[^/]+\/[^/]+$/;

/** It holds a symbolic link to each home, so daemons that start together never write to one file. */
const listFolder = (): string =>
  join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'society-node', 'homes');

function entries(): { link: string; home: string }[] {
  const folder = listFolder();
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    try {
      return { link: join(folder, name), home: readlinkSync(join(folder, name)) };
    } catch {
      // Another daemon has just pruned it.
      return [];
    }
  });
}

/** A backup holds a key too, so its file is listed as a home is. */
function isStillHome(home: string): boolean {
  if (['key', 'runs'].some((name) => existsSync(join(home, name)))) return true;
  try {
    return statSync(home).isFile();
  } catch {
    return false;
  }
}

/** Also forgets the homes that are gone. */
export function recordHome(given: string): void {
  const home = realpathSync.native(given).replace(IN_A_RUN, '');
  try {
    for (const entry of entries()) if (!isStillHome(entry.home)) rmSync(entry.link, { force: true });
    mkdirSync(listFolder(), { recursive: true, mode: 0o700 });
    symlinkSync(home, join(listFolder(), hashOf(home).slice(0, 16)));
  } catch {
    // It is listed already, or this user has nowhere to write, as a service may not.
  }
}

/** Includes the folder that holds the list, or a command could remove a home from it. */
export function knownHomes(): string[] {
  return [listFolder(), ...entries().flatMap(({ home }) => (isStillHome(home) ? home : []))];
}
