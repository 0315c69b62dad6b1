/** The database in which triggers note what they have handled. LevelDB allows no second opening, so a backup shares it. */
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { Level } from 'level';
import { messageOf, SocietyError } from '../../errors.js';
import { isLockedError, locked } from '../../state/leveldb/lock.js';

export const TRIGGER_STORE = 'trigger-store';

export type TriggerDb = Level<string, unknown>;

const opened = new Map<string, TriggerDb>();

export const triggerStoreFailure = (cause: unknown): SocietyError =>
  new SocietyError('storage_failed', `The home's ${TRIGGER_STORE} failed: ${messageOf(cause)}.`, { cause });

async function open(path: string): Promise<TriggerDb> {
  const db = new Level<string, unknown>(path, { valueEncoding: 'json' });
  await db.open().catch((error: Error) => {
    if (isLockedError(error)) throw locked(path);
    const remedy = 'If it is damaged, move it away: triggers then begin as at their first start.';
    throw new SocietyError('storage_failed', `Cannot open ${path}: ${messageOf(error.cause ?? error)}. ${remedy}`);
  });
  return db;
}

export async function openTriggerDb(home: string): Promise<TriggerDb> {
  const path = resolve(home, TRIGGER_STORE);
  const db = await open(path);
  opened.set(path, db);
  db.once('closed', () => opened.delete(path));
  return db;
}

/** Every record at one moment. */
export async function* triggerRecordsOf(home: string): AsyncGenerator<readonly [key: string, value: Uint8Array]> {
  const path = resolve(home, TRIGGER_STORE);
  if (!existsSync(path)) return;
  const running = opened.get(path);
  const db = running ?? (await open(path));
  try {
    yield* db.iterator<string, Uint8Array>({ valueEncoding: 'view' });
  } catch (cause) {
    throw triggerStoreFailure(cause);
  } finally {
    if (!running) await db.close();
  }
}
