/**
 * Fires a trigger for each file that differs from the stored listing of its folder, once the file has stopped changing.
 * It polls: the system's change events are missing on network mounts, in many containers, and while the daemon is down.
 */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ErrorCode, messageOf } from '../../errors.js';
import { counted } from '../../protocol/counted.js';
import type { FolderSource } from './config.js';
import type { Dispatcher } from './dispatcher.js';
import { deliveryId } from './events.js';
import { hasSameSizeAndTime, type Listing, listFolder, readListed } from './folder-files.js';
import type { Trigger } from './load.js';
import type { FileRecord, Table, TriggerStore } from './store.js';

const POLL_MS = 1_000;
/** A large folder is listed less often, so that listing takes at most a tenth of the time. */
const REST_PER_LISTING = 9;
/** An empty file has most often been opened by a program that has yet to write. */
const EMPTY_SETTLE_FACTOR = 5;
const MAX_RETRY_MS = 600_000;
/** Trying again cannot help until the file or the config changes. */
const LASTING: readonly ErrorCode[] = ['invalid_input', 'invalid_plan', 'too_large'];

interface Pending {
  /** Unset for a file that has gone. */
  readonly stamp: string | undefined;
  dueAt: number;
  failures: number;
}

export interface WatcherParts {
  dispatcher: Dispatcher;
  store: TriggerStore;
  /** With no link in it. */
  home: string;
  stop: AbortSignal;
}

export class FolderWatcher {
  readonly #id: string;
  readonly #table: Table<FileRecord>;
  readonly #pending = new Map<string, Pending>();
  #known = new Map<string, FileRecord>();
  #faults: Listing['faults'] = new Map();

  constructor(
    private readonly trigger: Trigger,
    private readonly source: FolderSource,
    private readonly parts: WatcherParts,
  ) {
    this.#id = deliveryId(trigger.name, source.path);
    this.#table = parts.store.filesOf(this.#id);
  }

  /** Call it before the daemon says that it is ready, so that any file which comes later counts as new. */
  async prepare(): Promise<void> {
    const { store, dispatcher } = this.parts;
    if (!(await store.folders.get(this.#id))) {
      const { files } = await this.#list();
      await this.#table.write([...files].map(([name, { stamp }]) => [name, { stamp }]));
      await store.folders.set(this.#id, true);
      if (files.size > 0 && !this.source.firesExisting) {
        const text = `leaving alone the ${counted(files.size, 'file')} already in ${this.source.path}.`;
        dispatcher.report('info', 'notice', this.trigger.name, `${text} To fire for those too, set "existing: true".`);
      }
    }
    const stored = await this.#table.all();
    this.#known = this.source.firesExisting ? new Map([...stored].filter(([, { sha256 }]) => sha256)) : stored;
  }

  /** Resolves once it is stopped. */
  async run(): Promise<void> {
    const { stop } = this.parts;
    while (!stop.aborted) {
      const startedAt = performance.now();
      this.#notice(await this.#list());
      const listingMs = performance.now() - startedAt;
      for (const [name, pending] of this.#pending)
        if (pending.dueAt <= startedAt && !stop.aborted) await this.#attempt(name, pending);
      const restMs = Math.max(Math.min(POLL_MS, this.source.settleMs / 2), REST_PER_LISTING * listingMs);
      await sleep(restMs, undefined, { signal: stop }).catch(() => {});
    }
  }

  async #list(): Promise<Listing> {
    const listing = await listFolder(this.source, this.parts.home);
    for (const [name, fault] of listing.faults)
      if (!this.#faults.has(name)) this.#reportFault(`cannot list ${join(this.source.path, name)}: ${fault}`);
    this.#faults = listing.faults;
    return listing;
  }

  #reportFault(text: string): void {
    this.parts.dispatcher.report('error', 'failed', this.trigger.name, text);
  }

  /** A file's absence must settle too, since an editor may move it away and write it again. */
  #notice({ files, faults }: Listing): void {
    const now = performance.now();
    const unlisted = [...faults.keys()];
    for (const name of new Set([...files.keys(), ...this.#known.keys(), ...this.#pending.keys()])) {
      const { stamp, isEmpty } = files.get(name) ?? {};
      const isUnlisted = !stamp && unlisted.some((path) => path === '' || `${name}/`.startsWith(`${path}/`));
      const pending = this.#pending.get(name);
      if (isUnlisted || stamp === this.#known.get(name)?.stamp) this.#pending.delete(name);
      else if (!pending || pending.stamp !== stamp) {
        const dueAt = now + this.source.settleMs * (isEmpty ? EMPTY_SETTLE_FACTOR : 1);
        this.#pending.set(name, { stamp, dueAt, failures: 0 });
      }
    }
  }

  async #attempt(name: string, pending: Pending): Promise<void> {
    const fault = await this.#handle(name, pending.stamp).catch((error: unknown): ErrorCode => {
      if (!this.parts.stop.aborted) this.#reportFault(`${name} failed: ${messageOf(error)}`);
      return 'unavailable';
    });
    if (!fault) this.#pending.delete(name);
    else if (LASTING.includes(fault)) pending.dueAt = Number.POSITIVE_INFINITY;
    else pending.dueAt = performance.now() + Math.min(MAX_RETRY_MS, this.source.settleMs * 2 ** ++pending.failures);
  }

  /** A file is recorded only after its action, so one that failed is found again by the next start. */
  async #handle(name: string, stamp: string | undefined): Promise<ErrorCode | undefined> {
    if (stamp === undefined) return this.#record(name, undefined);
    const known = this.#known.get(name);
    if (known && !known.sha256 && hasSameSizeAndTime(known.stamp, stamp)) return this.#record(name, { stamp });
    const path = join(this.source.path, name);
    const content = await readListed(path, stamp, this.parts.stop);
    if (!content) return undefined;
    const { sha256 } = content;
    if (sha256 === known?.sha256) return this.#record(name, { stamp, sha256 });
    const { dispatcher } = this.parts;
    const id = deliveryId('folder', path, stamp, sha256);
    const type = known ? 'changed' : 'added';
    const event = { type, name, path, ...content };
    const outcome = await dispatcher.deliver(this.trigger, { id, label: `${type} ${name}`, event });
    if (outcome.status === 'failed') return outcome.error.code;
    await this.#record(name, { stamp, sha256 });
    // The file's own record now keeps it from firing again.
    await dispatcher.forget(this.trigger, id);
    return undefined;
  }

  async #record(name: string, record: FileRecord | undefined): Promise<undefined> {
    await this.#table.set(name, record);
    if (record) this.#known.set(name, record);
    else this.#known.delete(name);
  }
}
