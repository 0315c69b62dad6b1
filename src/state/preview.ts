import { SocietyError } from '../errors.js';
import type { Branch, Charter } from '../protocol/commit.js';
import { MAIN_DOC } from '../protocol/ids.js';
import type { Blobs } from './blobs.js';
import type { Crdt } from './crdt.js';
import { Doc, type DocType, docTypeOf } from './doc.js';
import type { Logs } from './logs.js';
import { updatesTo } from './updates.js';

/** The main doc and those that a branch changes, as they are at its end. Undefined if the branch cannot be applied. */
export function previewBranch(
  cache: { logs: Logs; blobs: Blobs; newCrdt(type: DocType): Crdt },
  branch: Branch,
): Map<string, Doc> | undefined {
  const { logs, blobs } = cache;
  const [{ log, seq, charter }] = branch;
  const base = logs.snapshots.base(log);
  const shared = [...logs.bodiesFrom(log, logs.start(log))].filter((body) => body.seq < seq);
  const commits = [...(base ? [logs.snapshots.content(base)] : []), ...shared, ...branch];
  const docs = new Map<string, Doc>();
  try {
    for (const name of new Set([MAIN_DOC, ...branch.flatMap(({ updates }) => updates.map(({ doc }) => doc))])) {
      const type = docTypeOf(log, name);
      if (!type) continue;
      const crdt = cache.newCrdt(type);
      const records = crdt.read(updatesTo(blobs, name, commits));
      docs.set(
        name,
        new Doc(type, log, name, crdt, { charter: (charter ?? logs.charter(log)) as Charter, blobs }, records),
      );
    }
  } catch (error) {
    if (error instanceof SocietyError && error.code === 'storage_failed') throw error;
    return undefined;
  }
  return docs;
}
