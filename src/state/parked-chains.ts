/** The parked chains of a room, indexed so that finding some never means looking at all. */
import QuickLRU from 'quick-lru';
import type { LogId } from '../protocol/ids.js';
import type { Demand } from '../rules/swarm/demand.js';
import { bucketOf } from './digests.js';
import { Groups } from './groups.js';
import { oldestFirst, type ParkedChain, type ParkedDetails, type ParkedRecord } from './parked-record.js';
import type { Store, Table } from './store.js';

const SHARED_VALUES = 1_024;

export type ParkedView = Omit<ParkedChains, 'load' | 'add' | 'delete'>;

export class ParkedChains {
  /** Both as JSON, which decodes fastest. */
  readonly #records: Table<string>;
  readonly #details: Table<string>;
  readonly #byLog = new Map<string, ParkedChain>();
  /** A hostile leader can copy an ID, which must not take it from the chain that had it first. */
  readonly #byAsk = new Groups<string, LogId>();
  readonly #byDemand = new Groups<Demand, ParkedChain>();
  readonly #byBucket = new Groups<number, LogId>();
  /** Most chains have the same roles and demands as many others, and then share one object for each. */
  readonly #shared = new QuickLRU<string, unknown>({ maxSize: SHARED_VALUES });

  constructor(store: Store, tag: string) {
    this.#records = store.table(tag, 'parked');
    this.#details = store.table(tag, 'parked-details');
  }

  /** In parts, so that the stored records are never all in memory beside the parsed ones. */
  async load(): Promise<void> {
    const all: ParkedChain[] = [];
    for (const digit of '0123456789abcdef')
      for (const [, record] of await this.#records.entries(`chain_${digit}`)) all.push(this.#parse(record));
    for (const parked of all.sort(oldestFirst)) this.#index(parked);
  }

  get size(): number {
    return this.#byLog.size;
  }

  get(id: string): ParkedChain | undefined {
    return this.#byLog.get(id);
  }

  all(): Iterable<ParkedChain> {
    return this.#byLog.values();
  }

  detailsOf({ head }: ParkedChain): ParkedDetails {
    return JSON.parse(this.#details.require(head.log));
  }

  /** The chain that has made this request or asked this question, even if that has been answered. */
  asker(id: string): LogId | undefined {
    const [first] = this.#byAsk.get(id);
    return first;
  }

  demands(): Demand[] {
    return this.#byDemand.keys();
  }

  withDemand(demand: Demand): Iterable<ParkedChain> {
    return this.#byDemand.get(demand);
  }

  inBucket(bucket: number): Iterable<LogId> {
    return this.#byBucket.get(bucket);
  }

  add({ parked, details }: ParkedRecord): ParkedChain {
    const record = JSON.stringify(parked);
    this.#records.put(parked.head.log, record);
    this.#details.put(parked.head.log, JSON.stringify(details));
    return this.#index(this.#parse(record));
  }

  /** Returns whether the chain was parked. */
  delete(id: string): boolean {
    const parked = this.#byLog.get(id);
    if (!parked) return false;
    const { log } = parked.head;
    for (const kept of [this.#records, this.#details, this.#byLog]) kept.delete(log);
    for (const ask of askIdsOf(parked)) this.#byAsk.delete(ask, log);
    for (const { demand } of parked.offers) this.#byDemand.delete(demand, parked);
    this.#byBucket.delete(bucketOf(log), log);
    return true;
  }

  #parse(record: string): ParkedChain {
    const read: ParkedChain = JSON.parse(record);
    const offers = read.offers.map((offer) => ({ ...offer, demand: this.#share(offer.demand) }));
    const head = { ...read.head, leader: this.#share(read.head.leader) };
    return { ...read, head, offers, roles: this.#share(read.roles) };
  }

  #index(parked: ParkedChain): ParkedChain {
    const { head, offers } = parked;
    this.#byLog.set(head.log, parked);
    for (const ask of askIdsOf(parked)) this.#byAsk.add(ask, head.log);
    for (const { demand } of offers) this.#byDemand.add(demand, parked);
    this.#byBucket.add(bucketOf(head.log), head.log);
    return parked;
  }

  #share<Value>(value: Value): Value {
    const key = JSON.stringify(value);
    if (!this.#shared.has(key)) this.#shared.set(key, value);
    return this.#shared.get(key) as Value;
  }
}

const askIdsOf = ({ asks, closedAsks = [] }: ParkedChain): string[] => [...asks.map(({ id }) => id), ...closedAsks];
