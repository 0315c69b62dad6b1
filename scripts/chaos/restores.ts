/** The three ways to save a running member's data, each of which returns how to put it back once the member is down. */
import { execFile } from 'node:child_process';
import { cpSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { storePathOf } from '../../src/node/adapters/home.js';
import { isMarker } from '../../src/node/adapters/incarnation.js';
import type { Member } from './member.js';

const BIN = fileURLToPath(new URL('../../bin/society-node.js', import.meta.url));
const LOOK_AGAIN_MS = 20;

/** `path` is free for it to use. */
export type Save = (member: Member, path: string, signal: AbortSignal) => Promise<() => Promise<void>>;

const remove = (path: string): void => rmSync(path, { recursive: true, force: true });
const markersIn = (folder: string): string[] => readdirSync(folder).filter(isMarker);

function listingOf(folder: string): string {
  const sizeOf = (name: string) => statSync(join(folder, name), { throwIfNoEntry: false })?.size;
  return JSON.stringify(readdirSync(folder).map((name) => [name, sizeOf(name)]));
}

/** The store and the marker as of one moment, as `kill -9` would leave them. */
function copyAside(member: Member, path: string): Promise<void> {
  const store = storePathOf(member.home);
  return member.frozenDuring(async () => {
    // The signal takes a moment to stop every thread.
    for (let copied = ''; copied !== listingOf(store); ) {
      copied = listingOf(store);
      await sleep(LOOK_AGAIN_MS);
      remove(path);
      if (copied === listingOf(store)) cpSync(store, storePathOf(path), { recursive: true });
      else copied = '';
    }
    for (const name of markersIn(member.home)) cpSync(join(member.home, name), join(path, name));
  });
}

export const backUp: Save = async ({ home }, path, signal) => {
  const run = async (command: string): Promise<void> => {
    await promisify(execFile)(process.execPath, [BIN, command, path, `--home=${home}`], { signal });
  };
  await run('backup');
  return () => run('restore').then(() => remove(path));
};

/** The files come back as new ones, which the node notices. */
export const copyFiles: Save = async (member, path) => {
  const { home } = member;
  await copyAside(member, path);
  return async () => {
    for (const old of [storePathOf(home), ...markersIn(home).map((name) => join(home, name))]) remove(old);
    cpSync(path, home, { recursive: true });
    remove(path);
  };
};

/** The marker and the store's folder stay the same files, as on a disk that is rolled back, so the node cannot tell. */
export const snapshot: Save = async (member, path) => {
  const store = storePathOf(member.home);
  await copyAside(member, path);
  return async () => {
    for (const name of readdirSync(store)) remove(join(store, name));
    cpSync(storePathOf(path), store, { recursive: true });
    remove(path);
  };
};
