/** Finds the blobs that are still wanted. They are traced when pruning, so that no commit pays for keeping counts. */

import type { Job } from '../job.js';
import { decodeTrusted } from '../protocol/codec.js';
import { type CommitBody, lastingBlobsOf } from '../protocol/commit.js';
import { kindOf, type LogId } from '../protocol/ids.js';
import type { Signed } from '../protocol/signed.js';
import type { SnapshotContent } from '../protocol/snapshot.js';
import type { Blobs } from './blobs.js';
import { AGENT_DOC } from './doc.js';
import type { DocCache } from './doc-cache.js';
import type { SnapshotDraft } from './snapshot-content.js';

const CID = /baf[ky]rei[a-z2-7]{52}/g;

/** By their text, because a record can name a blob that its commit does not list, and its doc cannot load without it. */
function cidsIn(bytes: Uint8Array): string[] {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('latin1').match(CID) ?? [];
}

const largeUpdatesOf = ({ body }: Signed): string[] =>
  decodeTrusted<CommitBody>(body).updates.flatMap(({ update }) => (update instanceof Uint8Array ? [] : update.cid));

const lastingCidsOf = (log: LogId, { body }: Signed): string[] =>
  lastingBlobsOf({ ...decodeTrusted<CommitBody>(body), log }).map(({ cid }) => cid);

export function cidsNamedBy(blobs: Blobs, signed: Signed): string[] {
  const named = cidsIn(signed.body);
  if (named.length === 0) return named;
  return [...named, ...largeUpdatesOf(signed).flatMap((cid) => cidsIn(blobs.get(cid) ?? new Uint8Array()))];
}

function cidsNamedBySnapshot({ updates, blobs }: SnapshotContent): string[] {
  return [...blobs.map(({ cid }) => cid), ...updates.flatMap(({ update }) => cidsIn(update))];
}

/**
 * Strikes from `cids` those that the logs name. An agent's log keeps what its cards name, and not the blobs of acts
 * that were once in its queue. `planned` are snapshots that a dry run would have logs start from.
 */
export function* strikeNamed(
  docs: Pick<DocCache, 'logs' | 'blobs' | 'doc'>,
  among: Iterable<LogId>,
  cids: Map<string, unknown>,
  planned?: ReadonlyMap<LogId, Pick<SnapshotDraft, 'head' | 'content'>>,
): Job<void> {
  const { logs, blobs } = docs;
  const strike = (named: readonly string[]): void => {
    for (const cid of named) cids.delete(cid);
  };
  for (const log of among) {
    const isAgent = kindOf(log) === 'agent';
    const plan = planned?.get(log);
    for (const { seq, signed } of logs.stored(log)) {
      if (cids.size === 0) return;
      if (seq > (plan?.head.seq ?? -1)) strike(isAgent ? lastingCidsOf(log, signed) : cidsNamedBy(blobs, signed));
      yield;
    }
    const [doc, base] = [isAgent ? docs.doc(log) : undefined, logs.snapshots.base(log)];
    if (doc?.is(AGENT_DOC)) for (const card of doc.state.cards.values()) strike(card.match(CID) ?? []);
    else if (plan) strike(cidsNamedBySnapshot(plan.content));
    else if (base) strike(cidsNamedBySnapshot(logs.snapshots.content(base)));
  }
}
