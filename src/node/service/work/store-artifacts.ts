/** Turns a result's artifacts into the references that its act carries. */
import type { SubmittedArtifact } from '../../../operations/artifacts.js';
import type { ArtifactRef, FileRef } from '../../../protocol/content.js';
import { LIMITS } from '../../../protocol/limits.js';
import type { Room } from '../../room.js';

/** A mask can be longer than the secret in a name, and half of a surrogate pair cannot be signed. */
const fitted = (text: string, chars: number): string => text.slice(0, chars).toWellFormed();

/** The artifacts must have been masked. */
export function storeArtifacts({ files, ledger }: Room, artifacts: readonly SubmittedArtifact[]): ArtifactRef[] {
  const taken = files.take(artifacts.flatMap(({ upload }) => upload ?? []));
  return artifacts.map(({ artifact_type, name, media_type, content = '', upload }) => ({
    artifact_type,
    ...(upload === undefined ? ledger.blobs.put(Buffer.from(content)) : (taken.get(upload) as FileRef)),
    ...(name !== undefined && { name: fitted(name, LIMITS.fileNameBytes) }),
    ...(media_type !== undefined && { media_type: fitted(media_type, LIMITS.nameChars) }),
  }));
}
