/**
 * A file artifact is a manifest: the hashes of its chunks, and for a folder its entries. A folder's files are joined, in
 * the order of the entries, into one run of bytes. The artifact's CID is the hash of the manifest.
 */
import { hash } from 'node:crypto';
import { Tokenizer } from 'cborg';
import { z } from 'zod';
import { bytesSchema, countSchema, decode, encode } from './codec.js';
import { chunkCountOf, fileCidOf } from './content.js';
import { LIMITS } from './limits.js';

const HASH_BYTES = 32;
/** An entry is a map, and three keys with their values. */
const MAX_TOKENS = 7 * (LIMITS.entriesPerFolder + 2);

const entrySchema = z.object({
  /** From the folder's top, with `/` between the names. */
  path: z.string(),
  /** A folder has none. */
  size: countSchema.max(LIMITS.fileBytes).optional(),
  executable: z.boolean().optional(),
});
export type FolderEntry = z.infer<typeof entrySchema>;

const isName = (name: string): boolean =>
  !/^\.{0,2}$|\0/.test(name) && name.isWellFormed() && Buffer.byteLength(name) <= LIMITS.fileNameBytes;

/** Whoever writes these out, in order, stays inside the folder and writes no path twice. */
function isTree(entries: readonly FolderEntry[]): boolean {
  const isFolder = new Map<string, boolean>();
  return entries.every(({ path, size }) => {
    const slash = path.lastIndexOf('/');
    const hasParent = slash < 0 || isFolder.get(path.slice(0, slash));
    if (!hasParent || !isName(path.slice(slash + 1)) || isFolder.has(path)) return false;
    return isFolder.set(path, size === undefined);
  });
}

/** What a run of bytes is: one file, or with `entries` a folder. */
export const listingSchema = z.object({
  executable: z.boolean().optional(),
  entries: z
    .array(entrySchema)
    .max(LIMITS.entriesPerFolder)
    .refine(isTree, 'each path must be relative, come once and follow its folder, with no "." or ".." in it')
    .optional(),
});
export type Listing = z.infer<typeof listingSchema>;

export const sizeOfEntries = (entries: readonly FolderEntry[]): number =>
  entries.reduce((sum, { size = 0 }) => sum + size, 0);

const manifestSchema = listingSchema
  .extend({ size: countSchema.max(LIMITS.fileBytes), chunks: bytesSchema })
  .refine(
    ({ size, chunks, entries }) =>
      chunks.length === HASH_BYTES * chunkCountOf(size) && (!entries || sizeOfEntries(entries) === size),
  );
export type Manifest = z.infer<typeof manifestSchema>;

export const hashOfChunk = (chunk: Uint8Array): Buffer => hash('sha256', chunk, 'buffer');

/** `false` is left out, so that equal content has one CID. */
export function encodeManifest({ size, chunks, executable, entries }: Manifest): { cid: string; bytes: Uint8Array } {
  const bytes = encode({
    size,
    chunks,
    executable: (!entries && executable) || undefined,
    entries: entries?.map((entry) => ({
      path: entry.path,
      size: entry.size,
      executable: (entry.size !== undefined && entry.executable) || undefined,
    })),
  });
  return { cid: fileCidOf(bytes), bytes };
}

/** Counted before decoding, since each byte of a crafted manifest could become an object. */
function hasFewTokens(bytes: Uint8Array): boolean {
  try {
    const tokens = new Tokenizer(bytes);
    for (let count = 0; count < MAX_TOKENS && !tokens.done(); count++) tokens.next();
    return tokens.done();
  } catch {
    return false;
  }
}

export function decodeManifest(bytes: Uint8Array): Manifest | undefined {
  return bytes.length <= LIMITS.manifestBytes && hasFewTokens(bytes) ? decode(manifestSchema, bytes) : undefined;
}

export function spanOfChunk({ size }: Pick<Manifest, 'size'>, index: number): [at: number, length: number] {
  const at = index * LIMITS.blobChunkBytes;
  return [at, Math.min(LIMITS.blobChunkBytes, size - at)];
}

export function isChunkOf(manifest: Manifest, index: number, chunk: Uint8Array): boolean {
  const expected = manifest.chunks.subarray(HASH_BYTES * index, HASH_BYTES * (index + 1));
  return chunk.length === spanOfChunk(manifest, index)[1] && hashOfChunk(chunk).equals(expected);
}
