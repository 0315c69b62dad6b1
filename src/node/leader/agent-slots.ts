import type { Did } from '../../identity/did.js';
import type { Beat } from '../../protocol/messages.js';
import type { Leases } from './leases.js';

/**
 * How many more steps each agent can take from this leader. The leader counts its own grants, which is exact and needs
 * no message. What other leaders have granted shows only when an agent hands a grant back.
 */
export class AgentSlots {
  /** For agents that have handed one back: how many steps they have room for in all. */
  readonly #capacities = new Map<Did, number>();

  constructor(private readonly leases: Pick<Leases, 'loadOf'>) {}

  hasRoom({ by, slots }: Beat): boolean {
    return this.leases.loadOf(by) < Math.min(slots, this.#capacities.get(by) ?? slots);
  }

  loadOf({ by, slots }: Beat): number {
    return this.leases.loadOf(by) / slots;
  }

  handedBack(agent: Did): void {
    this.#capacities.set(agent, this.leases.loadOf(agent));
  }

  heard({ by, slots, free }: Beat): void {
    if (!this.#capacities.has(by)) return;
    const capacity = this.leases.loadOf(by) + free;
    if (capacity < slots) this.#capacities.set(by, capacity);
    else this.#capacities.delete(by);
  }
}
