import type { WrittenCard } from './cards.js';
import { TopK, type Wanted } from './ranking.js';

interface Cycles {
  readonly cards: Map<number, Set<WrittenCard>>;
  /**
   * The cycle numbers in ascending order. Cleared when a cycle arrives out of order, and sorted again on the next read.
   */
  order: number[] | undefined;
}

/** Each mission's cards by cycle, so that finding its latest costs the same however long it has run. */
export class MissionCards {
  readonly #missions = new Map<string, Cycles>();

  add(card: WrittenCard): void {
    const { mission_id, cycle = 0 } = card.source ?? {};
    if (mission_id === undefined) return;
    const cycles: Cycles = this.#missions.get(mission_id) ?? { cards: new Map(), order: [] };
    this.#missions.set(mission_id, cycles);
    if (cycles.cards.get(cycle)?.add(card)) return;
    cycles.cards.set(cycle, new Set([card]));
    if (cycle < (cycles.order?.at(-1) ?? 0)) cycles.order = undefined;
    cycles.order?.push(cycle);
  }

  remove(card: WrittenCard): void {
    const { mission_id, cycle = 0 } = card.source ?? {};
    if (mission_id !== undefined) this.#missions.get(mission_id)?.cards.get(cycle)?.delete(card);
  }

  /** Ordered by cycle first and by time second, because a leader's clock can go back. */
  latest(mission: string, { count, keeps }: Wanted): WrittenCard[] {
    const cycles = this.#missions.get(mission);
    if (!cycles) return [];
    cycles.order ??= [...cycles.cards.keys()].sort((a, b) => a - b);
    const latest: WrittenCard[] = [];
    for (let at = cycles.order.length - 1; at >= 0 && latest.length < count; at--) {
      const best = new TopK(count - latest.length);
      for (const card of cycles.cards.get(cycles.order[at] as number) ?? []) {
        if (best.admits(card, 0) && keeps(card)) best.add(card, 0);
      }
      for (const { card } of best.ranked()) latest.push(card);
    }
    return latest;
  }
}
