/** How a log keeps the branch that lost a fork: as blobs of signed commits, which its own commits name. */
import { z } from 'zod';
import { decode, encode, type Hash } from './codec.js';
import type { Commit, CommitBody } from './commit.js';
import type { BlobRef } from './content.js';
import { runsOf, type Signed, signedSchema, sizeOf } from './signed.js';

const bundleSchema = z.array(signedSchema);

export interface BundleReader {
  blob(ref: BlobRef): Uint8Array | undefined;
  open(signed: Signed): Commit | undefined;
}

/** A commit that names a bundle lists the blobs of all in it, so a bundle stays well under the size of a commit. */
export function bundlesOf(branch: readonly Commit[]): { bytes: Uint8Array; commits: Commit[] }[] {
  const runs = runsOf(branch, ({ signed }) => 2 * sizeOf(signed));
  return [...runs].map((commits) => ({ bytes: encode(commits.map(({ signed }) => signed)), commits }));
}

/** Whatever is missing or unsound is left out. */
export function bundledIn({ supersedes }: Pick<CommitBody, 'supersedes'>, reader: BundleReader): Commit[] {
  const bytes = supersedes && reader.blob(supersedes);
  return ((bytes && decode(bundleSchema, bytes)) ?? []).flatMap((signed) => reader.open(signed) ?? []);
}

/** All that these commits supersede, and all that those had superseded in turn. */
export function supersededBy(
  commits: Iterable<Pick<CommitBody, 'supersedes'>>,
  reader: BundleReader,
): Map<Hash, Commit> {
  const found = new Map<Hash, Commit>();
  const read = new Set<string>();
  const take = (commit: Pick<CommitBody, 'supersedes'>): void => {
    if (!commit.supersedes || read.has(commit.supersedes.cid)) return;
    read.add(commit.supersedes.cid);
    for (const bundled of bundledIn(commit, reader)) found.set(bundled.hash, bundled);
  };
  for (const commit of commits) take(commit);
  for (const commit of found.values()) take(commit);
  return found;
}
