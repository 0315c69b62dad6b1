import type { Artifact } from '../../operations/artifacts.js';
import { formatBytes } from '../../protocol/limits.js';
import { oneLine } from './text.js';

export function artifactLine({ artifact_type, name, media_type, kind, size, cid }: Artifact): string {
  const shownName = kind === 'folder' ? `${name ?? ''}/` : name;
  return oneLine(`[${[artifact_type, shownName, media_type, formatBytes(size), cid].filter(Boolean).join(', ')}]`);
}
