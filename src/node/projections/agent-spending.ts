/** What each agent has reported in a room, going by the acts that it signed. The totals outlast the pruning of logs. */
import type { Did } from '../../identity/did.js';
import type { Commit } from '../../protocol/commit.js';
import { reportIn, type Usage } from '../../protocol/intents.js';
import { tagOf } from '../../protocol/room.js';
import { addUsage, type Spent, spentOf } from '../../rules/budget/meter.js';
import type { Store, Table } from '../../state/store.js';

export class AgentSpending {
  readonly #totals: Table<Usage>;
  /** By act ID. An act is applied again after a fork or a repair, or when a pruned log is fetched. */
  readonly #counted: Table<true>;

  constructor(store: Store, room: string) {
    this.#totals = store.table(tagOf(room), 'spent');
    this.#counted = store.table(tagOf(room), 'spent-acts');
  }

  of(agent: Did): Spent {
    return spentOf(this.#totals.get(agent));
  }

  apply({ acts }: Commit): void {
    for (const { id, by, intent, refused } of acts) {
      // The agent reports a refused result's usage again, in an act of its own.
      const report = !refused && reportIn(intent);
      if (!report || this.#counted.get(id)) continue;
      this.#counted.put(id, true);
      this.#totals.put(by, addUsage(this.#totals.get(by), report));
    }
  }
}
