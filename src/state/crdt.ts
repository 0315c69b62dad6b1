import * as Y from 'yjs';
import type { z } from 'zod';
import { compiled, parseRecord } from '../protocol/codec.js';
import type { Change, Tables } from '../rules/tables.js';

function isJsonRecord(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Object.values(value).some(ArrayBuffer.isView);
}

/** As `map.set`, with Yjs's JSON content in place of its own encoding, which makes a native call for every string. */
function setAsJson(transaction: Y.Transaction, map: Y.Map<unknown>, key: string, record: object): void {
  const { clientID, store } = transaction.doc;
  const id = Y.createID(clientID, Y.getState(store, clientID));
  const last = map._map.get(key) ?? null;
  new Y.Item(id, last, last?.lastId ?? null, null, null, map, key, new Y.ContentJSON([record])).integrate(
    transaction,
    0,
  );
}

/**
 * The only code that knows Yjs. It turns changes into updates and updates back into changes, with one root map for each
 * table. After a throw the doc may be half changed, and must be thrown away.
 */
export class Crdt {
  // Yjs would draw a UUID, which nothing here reads and which costs ten times the rest of a doc.
  readonly #doc = new Y.Doc({ guid: '' });
  readonly #tableOf = new Map<unknown, string>();

  /** `clientId` must be new each time: two updates with one client ID and clock diverge for ever. */
  constructor(
    private readonly tables: Tables,
    clientId: number,
  ) {
    this.#doc.clientID = clientId;
    for (const table of Object.keys(tables)) this.#tableOf.set(this.#doc.getMap(table), table);
  }

  write(changes: Iterable<Change>): Uint8Array {
    let update: Uint8Array | undefined;
    const capture = (bytes: Uint8Array): void => {
      update = bytes;
    };
    this.#doc.on('update', capture);
    this.#doc.transact((transaction) => {
      for (const { table, key, value } of changes) {
        const map = this.#doc.getMap(table);
        if (value === undefined) map.delete(key);
        else if (isJsonRecord(value)) setAsJson(transaction, map, key, value);
        else map.set(key, value);
      }
    });
    this.#doc.off('update', capture);
    return update ?? Y.encodeStateAsUpdate(new Y.Doc());
  }

  /** Throws if the updates are corrupt, build on one that is missing, or write a record of the wrong shape. */
  read(updates: Iterable<Uint8Array>): Change[] {
    const changed = this.#doc.transact((transaction) => {
      for (const update of updates) Y.applyUpdate(this.#doc, update);
      return [...transaction.changed];
    });
    const { pendingStructs, pendingDs } = this.#doc.store;
    if (pendingStructs || pendingDs) throw new Error('an update builds on one that is not in the log');

    return changed.flatMap(([map, keys]) => {
      // A table that this release does not know is kept in the doc, and not read.
      const table = this.#tableOf.get(map);
      return table === undefined ? [] : [...keys].map((key) => this.#recordAt(table, key));
    });
  }

  records(): Change[] {
    return [...this.#tableOf.values()].flatMap((table) =>
      [...this.#doc.getMap(table).keys()].map((key) => this.#recordAt(table, key)),
    );
  }

  /** For updates that were read once before. */
  replay(updates: Iterable<Uint8Array>): void {
    this.#doc.transact(() => {
      for (const update of updates) Y.applyUpdate(this.#doc, update);
    });
  }

  get size(): number {
    return [...this.#doc.share.values()].reduce((sum, map) => sum + map._map.size, 0);
  }

  snapshot(): Uint8Array {
    return Y.encodeStateAsUpdate(this.#doc);
  }

  #recordAt(table: string, key: string | null): Change {
    const parsed =
      key === null
        ? undefined
        : parseRecord(compiled(this.tables[table] as z.ZodType), this.#doc.getMap(table).get(key));
    if (key === null || !parsed?.success) throw new Error(`a record in the table "${table}" has the wrong shape`);
    return { table, key, value: parsed.data };
  }
}
