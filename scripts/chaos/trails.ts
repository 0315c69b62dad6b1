/** A node's audit logs, each together with those of the branches that lost its forks, which its export must hold. */

import type { AuditEntry } from '../../src/operations/audit.js';
import type { SocietyClient } from '../../src/operations/client.js';
import type { Commit } from '../../src/protocol/commit.js';
import { type LogId, parseDocId } from '../../src/protocol/ids.js';
import type { Signed } from '../../src/protocol/signed.js';
import { supersededBy } from '../../src/protocol/superseded.js';
import { auditTrail } from '../../src/verify/audit.js';
import type { History } from '../../src/verify/history.js';
import { bundleReaderOf } from '../../src/verify/resolutions.js';
import type { Reader } from '../support/acknowledged.js';

interface ExportFile {
  room: string;
  log: LogId;
  commits: Record<keyof Signed, string>[];
  blobs: Record<string, string | undefined>;
}

export const logOf = (id: string): string => parseDocId(id)?.log ?? id;

/** The entries about a chain, cycle or mission. An act that is on two branches counts once. */
export function entriesAbout(id: string, entries: Iterable<AuditEntry>): AuditEntry[] {
  const about = [...entries].filter(({ chain_id }) => id === logOf(id) || chain_id === id);
  const keyOf = (entry: AuditEntry): string =>
    JSON.stringify(entry.act ? [entry.act, entry.type, entry.detail] : entry);
  return [...new Map(about.map((entry) => [keyOf(entry), entry])).values()];
}

function historyOf(text: string): History {
  const { room, log, commits, blobs } = JSON.parse(text) as ExportFile;
  const bytesOf = (base64: string): Uint8Array => Buffer.from(base64, 'base64');
  return {
    room,
    log,
    commits: commits.map(({ body, path, sig }) => ({ body: bytesOf(body), path: bytesOf(path), sig: bytesOf(sig) })),
    forks: [],
    blob: (cid) => (blobs[cid] === undefined ? undefined : bytesOf(blobs[cid])),
  };
}

function supersededEntriesOf(history: History): AuditEntry[] {
  const reader = bundleReaderOf(history);
  const kept = history.commits.flatMap((signed) => reader.open(signed) ?? []);
  const bundled = [...supersededBy(kept, reader).values()].flatMap(({ signed }) => reader.open(signed) ?? []);
  const lost = new Map(bundled.map((commit) => [commit.hash, commit]));
  const byHash = new Map([...kept.map((commit) => [commit.hash, commit] as const), ...lost]);
  const parents = new Set([...lost.values()].map(({ prev }) => prev));
  const tips = [...lost.values()].filter(({ hash }) => !parents.has(hash));
  return tips.flatMap((tip) => {
    const commits: Signed[] = [];
    for (let at: Commit | undefined = tip; at; at = byHash.get(at.prev ?? '')) commits.unshift(at.signed);
    return auditTrail({ ...history, commits }).filter(({ commit }) => lost.has(commit));
  });
}

export interface Trail {
  readonly kept: readonly AuditEntry[];
  readonly superseded: readonly AuditEntry[];
}

/** It reads each log once, so make a new one for each look at a node. */
export class Trails implements Reader {
  readonly #trails = new Map<string, Promise<Trail>>();

  constructor(private readonly client: SocietyClient) {}

  of(log: string): Promise<Trail> {
    const trail = this.#trails.get(log) ?? this.#read(log);
    this.#trails.set(log, trail);
    return trail;
  }

  async auditLog(id: string): Promise<AuditEntry[]> {
    const { kept, superseded } = await this.of(logOf(id));
    return entriesAbout(id, [...kept, ...superseded]);
  }

  getArtifact(cid: string): ReturnType<Reader['getArtifact']> {
    return this.client.getArtifact(cid);
  }

  async #read(log: string): Promise<Trail> {
    const kept = await this.client.auditLog(log);
    if (!kept.some(({ type }) => type === 'fork_resolved')) return { kept, superseded: [] };
    return { kept, superseded: supersededEntriesOf(historyOf((await this.client.exportLog(log)).text)) };
  }
}
