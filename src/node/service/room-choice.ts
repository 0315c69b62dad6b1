/** Which of the joined rooms a caller means, by name or by default. Nothing here joins a room. */
import { SocietyError } from '../../errors.js';
import { didYouMean } from '../../near-names.js';
import { decodeInvite, looksLikeInvite } from '../../protocol/invite.js';
import { distinctNames } from '../../rules/distinct-names.js';
import { ONLY } from '../../rules/tables.js';
import type { Store, Table } from '../../state/store.js';
import type { Room } from '../room.js';

interface StoredDefault {
  readonly room: string;
  /** The first room that the node was last started with. Being started with it again chooses nothing new. */
  readonly startedWith?: string;
}

export class RoomChoice {
  readonly #stored: Table<StoredDefault>;

  constructor(
    store: Store,
    private readonly rooms: { readonly all: readonly Room[]; isOwn(room: Room): boolean },
  ) {
    this.#stored = store.table('default-room');
  }

  /** Unique among the joined rooms. A private room keeps a shared name, since work sent there by mistake stays private. */
  nameOf(room: Room): string {
    const { id, name, origin } = room.key;
    const privateRooms = this.rooms.all.filter((other) => other.key.origin).map(({ key }) => key);
    const names = distinctNames(privateRooms);
    if (origin) return names.get(id) ?? name;
    return privateRooms.some((other) => name === other.name || name === names.get(other.id)) ? `${name}#open` : name;
  }

  /** By name, ID or invite. */
  find(reference: string): Room | undefined {
    const { all } = this.rooms;
    if (looksLikeInvite(reference)) {
      const { id } = decodeInvite(reference).key;
      return all.find((room) => room.id === id);
    }
    const name = reference.trim().normalize('NFC');
    const byId = all.find(({ key }) => key.origin && key.id === name);
    const meant = byId ? [byId] : all.filter((room) => this.nameOf(room) === name);
    const sharing = meant.length > 0 ? meant : all.filter(({ key }) => key.name === name);
    if (sharing.length <= 1) return sharing[0];
    throw new SocietyError(
      'ambiguous_room',
      `Several joined rooms are called "${name}". Name one of ${this.#listed(sharing)}.`,
    );
  }

  /** The joined room that is named, or else the default. */
  require(reference: string | undefined): Room {
    const room = reference === undefined ? this.default : this.find(reference);
    if (room) return room;
    if (reference === undefined) {
      throw new SocietyError(
        'ambiguous_room',
        `No room was named, and this node has no default among ${this.#listed(this.rooms.all)}. ` +
          'Name one, or choose the default with "society-node room use NAME" or useRoom.',
      );
    }
    if (looksLikeInvite(reference))
      throw new SocietyError('not_found', 'This node is not in the room of that invite. Join it first.');
    const names = this.rooms.all.map((joined) => this.nameOf(joined));
    const hint = didYouMean(reference, names) || ` Its rooms are ${this.#listed(this.rooms.all)}.`;
    throw new SocietyError('not_found', `This node is not in a room "${reference}".${hint} To enter another, join it.`);
  }

  /** The node's own room is the default only while it is the only one, or work meant for others would go there. */
  get default(): Room | undefined {
    const { all } = this.rooms;
    const chosen = this.#stored.get(ONLY)?.room;
    const [only] = all.length === 1 ? all : [];
    return all.find(({ id }) => id === chosen) ?? (only && this.rooms.isOwn(only) ? only : undefined);
  }

  use(room: Room): void {
    this.#stored.put(ONLY, { ...this.#stored.get(ONLY), room: room.id });
  }

  /** A service is restarted with the same flags, and that must not undo a choice made since. */
  startedWith(room: Room): void {
    const isChoiceKept = this.#stored.get(ONLY)?.startedWith === room.id && this.default !== undefined;
    if (!isChoiceKept) this.#stored.put(ONLY, { room: room.id, startedWith: room.id });
  }

  #listed(rooms: readonly Room[]): string {
    return rooms.map((room) => `"${this.nameOf(room)}"`).join(', ');
  }
}
