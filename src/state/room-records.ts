import type { Epoch } from '../protocol/epochs.js';
import type { Invite } from '../protocol/invite.js';
import { tagOf } from '../protocol/room.js';
import type { Store, Table } from './store.js';

export interface RoomRecord extends Invite, Epoch {
  readonly isJoined: boolean;
  /** Another member may then hold commits that this node has lost. */
  readonly hasHadMembers: boolean;
  /** The room that a node makes for itself when it is in no other. */
  readonly isOwn: boolean;
}

/** What this node has stored of each room that it is or was in. */
export class RoomRecords {
  readonly #table: Table<RoomRecord>;

  constructor(store: Store) {
    this.#table = store.table('rooms');
  }

  async all(): Promise<RoomRecord[]> {
    return (await this.#table.entries()).map(([, record]) => record);
  }

  get(room: string): RoomRecord | undefined {
    return this.#table.get(tagOf(room));
  }

  put(record: RoomRecord): void {
    this.#table.put(tagOf(record.key.id), record);
  }

  update(room: string, changes: Partial<RoomRecord>): void {
    this.put({ ...(this.get(room) as RoomRecord), ...changes });
  }
}
