/** Passes file artifacts between members, a few chunks at a time. What has come is kept, so a broken transfer resumes. */
import { SocietyError } from '../../errors.js';
import { type Did, shortDid } from '../../identity/did.js';
import { chunkCountOf, fileCidOf } from '../../protocol/content.js';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { decodeManifest, isChunkOf, type Manifest } from '../../protocol/manifest.js';
import type { QueryOf } from '../../protocol/messages.js';
import type { Blobs } from '../../state/blobs.js';
import { SharedTasks } from '../shared/shared-tasks.js';
import type { Loop } from './inputs.js';
import type { KnownManifest, StoredFiles } from './stored-files.js';

const CHUNKS_IN_FLIGHT = 4;
const TRIES_PER_CHUNK = 3;

export interface WantedFile {
  readonly cid: string;
  /** If it is given, the manifest must agree. */
  readonly size?: number;
}

export class FileTransfer {
  readonly #fetching = new SharedTasks<SocietyError | undefined>();

  constructor(
    private readonly did: Did,
    private readonly blobs: Blobs,
    private readonly stored: StoredFiles,
    private readonly loop: Loop,
    /** The members to ask, in order. */
    private readonly peersFor: (likely: readonly Did[]) => Did[],
  ) {}

  /**
   * Resolves to the reason if the file is not here in the end. Only one with the code `unavailable` may pass by itself.
   * The file counts toward the quota of `payer`.
   */
  async fetch({ cid, size }: WantedFile, likely: readonly Did[], payer: Did): Promise<SocietyError | undefined> {
    const held = this.blobs.fileOf(cid);
    if (held?.isWhole) return misstated(cid, held.size, size);
    return this.#fetching.run(`${cid} ${size} ${payer}`, async () => {
      const unpin = this.stored.pin(cid);
      try {
        return await this.#fetch({ cid, size }, likely, payer);
      } catch (error) {
        // A full or failing disk costs this file, and not the node.
        if (error instanceof SocietyError && error.code === 'storage_failed') return error;
        throw error;
      } finally {
        unpin();
      }
    });
  }

  /** For a member. If a file that was whole turns out damaged, `repair` is the task that fetches it again. */
  async serve({
    type,
    cid,
    index,
  }: QueryOf<'chunk' | 'manifest'>): Promise<{ answer: Uint8Array | null; repair?: Promise<unknown> }> {
    const record = this.blobs.fileOf(cid);
    if (!record || index >= chunkCountOf(type === 'chunk' ? record.size : record.manifestBytes + 1))
      return { answer: null };
    const known = await this.stored.manifest(cid);
    const at = index * LIMITS.blobChunkBytes;
    const answer =
      type === 'manifest'
        ? known?.bytes.subarray(at, at + LIMITS.blobChunkBytes)
        : known && (await this.stored.chunk(cid, known.manifest, index));
    if (answer) return { answer };
    return { answer: null, repair: this.stored.markDamaged(cid) ? this.fetch({ cid }, [], this.did) : undefined };
  }

  async #fetch({ cid, size }: WantedFile, likely: readonly Did[], payer: Did): Promise<SocietyError | undefined> {
    const { stored } = this;
    const known = (await stored.manifest(cid)) ?? (await this.#fetchManifest(cid, likely));
    if (known instanceof SocietyError) return known;
    const { manifest } = known;
    const weight = manifest.size + known.bytes.length;
    const fault = misstated(cid, manifest.size, size);
    if (fault) return fault;

    const missing = new Set<number>();
    for (let index = 0; index < chunkCountOf(manifest.size); index++)
      if (!(await stored.chunk(cid, manifest, index))) missing.add(index);
    const lack = await stored.lackOfSpace(missing.size * LIMITS.blobChunkBytes);
    if (lack) return lack;
    // Charged in full beforehand, so that neither parallel nor abandoned transfers get past the quota.
    if (!(await this.loop.submit('reserve', payer, { cid, size: weight }))) {
      const why = `The file ${cid}, of ${formatBytes(manifest.size)}, is more than ${shortDid(this.did)} will store for ${shortDid(payer)}.`;
      return new SocietyError('too_large', `${why} Raise maxStoredBytesPerLeader on that node, or prune it.`);
    }
    await stored.begin(cid, known);

    // Members may each have a part, so they are asked again for as long as that brings something.
    for (let before = Number.POSITIVE_INFINITY; missing.size > 0 && missing.size < before; ) {
      before = missing.size;
      for (const peer of this.peersFor(likely)) await this.#fetchChunks(cid, manifest, missing, peer);
    }
    if (missing.size > 0) return unavailable(cid);
    await stored.finish(cid, manifest);
    return undefined;
  }

  async #fetchManifest(cid: string, likely: readonly Did[]): Promise<KnownManifest | SocietyError> {
    for (const peer of this.peersFor(likely)) {
      const pieces: Uint8Array[] = [];
      // The first piece that is short is the last.
      while (pieces.length <= chunkCountOf(LIMITS.manifestBytes)) {
        const piece = await this.loop.ask(peer, { type: 'manifest', cid, index: pieces.length });
        if (piece) pieces.push(piece);
        if (piece?.length !== LIMITS.blobChunkBytes) break;
      }
      const bytes = Buffer.concat(pieces);
      if (fileCidOf(bytes) !== cid) continue;
      const manifest = decodeManifest(bytes);
      return manifest
        ? { bytes, manifest }
        : new SocietyError('invalid_input', `The file ${cid} has a malformed manifest, and cannot be used.`);
    }
    return unavailable(cid);
  }

  /** Takes from `missing` what the peer gives, until it lacks a chunk, sends a false one or falls silent. */
  async #fetchChunks(cid: string, manifest: Manifest, missing: Set<number>, peer: Did): Promise<void> {
    const indexes = [...missing].values();
    let [hasSent, hasFailed] = [false, false];
    const fetchInTurn = async (): Promise<void> => {
      for (const index of indexes) {
        for (let tries = 1; !hasFailed && missing.has(index); tries++) {
          const chunk = await this.loop.ask(peer, { type: 'chunk', cid, index });
          if (chunk && isChunkOf(manifest, index, chunk)) {
            hasSent = true;
            await this.stored.putChunk(cid, index, chunk);
            missing.delete(index);
            // Silence is worth another try only from a peer that has sent some of the file.
          } else hasFailed ||= chunk !== undefined || !hasSent || tries === TRIES_PER_CHUNK;
        }
      }
    };
    const tasks = Array.from({ length: CHUNKS_IN_FLIGHT }, fetchInTurn);
    await Promise.all(tasks).finally(() => {
      hasFailed = true;
      return Promise.allSettled(tasks);
    });
  }
}

function misstated(cid: string, actual: number, stated = actual): SocietyError | undefined {
  if (stated === actual) return undefined;
  return new SocietyError('invalid_input', `The file ${cid} has ${actual} bytes, and was said to have ${stated}.`);
}

const unavailable = (cid: string): SocietyError =>
  new SocietyError(
    'unavailable',
    `No member in reach has all of ${cid}, undamaged. Try again when its leader is back.`,
  );
