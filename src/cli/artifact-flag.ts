/** What `--artifact TYPE=FILE` attaches. */
import { readFile, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { isText } from '../files/streams.js';
import type { ArtifactInput } from '../operations/artifacts.js';
import { LIMITS } from '../protocol/limits.js';
import { savedText } from '../saved-text.js';

/** In any encoding that an editor saves. */
function textIn(bytes: Buffer): string | undefined {
  try {
    const text = savedText(bytes);
    return isText(Buffer.from(text)) ? text : undefined;
  } catch {
    return undefined;
  }
}

/** Text of up to a memo's size is attached as text, which later steps are given whole. Anything else keeps its bytes. */
export async function artifactFrom(artifact_type: string, path: string): Promise<ArtifactInput> {
  const stats = path === '-' ? undefined : await stat(path).catch(() => undefined);
  const isStream = path === '-' || stats?.isFIFO() || stats?.isSocket() || stats?.isCharacterDevice();
  const mayBeText = stats?.isFile() && stats.size <= LIMITS.contentBytes;
  const read = isStream || mayBeText ? (path === '-' ? buffer(process.stdin) : readFile(path)) : undefined;
  // If it cannot be read, the client says why.
  const bytes = await read?.catch(() => undefined);
  const text = bytes && textIn(bytes);
  if (isStream && bytes) return { artifact_type, content: text ?? bytes };
  const isProgram = text?.startsWith('#!') && (stats?.mode ?? 0) & 0o100;
  return text === undefined || isProgram
    ? { artifact_type, path }
    : { artifact_type, name: basename(resolve(path)), content: text };
}
