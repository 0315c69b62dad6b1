/** Every commit and blob that any drive has ever held. Commits link to their parents, so a log that forks is a tree. */

import type { ActBody } from '../../src/protocol/act.js';
import { decodeTrusted, hashOf } from '../../src/protocol/codec.js';
import type { CommitBody } from '../../src/protocol/commit.js';
import type { LogId } from '../../src/protocol/ids.js';
import type { Signed } from '../../src/protocol/signed.js';
import { type AuditEntry, auditTrail } from '../../src/verify/audit.js';
import type { Machine } from '../../test/sim/machine.js';

export type Act = ActBody & { readonly id: string; readonly isRefused: boolean };

export const isResult = ({ intent }: Act): boolean => intent.type === 'review' || intent.status === 'completed';

/** The type of the leader's decision that an entry of the audit log tells of, if it tells of one. */
export const decisionIn = ({ type, detail }: AuditEntry): string | undefined =>
  type === 'decision' ? detail?.split(':')[0] : undefined;

export const isCompletion = (entry: AuditEntry): boolean =>
  entry.type === 'step_completed' || ['finish', 'keep'].includes(decisionIn(entry) ?? '');

export interface Entry extends Omit<CommitBody, 'acts' | 'log'> {
  readonly log: LogId;
  readonly hash: string;
  readonly signed: Signed;
  readonly acts: readonly Act[];
  readonly parent: Entry | undefined;
  /** The machines that have committed it, other than its signer. */
  readonly receivers: Set<Machine>;
}

/** From the log's first commit, or from the one numbered `from`. */
export function lineTo(last: Entry | undefined, from = 0): Entry[] {
  const line: Entry[] = [];
  for (let entry = last; entry && entry.seq >= from; entry = entry.parent) line.push(entry);
  return line.reverse();
}

export const leadsTo = (entry: Entry, last: Entry | undefined): boolean => lineTo(last, entry.seq)[0] === entry;

export class CommitTree {
  readonly #entries = new Map<string, Entry>();
  readonly #blobs = new Map<string, Uint8Array[]>();

  get entries(): Entry[] {
    return [...this.#entries.values()];
  }

  get(hash: string): Entry | undefined {
    return this.#entries.get(hash);
  }

  /** Returns the entry if it is new. */
  add(log: LogId, signed: Signed): Entry | undefined {
    const hash = hashOf(signed.body);
    if (this.#entries.has(hash)) return undefined;
    const body = decodeTrusted<CommitBody>(signed.body);
    const acts = body.acts.map((act) => ({
      ...decodeTrusted<ActBody>(act.body),
      id: hashOf(act.body),
      isRefused: act.refused !== undefined,
    }));
    const entry = {
      ...body,
      log,
      hash,
      signed,
      acts,
      parent: this.get(body.prev ?? ''),
      receivers: new Set<Machine>(),
    };
    this.#entries.set(hash, entry);
    return entry;
  }

  addChunk(cid: string, index: number, bytes: Uint8Array): void {
    const chunks = this.#blobs.get(cid) ?? [];
    chunks[index] = bytes;
    this.#blobs.set(cid, chunks);
  }

  blob(cid: string): Buffer | undefined {
    const chunks = this.#blobs.get(cid);
    return chunks && Buffer.concat(chunks);
  }

  /** The commits of a losing branch that one commit keeps. */
  bundledIn({ supersedes }: Entry): Entry[] {
    const bytes = supersedes && this.blob(supersedes.cid);
    return (bytes ? decodeTrusted<Signed[]>(bytes) : []).flatMap(({ body }) => this.get(hashOf(body)) ?? []);
  }

  /** All that a node with this head holds: the commits that lead to it, and those that they have superseded. */
  heldWith(head: Entry | undefined): Set<Entry> {
    const held = new Set(lineTo(head));
    for (const entry of held) for (const superseded of this.bundledIn(entry)) held.add(superseded);
    return held;
  }

  trailTo(last: Entry): AuditEntry[] {
    const commits = lineTo(last).map(({ signed }) => signed);
    return auditTrail({ room: last.room, log: last.log, commits, forks: [], blob: (cid) => this.blob(cid) });
  }
}
