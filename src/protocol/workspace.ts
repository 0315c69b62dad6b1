/** What a header says of the repository that its steps work in, and how a result names its commits. */
import { z } from 'zod';
import { countSchema } from './codec.js';
import { type ArtifactRef, type Attachment, artifactCidSchema, isFileCid } from './content.js';
import { LIMITS } from './limits.js';

export const BUNDLE = 'bundle';
const COMMIT_ID = '[0-9a-f]{40}(?:[0-9a-f]{24})?';
const BUNDLE_NAME = new RegExp(`^(${COMMIT_ID})\\.\\.(${COMMIT_ID})\\.bundle$`);

export const repoNameSchema = z
  .string()
  .regex(/^\w[\w.-]{0,99}$/, 'must be up to 100 letters, digits, _, . or -, and start with none of the last two');

const bundleSchema = z.object({ cid: artifactCidSchema.refine(isFileCid), size: countSchema.max(LIMITS.fileBytes) });

export const workspaceSchema = z.object({
  repo: repoNameSchema,
  base: z.string().regex(new RegExp(`^${COMMIT_ID}$`)),
  /** Bundles for a member that lacks `base`: the commits that led up to it, and its files without any history. */
  history: bundleSchema.optional(),
  snapshot: bundleSchema.optional(),
});
export type Workspace = z.infer<typeof workspaceSchema>;

/** Workers claim a repository as a capability. */
export const REPO_PREFIX = 'workspace:';
export const capabilityOfRepo = (repo: string): string => REPO_PREFIX + repo;

export function attachmentsOfWorkspace(workspace: Workspace | null | undefined): Attachment[] {
  return [workspace?.history, workspace?.snapshot].flatMap((file) => (file ? { ...file, lazy: true as const } : []));
}

export const bundleName = (base: string, head: string): string => `${base}..${head}.bundle`;

/** The commits that a result carries, which its signed artifact names. */
export function commitsAmong(
  artifacts: readonly Pick<ArtifactRef, 'artifact_type' | 'name' | 'cid'>[],
): { base: string; head: string; cid: string } | undefined {
  const bundle = artifacts.findLast(
    ({ artifact_type, name = '' }) => artifact_type === BUNDLE && BUNDLE_NAME.test(name),
  );
  const [, base, head] = BUNDLE_NAME.exec(bundle?.name ?? '') ?? [];
  return bundle && base && head ? { base, head, cid: bundle.cid } : undefined;
}
