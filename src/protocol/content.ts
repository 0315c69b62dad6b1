import { hash } from 'node:crypto';
import { CID } from 'multiformats/cid';
import * as raw from 'multiformats/codecs/raw';
import { create as createDigest } from 'multiformats/hashes/digest';
import { z } from 'zod';
import { count } from '../counts.js';
import { countSchema } from './codec.js';
import { LIMITS, VALUE_LIMITS } from './limits.js';

const SHA_256 = 0x12;
const DAG_CBOR = 0x71;

const cidSchema = z.string().regex(/^bafkrei[a-z2-7]{52}$/, 'expected a CID such as bafkrei…');

/** A blob is raw bytes, and a file is known by its manifest, which is DAG-CBOR. So a CID says which it names. */
export const artifactCidSchema = z
  .string()
  .regex(/^baf[ky]rei[a-z2-7]{52}$/, 'expected a CID such as bafkrei… or bafyrei…');
export const isFileCid = (cid: string): boolean => cid.startsWith('bafyrei');

export const blobRefSchema = z.object({ cid: cidSchema, size: countSchema.max(LIMITS.contentBytes) });
export type BlobRef = z.infer<typeof blobRefSchema>;

/** Text that travels inline when it is short, and as a UTF-8 blob when it is not. */
export const contentSchema = z.union([z.string().max(LIMITS.inlineTextBytes), blobRefSchema]);
export type Content = z.infer<typeof contentSchema>;

/** JSON text, which travels as any other. */
export const valueContentSchema = z.union([
  z.string().max(LIMITS.inlineTextBytes),
  blobRefSchema.extend({ size: countSchema.max(VALUE_LIMITS.bytes) }),
]);

export const sizeOfContent = (content: Content): number =>
  typeof content === 'string' ? Buffer.byteLength(content) : content.size;

export const sizeOfPieces = (pieces: Content | readonly Content[] = []): number =>
  [pieces].flat().reduce((sum, piece) => sum + sizeOfContent(piece), 0);

/** A blob, or a file with the size of its content. */
const blobOrFileSchema = z
  .object({ cid: artifactCidSchema, size: countSchema.max(LIMITS.fileBytes) })
  .refine(({ cid, size }) => isFileCid(cid) || size <= LIMITS.contentBytes);

/** Every member holds such an artifact. Any other is fetched by those who lead, vote or need it. */
export const isEager = ({ cid, size }: BlobRef): boolean => !isFileCid(cid) && size <= LIMITS.eagerArtifactBytes;

/** What a commit refers to. Members fetch it before they apply the commit, unless it is `lazy`. */
export const attachmentSchema = blobOrFileSchema.safeExtend({ lazy: z.literal(true).optional() });
export type Attachment = z.infer<typeof attachmentSchema>;

function cidOf(codec: number, bytes: Uint8Array): string {
  count('hashes');
  return CID.createV1(codec, createDigest(SHA_256, hash('sha256', bytes, 'buffer'))).toString();
}

export const blobRefOf = (bytes: Uint8Array): BlobRef => ({ cid: cidOf(raw.code, bytes), size: bytes.length });
export const fileCidOf = (manifest: Uint8Array): string => cidOf(DAG_CBOR, manifest);

export const chunkCountOf = (size: number): number => Math.ceil(size / LIMITS.blobChunkBytes);

export const FILE_KINDS = ['file', 'folder'] as const;

export const artifactRefSchema = blobOrFileSchema.safeExtend({
  artifact_type: z.string().max(LIMITS.nameChars),
  name: z.string().max(LIMITS.fileNameBytes).optional(),
  media_type: z.string().max(LIMITS.nameChars).optional(),
  /** For display. The manifest decides what is written out. */
  kind: z.enum(FILE_KINDS).optional(),
});
export type ArtifactRef = z.infer<typeof artifactRefSchema>;
export type FileRef = Pick<ArtifactRef, 'cid' | 'size' | 'kind'>;

export function attachmentsOf(...contents: (Content | undefined)[]): Attachment[] {
  return contents.filter((content) => typeof content === 'object');
}

export const bytesIn = (blobs: readonly BlobRef[]): number => blobs.reduce((sum, { size }) => sum + size, 0);
