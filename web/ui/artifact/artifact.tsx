import type { VNode } from 'preact';
import type { Artifact } from '../../../src/operations/artifacts.js';
import { formatBytes } from '../../../src/protocol/limits.js';
import { Fold } from '../fold.js';
import { spelt } from '../prose.js';
import { Download, plainName } from '../save.js';
import { fileOf, zipOf } from './content.js';
import { formatOf, Preview } from './preview.js';
import './artifact.css';

export const FETCHED_UNASKED_BYTES = 8 * 2 ** 20;

function fileNameOf(artifact: Artifact): string {
  const { name, artifact_type, kind } = artifact;
  if (kind === 'folder') return `${name ?? artifact_type}.zip`;
  if (name === undefined && artifact_type === 'diff') return 'changes.diff';
  return name ?? (kind ? artifact_type : `${artifact_type}.${formatOf(artifact)}`);
}

/** A diff is open at first, since it is the work itself. With `stepId`, a reviewer can comment on it. */
export function ArtifactView({ artifact, stepId }: { artifact: Artifact; stepId?: string }): VNode {
  const { artifact_type, name, media_type, kind, size, cid } = artifact;
  const type = media_type ?? (kind === 'folder' ? kind : undefined);
  const summary = (
    <>
      Artifact: <bdi>{spelt(artifact_type)}</bdi> {name && <code>{plainName(name)}</code>}{' '}
      <span class="muted">
        {type && <bdi>{spelt(type)}, </bdi>}
        {formatBytes(size).replace(' ', '\u00a0')}
      </span>
    </>
  );
  return (
    <div class="artifact">
      <Fold summary={summary} isOpenAtFirst={formatOf(artifact) === 'diff' && size <= FETCHED_UNASKED_BYTES}>
        <Preview artifact={artifact} stepId={stepId} />
      </Fold>
      <Download name={fileNameOf(artifact)} content={() => (kind === 'folder' ? zipOf(cid) : fileOf(cid))} />
    </div>
  );
}
