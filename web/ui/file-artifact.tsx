import type { VNode } from 'preact';
import type { Artifact } from '../../src/operations/artifacts.js';
import { formatBytes } from '../../src/protocol/limits.js';
import { useAction } from '../api/action.js';
import { artifactBytes } from '../api/client.js';
import { Problem } from './page.js';

/** The browser needs the address only until it has begun to save. */
const ADDRESS_KEPT_MS = 60_000;

/** Marks that reorder text could disguise a name's extension. */
const plainName = (name: string): string => name.replace(/[\p{Cc}\p{Cf}]/gu, '_');

async function download({ cid, name, artifact_type }: Artifact): Promise<void> {
  const href = URL.createObjectURL(await artifactBytes(cid));
  Object.assign(document.createElement('a'), { href, download: plainName(name ?? artifact_type) }).click();
  setTimeout(() => URL.revokeObjectURL(href), ADDRESS_KEPT_MS);
}

/** A file or a folder. Its bytes are never shown. */
export function FileArtifact({ artifact }: { artifact: Artifact }): VNode {
  const { artifact_type, name, media_type, kind, size, cid } = artifact;
  const saving = useAction(() => download(artifact));
  return (
    <div class="stack">
      <div class="row">
        <span>
          Artifact: <bdi>{artifact_type}</bdi> {name && <code>{plainName(name)}</code>}{' '}
          <span class="muted">
            <bdi>{media_type ?? kind}</bdi>, {formatBytes(size)}
          </span>
        </span>
        {kind !== 'folder' && (
          <button type="button" disabled={saving.isBusy} onClick={() => saving.run()}>
            {saving.isBusy ? 'Fetching…' : 'Download'}
          </button>
        )}
      </div>
      {kind === 'folder' && <code class="muted">society-node artifact get {cid} -o FOLDER</code>}
      {saving.error && <Problem error={saving.error} />}
    </div>
  );
}
