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

/** A room cannot be opened without its record, so there is a second copy, in another part of the disk. */
export const spareKeyOf = (tag: string): string => `${tag}/spare/room`;

/** What this node has stored of each room that it is or was in. */
export class RoomRecords {
  readonly #table: Table<RoomRecord>;
  readonly #home: Table<string>;

  constructor(private readonly store: Store) {
    this.#table = store.table('rooms');
    this.#home = store.table('home');
  }

  /** Whether the store was last opened as another incarnation. */
  isCopy(incarnation: string): boolean {
    return (this.#home.get('incarnation') ?? incarnation) !== incarnation;
  }

  /** In a copy, it marks each room that had members with the name `restore`. */
  async openAs(incarnation: string, restore: string): Promise<void> {
    const isCopy = this.isCopy(incarnation);
    // Every record is put again, since one from format 1 has no spare.
    for (const record of await this.all()) this.put(isCopy && record.hasHadMembers ? { ...record, restore } : record);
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
    const tag = tagOf(record.key.id);
    this.#table.put(tag, record);
    this.store.put(spareKeyOf(tag), () => record);
  }

  update(room: string, changes: Partial<RoomRecord>): void {
    this.put({ ...this.#table.require(tagOf(room)), ...changes });
  }
}
