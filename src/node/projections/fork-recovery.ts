import { tagOf } from '../../protocol/room.js';
import type { AgentState } from '../../rules/agent/state.js';
import { type Contribution, contributionsIn, lacks } from '../../rules/knowledge/contributions.js';
import type { Store, Table } from '../../state/store.js';

/** What a fork dropped from this node's own agent doc. It is kept on disk until it has been written again. */
export class ForkRecovery {
  lost: Contribution[];
  readonly #table: Table<Contribution[]>;
  readonly #key: string;

  constructor(store: Store, room: string) {
    this.#table = store.table('salvage');
    this.#key = tagOf(room);
    this.lost = this.#table.get(this.#key) ?? [];
  }

  /** `dropped` is the doc as it was on a branch that lost. */
  update(present: AgentState | undefined, dropped?: AgentState): void {
    const wanted = [...this.lost, ...(dropped ? contributionsIn(dropped) : [])];
    if (wanted.length === 0) return;
    this.lost = wanted.filter((contribution) => !present || lacks(present, contribution));
    this.#table.put(this.#key, this.lost);
  }
}
