import type { DocId } from '../protocol/ids.js';
import { CHAIN_DOC, type Doc, type MissionDoc } from './doc.js';
import type { Store, Table } from './store.js';
import type { ChainSummary } from './summary.js';

/** The docs that were finished when they last left memory, so that they can be listed without being loaded. */
export class Catalogue {
  readonly #summaries: Table<ChainSummary>;
  /** When each was created. Release 0.1.0 stored only `true`. */
  readonly #missions: Table<number | true>;
  /** When each chain that has a summary was created. It is read from the summaries when chains are first listed. */
  #chainTimes: { times: Map<string, number>; loaded: Promise<void> } | undefined;

  constructor(store: Store, tag: string) {
    this.#summaries = store.table(tag, 'summaries');
    this.#missions = store.table(tag, 'missions');
  }

  addChain(id: DocId, summary: ChainSummary): void {
    this.#summaries.put(id, summary);
    this.#chainTimes?.times.set(id, summary.created_at);
  }

  addMission({ id, state }: MissionDoc): void {
    this.#missions.put(id, state.header.created_at);
  }

  delete(id: DocId): void {
    this.#summaries.delete(id);
    this.#missions.delete(id);
    this.#chainTimes?.times.delete(id);
  }

  summary(id: string): ChainSummary | undefined {
    return this.#summaries.get(id);
  }

  async ids(prefix: string): Promise<DocId[]> {
    const entries = [...(await this.#summaries.entries(prefix)), ...(await this.#missions.entries(prefix))];
    return entries.map(([id]) => id as DocId);
  }

  /** When each mission was created, by its ID, including those in memory. */
  async missionTimes(docs: {
    liveMissions(): Iterable<MissionDoc>;
    mission(id: string): MissionDoc | undefined;
  }): Promise<Map<string, number>> {
    const times = new Map<string, number>();
    for (const { id, state } of docs.liveMissions()) times.set(id, state.header.created_at);
    for (const [id, at] of await this.#missions.entries()) {
      times.set(id, at === true ? (docs.mission(id)?.state.header.created_at ?? 0) : at);
    }
    return times;
  }

  /** Each chain's ID and when it was created, including those in memory. */
  async chainTimes(docs: { liveDocs(): Iterable<Doc> }): Promise<[id: string, at: number][]> {
    if (!this.#chainTimes) {
      const times = new Map<string, number>();
      const loaded = this.#summaries.entries().then((entries) => {
        // In order, so that sorting them for each page takes one pass.
        entries.sort(([, a], [, b]) => a.created_at - b.created_at);
        for (const [id, { created_at }] of entries) times.set(id, created_at);
      });
      this.#chainTimes = { times, loaded };
    }
    const { times, loaded } = this.#chainTimes;
    await loaded;
    const all = [...times];
    for (const doc of docs.liveDocs()) {
      if (doc.is(CHAIN_DOC) && !times.has(doc.id)) all.push([doc.id, doc.state.header.created_at]);
    }
    return all;
  }
}
