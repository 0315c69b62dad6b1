/** A key and its new value, or no value to delete it. */
export type DiskWrite = readonly [key: string, value: Uint8Array | undefined];

/** The port to an ordered key-value store. */
export interface Disk {
  /** Synchronous, so that a decision and the reads behind it cannot be interleaved with another. */
  get(key: string): Uint8Array | undefined;
  /** Every entry whose key starts with `prefix`, in key order. */
  scan(prefix: string): Promise<[key: string, value: Uint8Array][]>;
  /** Every entry as it was at one moment, in key order, a few at a time. */
  entries(): AsyncIterable<[key: string, value: Uint8Array]>;
  /** All or nothing. Once it resolves, the batch survives a power cut. Wait for one write before starting the next. */
  write(batch: readonly DiskWrite[]): Promise<void>;
  /** Gives back the space of deleted entries whose keys start with `prefix`. Reads and writes go on meanwhile. */
  compact(prefix: string): Promise<void>;
  /** Throws `DamagedStore` if the files behind the entries fail checksums of their own. */
  checkFiles?(): Promise<void>;
  close(): Promise<void>;
}

export type ReadableDisk = Pick<Disk, 'get' | 'entries'>;
