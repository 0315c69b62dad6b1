import type { Epoch } from '../protocol/epochs.js';
import type { Invite } from '../protocol/invite.js';
import { tagOf } from '../protocol/room.js';
import type { Store, Table } from './store.js';

export interface RoomRecord extends Invite, Epoch {
  readonly isJoined: boolean;
  /** Another member may then hold commits that this node has lost. */
  readonly hasHadMembers: boolean;
  /** A name for the restore that the store has been through, until a member or the operator confirms what it holds. */
  readonly restore?: string;
  /** The fingerprint of the last secret that a removed key was seen to use. */
  readonly exposed?: string;
  /** The room that a node makes for itself when it is in no other. */
  readonly isOwn: boolean;
}

/** What this node has stored of each room that it is or was in. */
export class RoomRecords {
  readonly #table: Table<RoomRecord>;
  readonly #home: Table<string>;

  constructor(store: Store) {
    this.#table = store.table('rooms');
    this.#home = store.table('home');
  }

  /** Whether the store was last opened as another incarnation. */
  isCopy(incarnation: string): boolean {
    return (this.#home.get('incarnation') ?? incarnation) !== incarnation;
  }

  /** In a copy, it marks each room that had members with the name `restore`. */
  async openAs(incarnation: string, restore: string): Promise<void> {
    const restored = this.isCopy(incarnation) ? (await this.all()).filter(({ hasHadMembers }) => hasHadMembers) : [];
    for (const record of restored) this.put({ ...record, restore });
    this.#home.put('incarnation', incarnation);
  }

  /** Makes the next start count as a restore, whatever its incarnation. */
  markRestored(): void {
    this.#home.put('incarnation', 'restored');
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
