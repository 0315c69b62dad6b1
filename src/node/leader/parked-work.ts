/** The ready steps of the parked chains that this node leads. A chain is loaded only once an agent could take one. */
import type { DocId } from '../../protocol/ids.js';
import { isWithin, overlapOf } from '../../rules/chain/at-rest.js';
import type { Demand } from '../../rules/swarm/demand.js';
import { Groups } from '../../state/groups.js';
import type { ParkedChain } from '../../state/parked-record.js';
import type { Ready } from '../shared/ready.js';
import { Deadlines } from './deadlines.js';

export class ParkedWork {
  /** Without the offers that wait out a backoff. */
  readonly #byDemand = new Groups<Demand, ParkedChain>();
  readonly #adopted = new Map<DocId, ParkedChain>();
  readonly #backoffs: Deadlines;

  constructor(
    private readonly ready: Ready,
    private readonly hasFreeTaker: (demand: Demand) => boolean,
  ) {
    const range = () => ({ earliest: this.#now, latest: this.#now });
    this.#backoffs = new Deadlines(ready, () => ({ range }));
  }

  get isDue(): boolean {
    return this.#byDemand.keys().some(this.hasFreeTaker);
  }

  adopt(parked: ParkedChain): void {
    const { head, offers } = parked;
    this.drop(head.log);
    if (offers.length === 0) return;
    this.#adopted.set(head.log, parked);
    const now = this.#now;
    for (const { demand, backoff } of offers) if (!isWithin(backoff, now)) this.#byDemand.add(demand, parked);
    const quiet = overlapOf(offers.flatMap(({ backoff }) => (backoff && isWithin(backoff, now) ? backoff : [])));
    if (quiet) this.#backoffs.add(head.log, quiet);
  }

  drop(id: DocId): void {
    const parked = this.#adopted.get(id);
    if (!parked) return;
    for (const { demand } of parked.offers) this.#byDemand.delete(demand, parked);
    this.#backoffs.drop(id);
    this.#adopted.delete(id);
  }

  /** Returns whether a backoff has run out. */
  tick(): boolean {
    const { chains = [] } = this.#backoffs.takeDue() ?? {};
    for (const id of chains) this.adopt(this.#adopted.get(id) as ParkedChain);
    return chains.length > 0;
  }

  /** Gives up chains for as long as some agent could take a step of theirs, one from each demand in turn. */
  *take(): Generator<DocId> {
    const turns = new Set(this.#byDemand.keys());
    for (const demand of turns) {
      turns.delete(demand);
      const [parked] = this.#byDemand.get(demand);
      if (!parked || !this.hasFreeTaker(demand)) continue;
      turns.add(demand);
      this.#byDemand.moveToEnd(demand);
      this.drop(parked.head.log);
      yield parked.head.log;
    }
  }

  get #now(): number {
    return Math.floor(this.ready.time.now());
  }
}
