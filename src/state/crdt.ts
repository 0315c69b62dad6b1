import * as Y from 'yjs';
import type { z } from 'zod';
import { compiled, parseRecord } from '../protocol/codec.js';
import type { Change, Tables } from '../rules/tables.js';

function isJsonRecord(value: unknown): value is object {
  return typeof value === 'object' && value !== null && !Object.values(value).some(ArrayBuffer.isView);
}

/** Writes the same bytes as its parent class, which copies a string one byte at a time. */
class JsonContent extends Y.ContentJSON {
  override write(encoder: Y.UpdateEncoderV1): void {
    encoder.writeLen(1);
    encoder.writeBuf(Buffer.from(JSON.stringify(this.arr[0])));
  }
}

/**
 * Like `map.set`, but stores the record as Yjs's JSON content, which the protocol's test vectors fix. Yjs reads that
 * content but has no public call that writes it.
 */
function setAsJson(transaction: Y.Transaction, map: Y.Map<unknown>, key: string, record: object): void {
  const { clientID, store } = transaction.doc;
  const id = Y.createID(clientID, Y.getState(store, clientID));
  const last = map._map.get(key) ?? null;
  new Y.Item(id, last, last?.lastId ?? null, null, null, map, key, new JsonContent([record])).integrate(transaction, 0);
}

/**
 * The only code that knows Yjs. It turns changes into updates and updates back into changes, with one root map for each
 * table. After a throw the doc may be half changed, and must be thrown away.
 */
export class Crdt {
  // Without `guid`, Yjs generates a UUID, which is never read and costs ten times as much as the rest of a new doc.
  readonly #doc = new Y.Doc({ guid: '' });
  readonly #tableOf = new Map<unknown, string>();
  #size: number | undefined;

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
    // Yjs silently holds back an update whose dependencies are missing, and only these two fields show it.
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

  /** Applies updates without checking them. Use it only for those that `read` has accepted before. */
  replay(updates: Iterable<Uint8Array>): void {
    this.#doc.transact(() => {
      for (const update of updates) Y.applyUpdate(this.#doc, update);
    });
  }

  /** The number of records. Counting visits every one, so the count is reused until the next snapshot. */
  get size(): number {
    this.#size ??= [...this.#tableOf.values()].reduce((sum, table) => sum + this.#doc.getMap(table).size, 0);
    return this.#size;
  }

  snapshot(): Uint8Array {
    this.#size = undefined;
    return Y.encodeStateAsUpdate(this.#doc);
  }

  /** How far each writer's updates have been applied. */
  stateVector(): Uint8Array {
    return Y.encodeStateVector(this.#doc);
  }

  /** Whether an update that holds a whole doc has every change that this one has had. */
  isWithin(whole: Uint8Array): boolean {
    const theirs = Y.decodeStateVector(Y.encodeStateVectorFromUpdate(whole));
    const ours = Y.decodeStateVector(this.stateVector());
    return [...ours].every(([client, clock]) => clock <= (theirs.get(client) ?? 0));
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
