/** How a log keeps the branch that lost a fork: as blobs of signed commits, which its own commits name. */
import { z } from 'zod';
import { decode, encode, type Hash, hashOf } from './codec.js';
import type { Commit, CommitBody } from './commit.js';
import { type BlobRef, blobRefSchema } from './content.js';
import { LIMITS } from './limits.js';
import { runsOf, type Signed, signedSchema, sizeOf } from './signed.js';

const bundleSchema = z.array(signedSchema);
/** Room for one commit of the largest size, with its signature. */
const MAX_BUNDLE_BYTES = 2 * LIMITS.commitBytes;

const supersededSchema = z.object({ supersedes: blobRefSchema.optional(), ending: signedSchema.optional() });
export type Superseded = z.infer<typeof supersededSchema> & { readonly signed: Signed };

export interface BundleReader {
  blob(ref: BlobRef): Uint8Array | undefined;
  open(signed: Signed): Commit | undefined;
}

/** A commit that names a bundle lists the blobs of all in it, so a bundle stays well under the size of a commit. */
export function bundlesOf(branch: readonly Commit[]): { bytes: Uint8Array; commits: Commit[] }[] {
  const runs = runsOf(branch, ({ signed }) => 2 * sizeOf(signed));
  return [...runs].map((commits) => ({ bytes: encode(commits.map(({ signed }) => signed)), commits }));
}

function signedIn(bundle: BlobRef | undefined, reader: Pick<BundleReader, 'blob'>): Signed[] {
  const bytes = bundle && reader.blob(bundle);
  return (bytes && bytes.length <= MAX_BUNDLE_BYTES && decode(bundleSchema, bytes)) || [];
}

/** Whatever is missing, unsound or of another log is left out. */
export function bundledIn({ log, supersedes }: Pick<CommitBody, 'log' | 'supersedes'>, reader: BundleReader): Commit[] {
  return signedIn(supersedes, reader)
    .flatMap((signed) => reader.open(signed) ?? [])
    .filter((commit) => commit.log === log);
}

/**
 * All that these commits supersede, and all that those had superseded in turn, by hash. No signature is checked, so it is
 * only for looking up a commit or an ending that is known to be sound.
 */
export function supersededBy(
  commits: Iterable<Pick<CommitBody, 'supersedes'>>,
  reader: Pick<BundleReader, 'blob'>,
): Map<Hash, Superseded> {
  const found = new Map<Hash, Superseded>();
  const read = new Set<string>();
  const take = ({ supersedes }: Pick<CommitBody, 'supersedes'>): void => {
    if (!supersedes || read.has(supersedes.cid)) return;
    read.add(supersedes.cid);
    for (const signed of signedIn(supersedes, reader))
      found.set(hashOf(signed.body), { ...decode(supersededSchema, signed.body), signed });
  };
  for (const commit of commits) take(commit);
  for (const commit of found.values()) take(commit);
  return found;
}
