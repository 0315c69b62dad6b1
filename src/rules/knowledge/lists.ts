/**
 * Many growing lists of 32-bit numbers in one typed array. An array for each would take several times the memory, and
 * give the collector one more object to trace for every word of the vocabulary.
 */

/** The columns of a list's row. */
const START = 0;
const LENGTH = 1;
const ROOM = 2;
const COLUMNS = 3;

function withRoomFor(length: number, array: Uint32Array): Uint32Array {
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
  /** Where the stretches that lists have outgrown start, by their size. */
  readonly #vacant = new Map<number, number[]>();

  /** The number of a new, empty list. They count from 0. */
  open(): number {
    this.#rows = withRoomFor((this.#count + 1) * COLUMNS, this.#rows);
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
    if (length === this.#rows[list * COLUMNS + ROOM]) this.#move(list, Math.max(1, 2 * length));
    this.items[this.endOf(list)] = item;
    this.#rows[list * COLUMNS + LENGTH] = length + 1;
  }

  retain(list: number, keeps: (item: number) => boolean): void {
    const kept = this.items.subarray(this.startOf(list), this.endOf(list)).filter(keeps);
    this.items.set(kept, this.startOf(list));
    this.#rows[list * COLUMNS + LENGTH] = kept.length;
  }

  #move(list: number, room: number): void {
    const from = this.startOf(list);
    const length = this.lengthOf(list);
    const to = this.#vacant.get(room)?.pop() ?? this.#extend(room);
    this.#rows[list * COLUMNS + START] = to;
    this.#rows[list * COLUMNS + ROOM] = room;
    if (length === 0) return;
    this.items.copyWithin(to, from, from + length);
    if (!this.#vacant.get(length)?.push(from)) this.#vacant.set(length, [from]);
  }

  #extend(room: number): number {
    this.#used += room;
    this.items = withRoomFor(this.#used, this.items);
    return this.#used - room;
  }
}
