import { isDeepStrictEqual } from 'node:util';
import * as Y from 'yjs';
import type { z } from 'zod';
import { parseRecord, safeParse } from '../protocol/codec.js';
import type { Commit } from '../protocol/commit.js';
import type { Blobs } from './blobs.js';
import { quote, type Report } from './problems.js';

export interface Change<Value> {
  readonly before: Value | undefined;
  readonly after: Value;
}

function hasOnlyUnknownValues(schema: z.ZodType, record: unknown): boolean {
  try {
    return parseRecord(schema, record).success;
  } catch {
    return false;
  }
}

/** One table as of the latest commit, and what that commit changed in it. */
export class TableView<Value> {
  readonly changes = new Map<string, Change<Value>>();
  readonly #records = new Map<string, Value>();
  readonly #written = new Set<string>();
  readonly #map: Y.Map<unknown>;

  constructor(
    doc: Y.Doc,
    private readonly name: string,
    private readonly schema: z.ZodType<Value>,
  ) {
    this.#map = doc.getMap(name);
    this.#map.observe(({ keysChanged }) => {
      for (const key of keysChanged) if (typeof key === 'string') this.#written.add(key);
    });
  }

  get(key: string): Value | undefined {
    return this.#records.get(key);
  }

  before(key: string): Value | undefined {
    return this.changes.has(key) ? this.changes.get(key)?.before : this.get(key);
  }

  /** Takes in what was written since the last call. False if a record is gone or unreadable. */
  refresh(report: Report): boolean {
    this.changes.clear();
    for (const key of this.#written) {
      const before = this.get(key);
      const { success, data: after } = safeParse(this.schema, this.#map.get(key));
      if (!success) {
        const record = `the record ${quote(key)} in ${this.name}`;
        if (!this.#map.has(key)) report('Final', `${record} was deleted`);
        else if (hasOnlyUnknownValues(this.schema, this.#map.get(key)))
          report('Unchecked', `${record} has a value that this release does not know`);
        else report('Intact', `${record} is malformed`);
        return false;
      }
      if (isDeepStrictEqual(before, after)) continue;
      this.#records.set(key, after);
      this.changes.set(key, { before, after });
    }
    this.#written.clear();
    return true;
  }
}

/** One Yjs doc of a log, rebuilt one commit at a time. */
export class TabledDoc {
  readonly #doc = new Y.Doc();
  readonly #tables: TableView<unknown>[] = [];

  constructor(
    readonly name: string,
    private readonly blobs: Blobs,
  ) {}

  protected table<Value>(name: string, schema: z.ZodType<Value>): TableView<Value> {
    const table = new TableView(this.#doc, name, schema);
    this.#tables.push(table);
    return table;
  }

  /** False if the doc cannot be read from this commit on. */
  advance({ updates }: Commit, report: Report): boolean {
    for (const { doc, update } of updates) {
      if (doc !== this.name) continue;
      const bytes = update instanceof Uint8Array ? update : this.blobs.read(update, report);
      if (!bytes) return false;
      if (!this.#applies(bytes)) {
        report('Intact', 'its Yjs update is corrupt, or builds on one that the log does not hold');
        return false;
      }
    }
    return this.#tables.every((table) => table.refresh(report));
  }

  #applies(update: Uint8Array): boolean {
    try {
      Y.applyUpdate(this.#doc, update);
    } catch {
      return false;
    }
    return !this.#doc.store.pendingStructs && !this.#doc.store.pendingDs;
  }
}
