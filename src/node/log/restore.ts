import type { LogId } from '../../protocol/ids.js';
import { tagOf } from '../../protocol/room.js';
import { RoomRecords } from '../../state/room-records.js';
import type { Store, Table } from '../../state/store.js';

/** Whether a room's logs may lack commits that this node signed before its home was restored. It outlasts restarts. */
export class Restore {
  /** While another copy of this node runs. Until that is gone, this one writes nothing and cannot be confirmed. */
  isHeld = false;
  #name: string | undefined;
  readonly #records: RoomRecords;
  /** Logs that were started after a restore, which can lack nothing, with the name of that restore. */
  readonly #startedAfter: Table<string>;

  constructor(
    store: Store,
    private readonly room: string,
  ) {
    this.#records = new RoomRecords(store);
    this.#name = this.#records.get(room)?.restore;
    this.#startedAfter = store.table(tagOf(room), 'started');
  }

  get isUnconfirmed(): boolean {
    return this.#name !== undefined;
  }

  mayLackCommits(log: LogId): boolean {
    return this.isUnconfirmed && this.#startedAfter.get(log) !== this.#name;
  }

  started(log: LogId): void {
    if (this.#name !== undefined) this.#startedAfter.put(log, this.#name);
  }

  /** With no name, the restore is confirmed. */
  set(name: string | undefined): void {
    this.#name = name;
    this.#records.update(this.room, { restore: name });
  }
}
