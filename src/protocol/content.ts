import { hash } from 'node:crypto';
import { CID } from 'multiformats/cid';
import * as raw from 'multiformats/codecs/raw';
import { create as createDigest } from 'multiformats/hashes/digest';
import { z } from 'zod';
import { countSchema } from './codec.js';
import { LIMITS, VALUE_LIMITS } from './limits.js';

const SHA_256 = 0x12;

export const cidSchema = z.string().regex(/^bafkrei[a-z2-7]{52}$/, 'expected a CID such as bafkrei…');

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

/** A blob that a commit refers to. Members fetch it before they apply the commit, unless it is `lazy`. */
export const attachmentSchema = blobRefSchema.extend({ lazy: z.literal(true).optional() });
export type Attachment = z.infer<typeof attachmentSchema>;

export function blobRefOf(bytes: Uint8Array): BlobRef {
  const digest = createDigest(SHA_256, hash('sha256', bytes, 'buffer'));
  return { cid: CID.createV1(raw.code, digest).toString(), size: bytes.length };
}

export function attachmentsOf(...contents: (Content | undefined)[]): Attachment[] {
  return contents.filter((content) => typeof content === 'object');
}

export const bytesIn = (blobs: readonly BlobRef[]): number => blobs.reduce((sum, { size }) => sum + size, 0);
