const NONE: ReadonlySet<never> = new Set();

/** Sets of items by key, each in the order in which its items were added. A key goes with its last item. */
export class Groups<Key, Item> {
  readonly #byKey = new Map<Key, Set<Item>>();

  add(key: Key, item: Item): void {
    this.#byKey.set(key, (this.#byKey.get(key) ?? new Set<Item>()).add(item));
  }

  delete(key: Key, item: Item): void {
    const items = this.#byKey.get(key);
    if (items?.delete(item) && items.size === 0) this.#byKey.delete(key);
  }

  get(key: Key): ReadonlySet<Item> {
    return this.#byKey.get(key) ?? NONE;
  }

  moveToEnd(key: Key): void {
    const items = this.#byKey.get(key);
    if (items && this.#byKey.delete(key)) this.#byKey.set(key, items);
  }

  keys(): Key[] {
    return [...this.#byKey.keys()];
  }
}
