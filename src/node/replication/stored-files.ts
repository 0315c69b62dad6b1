/**
 * One room's file artifacts on this node. Each is two files in the file store: its bytes and its manifest. Whatever is
 * read is checked against its hash, so damage shows as a chunk that is not here.
 */
import pLimit from 'p-limit';
import QuickLRU from 'quick-lru';
import { SocietyError } from '../../errors.js';
import { lackOfSpace } from '../../files/limits.js';
import { type FileRef, fileCidOf, isFileCid } from '../../protocol/content.js';
import { LIMITS } from '../../protocol/limits.js';
import { decodeManifest, isChunkOf, type Manifest, spanOfChunk } from '../../protocol/manifest.js';
import type { Blobs } from '../../state/blobs.js';
import type { FileStore } from '../ports/file-store.js';
import { SharedTasks } from '../shared/shared-tasks.js';
import { manifestNameOf, type Uploads } from '../shared/uploads.js';

const MANIFESTS_KEPT = 8;
const READS_AT_ONCE = 16;

export interface KnownManifest {
  readonly bytes: Uint8Array;
  readonly manifest: Manifest;
}

export class StoredFiles {
  readonly #manifests = new QuickLRU<string, KnownManifest>({ maxSize: MANIFESTS_KEPT });
  readonly #loading = new SharedTasks<KnownManifest | undefined>();
  readonly #reading = pLimit(READS_AT_ONCE);
  /** How many transfers use each file just now. */
  readonly #pins = new Map<string, number>();

  constructor(
    private readonly store: FileStore,
    private readonly uploads: Uploads,
    private readonly tag: string,
    private readonly blobs: Blobs,
  ) {}

  /** Makes uploads files of this room, all or none. One that the room has taken before can be named again. */
  take(ids: readonly string[]): Map<string, FileRef> {
    const taken = [...new Set(ids)].map((id) => {
      const upload = this.uploads.get(id);
      if (upload && (!upload.isTaken || this.blobs.has(upload.ref))) return { id, upload };
      throw new SocietyError('invalid_input', `The upload "${id}" is unknown, or has expired. Send the file again.`);
    });
    const fresh = taken.flatMap(({ upload }) => (upload.isTaken ? [] : upload));
    for (const upload of fresh) upload.isTaken = true;
    this.store.move(
      fresh.flatMap(({ name, ref }) => [
        [name, this.#nameOf(ref.cid)] as const,
        [manifestNameOf(name), manifestNameOf(this.#nameOf(ref.cid))] as const,
      ]),
    );
    for (const { ref, manifestBytes } of fresh)
      this.blobs.putFile(ref.cid, { size: ref.size, manifestBytes, isWhole: true, isOwn: true });
    return new Map(taken.map(({ id, upload }) => [id, upload.ref]));
  }

  /** Undefined if it is not here, or is damaged. */
  async manifest(cid: string): Promise<KnownManifest | undefined> {
    return this.#manifests.get(cid) ?? this.#loading.run(cid, () => this.#reading(() => this.#load(cid)));
  }

  /** Undefined if it is not here, or is damaged. */
  async chunk(cid: string, manifest: Manifest, index: number): Promise<Uint8Array | undefined> {
    const chunk = await this.#reading(() => this.store.read(this.#nameOf(cid), ...spanOfChunk(manifest, index)));
    return isChunkOf(manifest, index, chunk) ? chunk : undefined;
  }

  async lackOfSpace(bytes: number): Promise<SocietyError | undefined> {
    return lackOfSpace(await this.store.freeBytes(), bytes);
  }

  /** Starts or resumes a file that comes from members. */
  async begin(cid: string, { bytes, manifest }: KnownManifest): Promise<void> {
    const record = { size: manifest.size, manifestBytes: bytes.length, isWhole: false, isOwn: false };
    this.blobs.putFile(cid, this.blobs.fileOf(cid) ?? record);
    await this.store.write(manifestNameOf(this.#nameOf(cid)), 0, bytes);
    await this.store.sync(manifestNameOf(this.#nameOf(cid)), bytes.length);
  }

  /** The chunk must have been checked. */
  putChunk(cid: string, index: number, chunk: Uint8Array): Promise<void> {
    return this.store.write(this.#nameOf(cid), index * LIMITS.blobChunkBytes, chunk);
  }

  /** The record follows the sync, and any commit follows the record. So a result is never on the disk without its file. */
  async finish(cid: string, { size }: Manifest): Promise<void> {
    await this.store.sync(this.#nameOf(cid), size);
    this.#setWhole(cid, true);
  }

  /** Returns whether it had counted as whole. */
  markDamaged(cid: string): boolean {
    return this.#setWhole(cid, false);
  }

  /** Keeps pruning from a file, until the function that it returns is called. */
  pin(cid: string): () => void {
    this.#pins.set(cid, (this.#pins.get(cid) ?? 0) + 1);
    return () => {
      const left = (this.#pins.get(cid) ?? 0) - 1;
      if (left > 0) this.#pins.set(cid, left);
      else this.#pins.delete(cid);
    };
  }

  isPinned(cid: string): boolean {
    return this.#pins.has(cid);
  }

  /** All that take up space, with transfers that were given up and results that were refused. */
  async cids(): Promise<string[]> {
    const names = await this.store.list(this.tag);
    return [...new Set(names.map((name) => name.split('.')[0] as string))].filter(isFileCid);
  }

  /** For a file whose record pruning has deleted. It stays if it has been wanted again since. */
  removeIfUnrecorded(cid: string): void {
    if (this.blobs.fileOf(cid) || this.isPinned(cid)) return;
    this.#manifests.delete(cid);
    for (const name of [this.#nameOf(cid), manifestNameOf(this.#nameOf(cid))]) this.store.remove(name);
  }

  /** Returns whether that changed anything. */
  #setWhole(cid: string, isWhole: boolean): boolean {
    const record = this.blobs.fileOf(cid);
    if (!record || record.isWhole === isWhole) return false;
    this.blobs.putFile(cid, { ...record, isWhole });
    return true;
  }

  async #load(cid: string): Promise<KnownManifest | undefined> {
    const bytes = await this.store.read(manifestNameOf(this.#nameOf(cid)), 0, LIMITS.manifestBytes);
    const manifest = fileCidOf(bytes) === cid ? decodeManifest(bytes) : undefined;
    if (manifest) this.#manifests.set(cid, { bytes, manifest });
    return manifest && { bytes, manifest };
  }

  #nameOf(cid: string): string {
    return `${this.tag}/${cid}`;
  }
}
