/** What lists show of a room's chains and missions, from their docs if those are live and from the catalogue if not. */
import type { Did } from '../identity/did.js';
import type { DocId, LogId } from '../protocol/ids.js';
import { spentOf } from '../rules/budget/meter.js';
import { isIncomplete } from '../rules/chain/incomplete.js';
import type { Progress } from '../rules/chain/progress.js';
import { Catalogue, type Listed, listedChain, listedMission } from './catalogue.js';
import { CHAIN_DOC, type ChainDoc, type Doc, MISSION_DOC, type MissionDoc } from './doc.js';
import type { Store } from './store.js';
import { type ChainSummary, isFromOldRelease, summaryOf, withLateUsage } from './summary.js';

interface Docs {
  readonly room: string;
  leaderOf(log: LogId): Did | undefined;
  chain(id: string): ChainDoc | undefined;
  mission(id: string): MissionDoc | undefined;
  liveDoc(id: string): Doc | undefined;
  liveDocs(): Iterable<Doc>;
  liveMissions(): Iterable<MissionDoc>;
}

export type SummariesView = Omit<Summaries, 'add' | 'delete'>;

export class Summaries {
  readonly #catalogue: Catalogue;
  /** Every view of a mission asks this of each of its cycles, which is too often to read their summaries. */
  readonly #incomplete = new Map<DocId, Progress | undefined>();

  constructor(
    store: Store,
    tag: string,
    private readonly docs: Docs,
  ) {
    this.#catalogue = new Catalogue(store, tag);
  }

  of(doc: ChainDoc): ChainSummary {
    return this.#withMissionsUsage(this.#own(doc));
  }

  get(id: string): ChainSummary | undefined {
    const summary = this.#find(id);
    return summary && this.#withMissionsUsage(summary);
  }

  /** The counts of a chain that completed with work left undone. Nothing for any other, or one that was pruned. */
  progressIfIncomplete(id: DocId): Progress | undefined {
    const isLive = this.docs.liveDoc(id) !== undefined;
    if (!isLive && this.#incomplete.has(id)) return this.#incomplete.get(id);
    const summary = this.#find(id);
    const progress = summary && isIncomplete(summary) ? summary.progress : undefined;
    if (!isLive) this.#incomplete.set(id, progress);
    return progress;
  }

  async missionIndex(): Promise<Listed[]> {
    const live = (): Listed[] => [...this.docs.liveMissions()].map(({ state }) => listedMission(state));
    // One that leaves memory during the scan may be missing from it.
    const before = live();
    const stored = await this.#catalogue.missions((id) => this.docs.mission(id)?.state);
    return [...new Map([...before, ...stored.values(), ...live()].map((one) => [one.id, one])).values()];
  }

  async chainIndex(): Promise<Listed[]> {
    const stored = await this.#catalogue.chains();
    const index = [...stored.values()].filter(({ id }) => !this.docs.liveDoc(id));
    for (const doc of this.docs.liveDocs()) if (doc.is(CHAIN_DOC)) index.push(listedChain(this.#own(doc)));
    return index;
  }

  /** The docs that are parked, or that were finished when they last left memory. */
  storedIds(prefix: string): Promise<DocId[]> {
    return this.#catalogue.ids(prefix);
  }

  isChainStored(id: string): boolean {
    return this.#catalogue.summary(id) !== undefined;
  }

  /** For a doc that is about to leave memory. */
  add(doc: Doc): void {
    if (doc.is(CHAIN_DOC)) this.#catalogue.addChain(doc.id, this.#own(doc));
    if (doc.is(MISSION_DOC)) this.#catalogue.addMission(doc.state);
    this.#incomplete.delete(doc.id);
  }

  delete(id: DocId): void {
    this.#catalogue.delete(id);
    this.#incomplete.delete(id);
  }

  /** One from the last release is made again from its chain, once. */
  #find(id: string): ChainSummary | undefined {
    const live = this.docs.liveDoc(id);
    if (live?.is(CHAIN_DOC)) return this.#own(live);
    const stored = this.#catalogue.summary(id);
    if (!stored || !isFromOldRelease(stored)) return stored;
    const doc = this.docs.chain(id);
    if (!doc) return { ...stored, spent: spentOf(), unreported: { cost: 0, tokens: 0 } };
    const summary = this.#own(doc);
    this.#catalogue.addChain(doc.id, summary);
    return summary;
  }

  #own({ state, log }: ChainDoc): ChainSummary {
    return summaryOf(state, this.docs.room, this.docs.leaderOf(log) as Did);
  }

  #withMissionsUsage(summary: ChainSummary): ChainSummary {
    const mission = summary.mission_id === undefined ? undefined : this.docs.mission(summary.mission_id);
    return mission ? withLateUsage(summary, mission.state.late.entriesOf(summary.cycle)) : summary;
  }
}
