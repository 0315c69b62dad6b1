/**
 * Many growing lists of 32-bit numbers in one typed array. An array for each would take several times the memory, and
 * give the collector one more object to trace for every word of the vocabulary.
 */

/** Each list has a row of three numbers: where its items start, how many there are, and its capacity. */
const START = 0;
const LENGTH = 1;
const CAPACITY = 2;
const COLUMNS = 3;

function withCapacity(length: number, array: Uint32Array): Uint32Array {
  if (length <= array.length) return array;
  const larger = new Uint32Array(Math.ceil(1.5 * length));
  larger.set(array);
  return larger;
}

export class Lists {
  /** A list's items lie from `startOf` up to `endOf`, until the next `push`. */
  items: Uint32Array = new Uint32Array(0);
  #rows: Uint32Array = new Uint32Array(0);
  #count = 0;
  #used = 0;
  /** A free list: the offsets of the blocks that lists have outgrown, by block size. */
  readonly #freeBlocks = new Map<number, number[]>();

  /** Creates an empty list and returns its number, counting from 0. */
  open(): number {
    this.#rows = withCapacity((this.#count + 1) * COLUMNS, this.#rows);
    return this.#count++;
  }

  startOf(list: number): number {
    return this.#rows[list * COLUMNS + START] as number;
  }

  lengthOf(list: number): number {
    return this.#rows[list * COLUMNS + LENGTH] as number;
  }

  endOf(list: number): number {
    return this.startOf(list) + this.lengthOf(list);
  }

  push(list: number, item: number): void {
    const length = this.lengthOf(list);
    if (length === this.#rows[list * COLUMNS + CAPACITY]) this.#move(list, Math.max(1, 2 * length));
    this.items[this.endOf(list)] = item;
    this.#rows[list * COLUMNS + LENGTH] = length + 1;
  }

  retain(list: number, keeps: (item: number) => boolean): void {
    const kept = this.items.subarray(this.startOf(list), this.endOf(list)).filter(keeps);
    this.items.set(kept, this.startOf(list));
    this.#rows[list * COLUMNS + LENGTH] = kept.length;
  }

  #move(list: number, capacity: number): void {
    const from = this.startOf(list);
    const length = this.lengthOf(list);
    const to = this.#freeBlocks.get(capacity)?.pop() ?? this.#extend(capacity);
    this.#rows[list * COLUMNS + START] = to;
    this.#rows[list * COLUMNS + CAPACITY] = capacity;
    if (length === 0) return;
    this.items.copyWithin(to, from, from + length);
    if (!this.#freeBlocks.get(length)?.push(from)) this.#freeBlocks.set(length, [from]);
  }

  #extend(capacity: number): number {
    this.#used += capacity;
    this.items = withCapacity(this.#used, this.items);
    return this.#used - capacity;
  }
}
