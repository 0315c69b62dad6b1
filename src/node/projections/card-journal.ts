/**
 * Which file holds a room's saved card index, and which cards of results have changed since it was saved. Both are in
 * the store, in the same batches as the cards, so they are right after a crash or a restore, whatever files are there.
 */
import type { Did } from '../../identity/did.js';
import { tagOf } from '../../protocol/room.js';
import type { Store, Table } from '../../state/store.js';

export interface SavedIndex {
  readonly file: string;
  /** The leaders whose cards it holds, and those whose cards it leaves out. */
  readonly trusted: readonly Did[];
  readonly untrusted: readonly Did[];
  readonly cards: number;
  /** The position in the journal at which it was saved. */
  readonly position: number;
}

export class CardJournal {
  /** Each list of IDs is under its position, which is the number of IDs that came before it. */
  readonly #changes: Table<readonly string[]>;
  readonly #end: Table<number>;
  readonly #saved: Table<SavedIndex>;

  constructor(store: Store, room: string) {
    this.#changes = store.table(tagOf(room), 'card-journal', 'changes');
    this.#end = store.table(tagOf(room), 'card-journal');
    this.#saved = store.table(tagOf(room), 'card-journal');
  }

  get position(): number {
    return this.#end.get('end') ?? 0;
  }

  get saved(): SavedIndex | undefined {
    return this.#saved.get('saved');
  }

  append(ids: readonly string[]): void {
    if (ids.length === 0) return;
    const { position } = this;
    this.#changes.put(`${position}`, ids);
    this.#end.put('end', position + ids.length);
  }

  unsaved(): Set<string> {
    return new Set([...this.#listsUpTo(this.position)].flatMap(([, ids]) => ids));
  }

  markSaved(saved: SavedIndex): void {
    for (const [key] of this.#listsUpTo(saved.position)) this.#changes.delete(key);
    this.#saved.put('saved', saved);
  }

  *#listsUpTo(end: number): Generator<[key: string, ids: readonly string[]]> {
    for (let at = this.saved?.position ?? 0; at < end; ) {
      const ids = this.#changes.require(`${at}`);
      yield [`${at}`, ids];
      at += ids.length;
    }
  }
}
