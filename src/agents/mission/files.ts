/** A mission without a client has no node that outlasts a run, so it keeps its results' files in its own state. */
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import { readPath } from '../../files/read-path.js';
import { ByteReader, type Files, HeldFile } from '../../files/streams.js';
import type { Artifact, ArtifactInput } from '../../operations/artifacts.js';
import { hasLocalFiles } from '../../operations/attach.js';
import { formatBytes, LIMITS } from '../../protocol/limits.js';
import { listingSchema } from '../../protocol/manifest.js';

/** By CID. */
export const keptFilesSchema = z.record(z.string(), listingSchema.extend({ base64: z.base64() }));
export type KeptFiles = z.infer<typeof keptFilesSchema>;

/** It fails the attempt, which keeping a file that is too large could no longer do. */
export async function requireKeepable(outcome: unknown): Promise<void> {
  for (const { path, content } of hasLocalFiles(outcome) ? outcome.artifacts : []) {
    const size = typeof path === 'string' ? (await readPath(path)).size : (content?.length ?? 0);
    if (size <= LIMITS.contentBytes) continue;
    const limit = `${formatBytes(LIMITS.contentBytes)} that a mission without a client keeps in memory`;
    throw new SocietyError('too_large', `${path ?? 'An artifact'} is over the ${limit}. Give the mission a client.`);
  }
}

export async function keepFile(files: Files, cid: string): Promise<KeptFiles[string]> {
  const { entries, executable, bytes } = await files.download(cid, {});
  return {
    entries,
    executable,
    base64: (await new ByteReader(bytes).read(Number.POSITIVE_INFINITY)).toString('base64'),
  };
}

export function keptFile(kept: KeptFiles | undefined, cid: string): HeldFile | undefined {
  const file = kept && Object.hasOwn(kept, cid) ? kept[cid] : undefined;
  return (
    file && HeldFile.holding(Buffer.from(file.base64, 'base64'), { entries: file.entries, executable: file.executable })
  );
}

/** An artifact of an earlier result, to deliver again. A file that the mission does not keep is in its room. */
export async function redelivered(
  { artifact_type, name, media_type, kind, cid, content }: Artifact,
  kept: KeptFiles | undefined,
  room?: Files,
): Promise<ArtifactInput> {
  if (!kind) return { artifact_type, name, media_type, content };
  const file = keptFile(kept, cid) ?? (room && keptFile({ [cid]: await keepFile(room, cid) }, cid));
  if (!file)
    throw new SocietyError('not_found', `The file ${cid} is in the room where this mission ran. Give it that client.`);
  return { artifact_type, name, media_type, content: file };
}
