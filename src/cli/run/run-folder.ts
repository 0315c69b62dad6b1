/** Each run keeps its agents' homes in a folder of its own, named for its plan and then for when it began. */
import { mkdir, mkdtemp, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { findEndpoint } from '../../api/home-files.js';
import { SocietyError } from '../../errors.js';
import { encode, hashOf } from '../../protocol/codec.js';
import type { Plan } from '../plan/plan-file.js';

const RUN_NAME = /^[0-9a-f]{12}-\d+-\w{6}$/;

/**
 * The same plan in another folder is other work, so its finished steps must not be resumed here. DAG-CBOR sorts keys,
 * so a later release finds the folder in whatever order it declares a plan's fields.
 */
function prefixOf(plan: Plan, cwd: string): string {
  return `${hashOf(encode([plan, cwd])).slice(0, 12)}-`;
}

export async function newRunFolder(home: string, plan: Plan, cwd: string): Promise<string> {
  const runs = join(home, 'runs');
  await mkdir(runs, { recursive: true, mode: 0o700 });
  return mkdtemp(join(runs, `${prefixOf(plan, cwd)}${Date.now()}-`));
}

/** Its name depends on the key alone, so two runs with one key meet at the locks of its homes. */
export async function keyedRunFolder(home: string, key: string): Promise<string> {
  const folder = join(home, 'runs', `${hashOf(encode(key)).slice(0, 12)}-0-by_key`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  return folder;
}

export async function lastRunFolder(home: string, plan: Plan, cwd: string): Promise<string> {
  const runs = join(home, 'runs');
  const prefix = prefixOf(plan, cwd);
  const names = await readdir(runs).catch((): string[] => []);
  const last = names
    .filter((name) => name.startsWith(prefix))
    .sort()
    .at(-1);
  if (last) return join(runs, last);
  throw new SocietyError(
    'not_found',
    `There is no run of this plan in ${cwd} to resume. A changed plan or --cwd is a new run: leave out --resume.`,
  );
}

/** A daemon adds a file to its home as it starts and removes it as it stops, so the homes' times say when a run ended. */
async function hadEndedBy(folder: string, time: number): Promise<boolean> {
  const homes = (await readdir(folder)).map((name) => join(folder, name));
  for (const path of [folder, ...homes]) {
    if (Math.floor((await stat(path)).mtimeMs) > time || (await findEndpoint(path))) return false;
  }
  return true;
}

/** The folders of the runs that ended at least that long ago. */
export async function oldRunFolders(home: string, olderThanMs: number): Promise<string[]> {
  const runs = join(home, 'runs');
  const time = Date.now() - olderThanMs;
  const old: string[] = [];
  for (const entry of await readdir(runs, { withFileTypes: true }).catch(() => [])) {
    const folder = join(runs, entry.name);
    if (entry.isDirectory() && RUN_NAME.test(entry.name) && (await hadEndedBy(folder, time))) old.push(folder);
  }
  return old;
}
