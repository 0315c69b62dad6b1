import { useRef, useState } from 'preact/hooks';

/** A page that stays open for days must not grow without end. */
const MAX_GONE = 100;

export interface SteadyRow<Item> {
  readonly key: string;
  /** As it was last listed. */
  readonly item: Item;
  readonly isGone: boolean;
}

/**
 * Keeps a live list still under the pointer: new items go to the end, and those that are gone stay until `clear`.
 * `items` is unset while loading. `unlisted` has the keys of items that still exist, but are past the list's limit.
 */
export function useSteadyList<Item extends { key: string }>(
  items: readonly Item[] | undefined,
  unlisted: readonly string[] = [],
): { rows: SteadyRow<Item>[]; clear(): void } {
  const rows = useRef(new Map<string, SteadyRow<Item>>()).current;
  const [, render] = useState({});
  const gone = (): SteadyRow<Item>[] => [...rows.values()].filter(({ isGone }) => isGone);
  if (items) {
    const existing = new Set(unlisted);
    for (const [key, row] of rows) rows.set(key, { ...row, isGone: !existing.has(key) });
    for (const item of items) rows.set(item.key, { key: item.key, item, isGone: false });
    for (const { key } of gone().slice(0, -MAX_GONE)) rows.delete(key);
  }
  function clear(): void {
    for (const { key } of gone()) rows.delete(key);
    render({});
  }
  return { rows: [...rows.values()], clear };
}
