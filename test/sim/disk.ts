import { SocietyError } from '../../src/errors.js';
import type { Clock } from '../../src/node/ports/index.js';
import type { Disk, DiskWrite } from '../../src/state/disk.js';

export const DISK_FULL = 'Cannot write to the store: no space left.';

/** What outlives a process. */
export interface Drive {
  entries: Map<string, Uint8Array>;
  /** While set, every write fails. */
  isFull: boolean;
  /** Hears of each batch as its write begins, when a crash would still lose it. */
  onWriting?: (batch: readonly DiskWrite[]) => void;
  /** Hears of each batch once it has landed. */
  onWritten?: (batch: readonly DiskWrite[]) => void;
}

/** A batch lands on a timer of the process that wrote it, so a crash drops whatever had not finished. */
export class SimDisk implements Disk {
  #busyUntilMs = 0;
  #isClosed = false;

  constructor(
    private readonly drive: Drive,
    private readonly clock: Clock,
    private readonly drawWriteMs: () => number,
  ) {}

  get(key: string): Uint8Array | undefined {
    this.#assertOpen();
    const value = this.drive.entries.get(key);
    return value && Buffer.from(value);
  }

  async scan(prefix: string): Promise<[string, Uint8Array][]> {
    this.#assertOpen();
    const found: [string, Uint8Array][] = [];
    for (const [key, value] of this.drive.entries) if (key.startsWith(prefix)) found.push([key, Buffer.from(value)]);
    await new Promise<void>((resolve) => this.clock.after(0, resolve));
    return found.sort(([a], [b]) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
  }

  async *entries(): AsyncGenerator<[string, Uint8Array]> {
    if (this.drive.entries.size > 0 || this.#isClosed) yield* await this.scan('');
  }

  async write(batch: readonly DiskWrite[]): Promise<void> {
    this.#assertOpen();
    const copies = batch.map(([key, value]): DiskWrite => [key, value && new Uint8Array(value)]);
    this.drive.onWriting?.(copies);
    await this.#enqueue(this.drawWriteMs());
    if (this.drive.isFull) throw new SocietyError('storage_failed', DISK_FULL);
    for (const [key, value] of copies) {
      if (value) this.drive.entries.set(key, value);
      else this.drive.entries.delete(key);
    }
    this.drive.onWritten?.(copies);
  }

  async compact(): Promise<void> {
    this.#assertOpen();
    await this.#enqueue(0);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#enqueue(0);
  }

  #enqueue(durationMs: number): Promise<void> {
    const nowMs = this.clock.monotonic();
    this.#busyUntilMs = Math.max(this.#busyUntilMs, nowMs) + durationMs;
    return new Promise((resolve) => this.clock.after(this.#busyUntilMs - nowMs, resolve));
  }

  #assertOpen(): void {
    if (this.#isClosed) throw new SocietyError('closed', 'The store is closed.');
  }
}
