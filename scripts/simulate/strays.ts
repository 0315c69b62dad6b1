/** What restores and removals have taken off the final line of each log, and so need no longer be shown. */
import type { SocietyClient } from '../../src/operations/client.js';
import type { AuditEntry } from '../../src/verify/audit.js';
import type { Machine } from '../../test/sim/machine.js';
import { type Entry, isCompletion, lineTo } from './commit-tree.js';
import type { CommittedLogs } from './committed-logs.js';

type Reader = Pick<SocietyClient, 'auditLog' | 'getArtifact'>;

export class Strays {
  /** Superseded or forgotten. There are none unless a restore or a removal allows it. */
  readonly #strays: Set<Entry>;
  /** On a final line, or superseded by one. */
  readonly #held: Set<Entry>;
  readonly #trail: (AuditEntry & { log: string })[] = [];

  /** `members` must have caught up. */
  constructor(
    private readonly logs: CommittedLogs,
    members: readonly Machine[],
  ) {
    const { tree, losses } = logs;
    const heads = [...new Set(tree.entries.map(({ log }) => log))].map((log) => logs.lastAmong(members, log));
    const final = new Set(heads.flatMap((head) => lineTo(head)));
    this.#held = new Set(heads.flatMap((head) => [...tree.heldWith(head)]));
    this.#strays = new Set(tree.entries.filter((entry) => !final.has(entry) && losses.mayLose(entry)));

    const unread = new Set([...this.#strays].map(({ hash }) => hash));
    for (const last of [...this.#strays].reverse()) {
      if (!unread.has(last.hash)) continue;
      for (const entry of tree.trailTo(last))
        if (unread.has(entry.commit)) this.#trail.push({ ...entry, log: last.log });
      for (const { hash } of lineTo(last)) unread.delete(hash);
    }
  }

  has(entry: Entry | undefined): boolean {
    return entry !== undefined && this.#strays.has(entry);
  }

  /** Whether it was on no drive but those that were put back, or was cut off. */
  isForgotten(entry: Entry | undefined): boolean {
    return this.has(entry) && !this.#held.has(entry as Entry);
  }

  hasCompleted(chain: string, step: string): boolean {
    return this.#trail.some((one) => isCompletion(one) && one.chain_id === chain && one.step_id === step);
  }

  /** What a node shows, and beside it what the strays had. The artifacts of superseded results must be on the node. */
  addedTo(client: Reader): Reader {
    const forgotten = [...this.#strays].filter((entry) => this.isForgotten(entry));
    return {
      auditLog: async (id) => {
        const strayed = this.#trail.filter(({ log, chain_id }) => log === id || chain_id === id);
        const isGone = strayed.some(({ type }) => type === 'summon' || type === 'mission_created');
        return [...(await client.auditLog(id).catch((error) => (isGone ? [] : Promise.reject(error)))), ...strayed];
      },
      getArtifact: async (cid) => {
        const bytes = forgotten.some(({ blobs }) => blobs.some((blob) => blob.cid === cid)) && this.logs.tree.blob(cid);
        return bytes
          ? { cid, size: bytes.length, encoding: 'utf8', content: bytes.toString() }
          : client.getArtifact(cid);
      },
    } as Reader;
  }
}
