import { isUtf8 } from 'node:buffer';
import type { Artifact } from '../operations/artifacts.js';
import { type ArtifactRef, isFileCid } from '../protocol/content.js';
import type { Blobs } from '../state/blobs.js';

/** Only text has `content`. A peer may have stored any bytes as text, and those are shown as a file. */
export function artifactView(blobs: Blobs, { kind, ...ref }: ArtifactRef, contentUpTo: number): Artifact {
  if (isFileCid(ref.cid)) return { ...ref, kind: kind ?? 'file' };
  if (ref.size > contentUpTo) return ref;
  const bytes = blobs.require(ref.cid);
  return isUtf8(bytes) ? { ...ref, content: bytes.toString() } : { ...ref, kind: 'file' };
}
