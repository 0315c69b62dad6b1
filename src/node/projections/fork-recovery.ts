import { tagOf } from '../../protocol/room.js';
import type { AgentState } from '../../rules/agent/state.js';
import { type Contribution, contributionsIn, lacks } from '../../rules/knowledge/contributions.js';
import type { Table } from '../../state/store.js';
import type { Context } from '../context.js';
import type { Room } from '../room-loop.js';

/** Writes again what a fork dropped from this node's own doc. Until then it is kept on disk, in case of a crash. */
export class ForkRecovery {
  readonly #table: Table<Contribution[]>;
  readonly #key: string;

  constructor(
    private readonly node: Pick<Context, 'store' | 'events'>,
    private readonly room: Pick<Room, 'id' | 'ownDoc'>,
  ) {
    this.#table = node.store.table('salvage');
    this.#key = tagOf(room.id);
  }

  /** `before` is the doc as it was on the branch that lost. */
  rescue(before: AgentState): void {
    const dropped = this.#stillMissing([...contributionsIn(before)]);
    if (dropped.length === 0) return;
    this.#table.put(this.#key, [...this.#kept, ...dropped]);
    this.resume();
  }

  resume(): void {
    const kept = this.#kept;
    if (kept.length === 0) return;
    this.room.ownDoc
      .write((draft) => kept.filter((contribution) => lacks(draft, contribution)))
      .then(() => this.#table.put(this.#key, this.#stillMissing(this.#kept)))
      .catch(this.node.events.report);
  }

  get #kept(): Contribution[] {
    return this.#table.get(this.#key) ?? [];
  }

  #stillMissing(contributions: Contribution[]): Contribution[] {
    const { state } = this.room.ownDoc;
    return contributions.filter((contribution) => !state || lacks(state, contribution));
  }
}
