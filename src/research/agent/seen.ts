/** The records that a mission has read, each as a short hash of an ID and the version that was read. */
import { hashOf } from '../../protocol/codec.js';
import { withoutVersion } from '../sources/ids.js';
import { idsOf, type SourceRecord } from '../sources/record.js';
import type { SeenList } from './artifacts.js';

const MOST_MARKS = 10_000;
const HASH_CHARS = 12;

const keysOf = (record: SourceRecord): string[] => [
  ...new Set(idsOf(record).map((id) => hashOf(withoutVersion(id)).slice(0, HASH_CHARS))),
];

/**
 * Sources give different details for one paper, so it counts as new again only if it gains an abstract or is retracted.
 */
function versionOf({ hash, retracted, abstract }: SourceRecord): string {
  if (hash !== undefined) return hash.slice(0, HASH_CHARS);
  return retracted ? '2' : abstract ? '1' : '0';
}

export class Seen {
  /** Oldest first. */
  readonly #marks = new Map<string, { version: string; chain_id: string }>();
  /** Records that a source still returns. They are never forgotten, or they would come back as new. */
  readonly #offered = new Set<string>();

  constructor(list: SeenList) {
    for (const { chain_id, marks } of list) {
      for (const mark of marks)
        this.#marks.set(mark.slice(0, HASH_CHARS), { version: mark.slice(HASH_CHARS), chain_id });
    }
  }

  has(record: SourceRecord): boolean {
    const version = versionOf(record);
    const keys = keysOf(record);
    for (const key of keys) this.#offered.add(key);
    return keys.some((key) => {
      const read = this.#marks.get(key)?.version;
      return read !== undefined && (record.hash === undefined ? read >= version : read === version);
    });
  }

  /** The chain that gathered an earlier version. */
  lastReadIn(record: SourceRecord): string | undefined {
    return keysOf(record).flatMap((key) => this.#marks.get(key)?.chain_id ?? [])[0];
  }

  add(record: SourceRecord, chain_id: string): void {
    for (const key of keysOf(record)) {
      this.#marks.delete(key);
      this.#marks.set(key, { version: versionOf(record), chain_id });
    }
  }

  list(): SeenList {
    const excess = Math.max(0, this.#marks.size - MOST_MARKS);
    const forgotten = new Set([...this.#marks.keys()].filter((key) => !this.#offered.has(key)).slice(0, excess));
    const list: SeenList = [];
    for (const [key, { version, chain_id }] of this.#marks) {
      if (forgotten.has(key)) continue;
      if (list.at(-1)?.chain_id !== chain_id) list.push({ chain_id, marks: [] });
      list.at(-1)?.marks.push(key + version);
    }
    return list;
  }
}
