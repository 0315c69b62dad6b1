import type { DocId } from '../protocol/ids.js';
import { isIncomplete } from '../rules/chain/incomplete.js';
import type { MissionState } from '../rules/mission/state.js';
import type { Store, Table } from './store.js';
import { type ChainSummary, isFromOldRelease } from './summary.js';

/** A goal can have 100,000 characters, which is too many to keep in memory for every chain. */
const INDEXED_CHARS = 1_000;

/** Enough of a chain or mission to find it, count it and put it in order. */
export interface Listed {
  readonly id: string;
  /** When it was created. */
  readonly at: number;
  /** Unset if release 0.1.0 stored too little to tell. */
  readonly status?: string;
  readonly hasEnded: boolean;
  /** What it can be found by, starting with its name or goal. */
  readonly text: string;
  readonly isTextCut?: boolean;
}

const joined = (...texts: (string | undefined)[]): string => texts.filter(Boolean).join('\n');

export function listedChain(summary: ChainSummary): Listed {
  const { chain_id, created_at, ended_at, goal, reason, template, status } = summary;
  return {
    id: chain_id,
    at: created_at,
    status: isIncomplete(summary) ? 'incomplete' : status,
    hasEnded: ended_at !== undefined,
    text: joined(goal, reason, template),
  };
}

export function listedMission({ id, header, course, status, finished }: MissionState): Listed {
  const text = joined(header.name, header.goal, course.ending?.reason);
  return { id, at: header.created_at, status, hasEnded: finished, text };
}

function shortened(listed: Listed): Listed {
  if (listed.text.length <= INDEXED_CHARS) return listed;
  // Copied, since a slice of a string keeps the whole of it in memory.
  return { ...listed, text: Buffer.from(listed.text.slice(0, INDEXED_CHARS)).toString(), isTextCut: true };
}

const parsed = (stored: string | ChainSummary): ChainSummary =>
  typeof stored === 'string' ? JSON.parse(stored) : stored;

function indexed(summary: ChainSummary): Listed {
  const listed = shortened(listedChain(summary));
  return isFromOldRelease(summary) && summary.status === 'completed' ? { ...listed, status: undefined } : listed;
}

/** The docs that are parked, or were finished when they last left memory, so that they can be listed without being loaded. */
export class Catalogue {
  /** As JSON, since the first list reads them all and JSON decodes fastest. Release 0.1.0 stored them as records. */
  readonly #summaries: Table<string | ChainSummary>;
  /** Release 0.1.0 stored only `true`. */
  readonly #missions: Table<Listed | true>;
  /** Each chain that has a summary. It is read from the summaries when chains are first listed. */
  #index: { chains: Map<string, Listed>; deleted?: Set<string>; loaded: Promise<void> } | undefined;

  constructor(store: Store, tag: string) {
    this.#summaries = store.table(tag, 'summaries');
    this.#missions = store.table(tag, 'missions');
  }

  addChain(id: DocId, summary: ChainSummary): void {
    this.#summaries.put(id, JSON.stringify(summary));
    this.#index?.chains.set(id, indexed(summary));
  }

  addMission(mission: MissionState): void {
    this.#missions.put(mission.id, shortened(listedMission(mission)));
  }

  delete(id: DocId): void {
    this.#summaries.delete(id);
    this.#missions.delete(id);
    this.#index?.chains.delete(id);
    this.#index?.deleted?.add(id);
  }

  summary(id: string): ChainSummary | undefined {
    const stored = this.#summaries.get(id);
    return stored === undefined ? undefined : parsed(stored);
  }

  async ids(prefix: string): Promise<DocId[]> {
    const entries = [...(await this.#summaries.entries(prefix)), ...(await this.#missions.entries(prefix))];
    return entries.map(([id]) => id as DocId);
  }

  /** `load` is for those of which too little was stored. */
  async missions(load: (id: string) => MissionState | undefined): Promise<Map<string, Listed>> {
    const missions = new Map<string, Listed>();
    for (const [id, stored] of await this.#missions.entries()) {
      const old = typeof stored === 'object' ? undefined : load(id);
      if (old) this.addMission(old);
      const listed = old ? listedMission(old) : stored;
      if (typeof listed === 'object') missions.set(id, listed);
    }
    return missions;
  }

  async chains(): Promise<ReadonlyMap<string, Listed>> {
    this.#index ??= { chains: new Map(), deleted: new Set(), loaded: this.#readIndex() };
    await this.#index.loaded;
    return this.#index.chains;
  }

  async #readIndex(): Promise<void> {
    const listed = (await this.#summaries.entries()).map(([, stored]) => indexed(parsed(stored)));
    if (!this.#index) return;
    const { chains, deleted } = this.#index;
    // In order, so that sorting them for each page takes one pass.
    listed.sort((a, b) => a.at - b.at);
    // What was written or deleted during the scan is newer than what the scan found.
    for (const one of listed) if (!chains.has(one.id) && !deleted?.has(one.id)) chains.set(one.id, one);
    this.#index.deleted = undefined;
  }
}
