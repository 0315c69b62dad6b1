/** Unpacks a backup beside a home's files, checks all of it, and only then exchanges the two. Nothing is deleted. */

import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { SocietyError } from '../errors.js';
import { DiskFileStore } from '../node/adapters/file-store.js';
import { homeFailure, OWNER_ONLY, RESTORING, readKey, storePathOf, syncFolder } from '../node/adapters/home.js';
import { isMarker } from '../node/adapters/incarnation.js';
import { openTriggerDb, type TriggerDb } from '../node/adapters/trigger-db.js';
import type { Disk, DiskWrite } from '../state/disk.js';
import { openLevelDisk } from '../state/level-disk.js';
import { reserve, whileLocked } from '../state/leveldb/lock.js';
import { RoomRecords } from '../state/room-records.js';
import { Store } from '../state/store.js';
import { migrateStore } from '../state/store-format.js';
import { AGENTS_FOLDER, isAgentHome, isBackedUp, isStoredFile, RESTORES_FOLDER } from './contents.js';
import type { BackupHeader, BackupReader } from './format.js';

const BATCH_BYTES = 4 * 2 ** 20;
const TRIGGER_BATCH_RECORDS = 10_000;
const isConfig = (name: string): boolean => /^config\.(ya?ml|json)$/.test(name);

/** A store of the first release remembers no incarnation, so a new one alone would tell it nothing. */
async function markRestored(disk: Disk): Promise<void> {
  await migrateStore(disk);
  // Both hooks are for a running node. Here `flush` is called at once, and rejects on a failure.
  const store = new Store(disk, { dirtied() {}, failed() {} });
  new RoomRecords(store).markRestored();
  await store.flush();
}

/** Writes one home's files and records. */
class HomeWriter {
  #disk: Disk | undefined;
  #batch: DiskWrite[] = [];
  #batchBytes = 0;
  #triggerDb: TriggerDb | undefined;
  readonly #triggerBatch: { type: 'put'; key: string; value: Uint8Array }[] = [];
  readonly #fileStore: DiskFileStore;
  readonly #lengths = new Map<string, number>();

  constructor(private readonly folder: string) {
    this.#fileStore = new DiskFileStore(folder);
    fs.mkdirSync(folder, { recursive: true, mode: OWNER_ONLY.folder });
  }

  file(name: string, content: Uint8Array): void {
    fs.writeFileSync(join(this.folder, name), content, { mode: OWNER_ONLY.file, flush: true });
  }

  async record(key: string, value: Uint8Array): Promise<void> {
    this.#batch.push([key, value]);
    this.#batchBytes += key.length + value.length;
    if (this.#batchBytes >= BATCH_BYTES) await this.#flush();
  }

  async trigger(key: string, value: Uint8Array): Promise<void> {
    if (this.#triggerBatch.push({ type: 'put', key, value }) >= TRIGGER_BATCH_RECORDS) await this.#flushTriggers();
  }

  async piece(name: string, content: Uint8Array): Promise<void> {
    const at = this.#lengths.get(name) ?? 0;
    this.#lengths.set(name, at + content.length);
    await this.#fileStore.write(name, at, content);
  }

  async finish(): Promise<void> {
    for (const [name, length] of this.#lengths) await this.#fileStore.sync(name, length);
    if (this.#batch.length > 0) await this.#flush();
    if (this.#triggerBatch.length > 0) await this.#flushTriggers();
    if (this.#disk) await markRestored(this.#disk);
    await this.close();
    syncFolder(this.folder);
  }

  async close(): Promise<void> {
    await this.#disk?.close();
    await this.#triggerDb?.close();
  }

  async #flushTriggers(): Promise<void> {
    this.#triggerDb ??= await openTriggerDb(this.folder);
    await this.#triggerDb.batch<string, Uint8Array>(this.#triggerBatch.splice(0), {
      valueEncoding: 'view',
      sync: true,
    });
  }

  async #flush(): Promise<void> {
    this.#disk ??= await openLevelDisk(storePathOf(this.folder));
    this.#batchBytes = 0;
    await this.#disk.write(this.#batch.splice(0));
  }
}

async function unpack(reader: BackupReader, draft: string, signal: AbortSignal | undefined): Promise<void> {
  let writer: HomeWriter | undefined;
  try {
    for await (const { type, name, content } of reader.entries()) {
      signal?.throwIfAborted();
      if (type === 'home' && (name === '' || isAgentHome(name))) {
        await writer?.finish();
        writer = new HomeWriter(join(draft, name));
      } else if (type === 'file' && writer && isBackedUp(name)) writer.file(name, content);
      else if (type === 'record' && writer) await writer.record(name, content);
      else if (type === 'trigger' && writer) await writer.trigger(name, content);
      else if (type === 'piece' && writer && isStoredFile(name)) await writer.piece(name, content);
      else throw reader.damaged();
    }
    await writer?.finish();
  } finally {
    await writer?.close();
  }
}

/** Undefined if the key is missing or damaged, which is a reason to restore. */
function didIn(home: string): string | undefined {
  try {
    return readKey(join(home, 'key')).did;
  } catch {
    return undefined;
  }
}

/** It takes the store's lock without opening the store, which may be damaged and is to be set aside as it is. */
async function requireStopped(home: string): Promise<void> {
  const path = storePathOf(home);
  if (!fs.statSync(path, { throwIfNoEntry: false })?.isDirectory()) return;
  const release = await reserve(path);
  await whileLocked(path, async () => {}).finally(release);
}

/** Returns the folder that holds what was replaced, if anything was. */
async function exchange(home: string, draft: string): Promise<string | undefined> {
  const flag = join(home, RESTORING);
  const wasInterrupted = fs.existsSync(flag);
  // From here on no node starts in this home, even after a crash, so none can run on a mix of old and new files.
  fs.writeFileSync(flag, '', { mode: OWNER_ONLY.file });
  syncFolder(home);
  await requireStopped(home).catch((error: unknown) => {
    if (!wasInterrupted) fs.rmSync(flag);
    throw error;
  });

  const incoming = fs.readdirSync(draft);
  const isReplaced = (name: string): boolean =>
    [...incoming, 'store', AGENTS_FOLDER].includes(name) ||
    isMarker(name) ||
    (isConfig(name) && incoming.some(isConfig));
  const outgoing = fs.readdirSync(home).filter(isReplaced);
  const day = new Date().toISOString().slice(0, 10);
  const aside = outgoing.length > 0 ? fs.mkdtempSync(join(home, RESTORES_FOLDER, `replaced-${day}-`)) : undefined;
  if (aside) {
    for (const name of outgoing) fs.renameSync(join(home, name), join(aside, name));
    for (const folder of [aside, dirname(aside)]) syncFolder(folder);
  }
  for (const name of incoming) fs.renameSync(join(draft, name), join(home, name));
  syncFolder(home);
  fs.rmSync(flag);
  syncFolder(home);
  return aside;
}

export async function restoreHome(
  home: string,
  reader: BackupReader,
  signal?: AbortSignal,
): Promise<BackupHeader & { replaced?: string }> {
  const header = await reader.header();
  // Inside the home, which may be a mount point: a rename cannot cross one.
  const restores = join(home, RESTORES_FOLDER);
  const isNewHome = !fs.existsSync(home);
  let draft: string | undefined;
  try {
    fs.mkdirSync(restores, { recursive: true, mode: OWNER_ONLY.folder });
    draft = fs.mkdtempSync(join(restores, 'unpacking-'));
    await unpack(reader, draft, signal);
    if (didIn(draft) !== header.did) throw reader.damaged();
    const present = didIn(home);
    if (present && present !== header.did) {
      const message = `${home} is the home of ${present}, and the backup is of ${header.did}. Name another --home, or move this one away.`;
      throw new SocietyError('invalid_input', message);
    }
    return { ...header, replaced: await exchange(home, draft) };
  } catch (cause) {
    throw homeFailure(home, cause);
  } finally {
    if (draft) fs.rmSync(draft, { recursive: true, force: true });
    for (const folder of draft ? [restores, ...(isNewHome ? [home] : [])] : [])
      if (fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
  }
}
