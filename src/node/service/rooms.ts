/** The rooms that this node is in, which it remembers across restarts. */

import pLimit from 'p-limit';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import { parseInput } from '../../operations/parse.js';
import { type Epoch, supersedes } from '../../protocol/epochs.js';
import { decodeInvite, type Invite, looksLikeInvite } from '../../protocol/invite.js';
import {
  isPrivateRoomId,
  openRoomKey,
  privateRoomKey,
  type RoomKey,
  SECRET_BYTES,
  tagOf,
  tagOfFrame,
} from '../../protocol/room.js';
import { nameSchema } from '../../rules/chain/plan.js';
import type { Table } from '../../state/store.js';
import type { Context } from '../context.js';
import type { Cancel, NetworkListener } from '../ports/index.js';
import { Room, type RoomListener } from '../room-loop.js';
import { RoomChoice } from './room-choice.js';

const OWN_ROOM_NAME = 'private';

interface RoomRecord extends Invite, Epoch {
  readonly isJoined: boolean;
  readonly hasHadMembers: boolean;
  /** The room that a node makes for itself when it is in no other. */
  readonly isOwn: boolean;
}

export interface RoomsListener extends Omit<RoomListener, 'met' | 'keep'> {
  opened(room: Room): void;
}

export class Rooms {
  readonly choice: RoomChoice;
  readonly #byTag = new Map<string, Room>();
  /** For each room, what stops the dialling of its invite's addresses. */
  readonly #dialling = new Map<string, Cancel[]>();
  readonly #memberships: Table<RoomRecord>;
  /** Joins and leaves, one at a time. */
  readonly #inOrder = pLimit(1);

  constructor(
    private readonly node: Context,
    private readonly listener: RoomsListener,
  ) {
    this.#memberships = node.store.table('rooms');
    this.choice = new RoomChoice(node.store, this);
  }

  get all(): Room[] {
    return [...this.#byTag.values()];
  }

  isOwn(room: Room): boolean {
    return this.#membershipOf(room.id)?.isOwn ?? false;
  }

  /** Whether it is for working with others. The node's own room is, once an agent from outside the node has joined. */
  isShared(room: Room): boolean {
    const { identity, localAgents } = this.node;
    const members = [...room.membership.members.all().keys()];
    return !this.isOwn(room) || members.some((did) => did !== identity.did && !localAgents?.has(did));
  }

  hasInviteAddresses(room: Room): boolean {
    return Boolean(this.#dialling.get(room.id)?.length);
  }

  /** Routes what the network hears to the room that it is for. */
  get networkListener(): NetworkListener {
    const guarded =
      <Args extends unknown[]>(handle: (...args: Args) => void) =>
      (...args: Args): void => {
        try {
          handle(...args);
        } catch (error) {
          this.node.events.report(error);
        }
      };
    const roomOf = (frame: Uint8Array): Room | undefined => this.#byTag.get(tagOfFrame(frame));
    return {
      subscribed: guarded((peer, topic) => this.all.find(({ channel }) => channel.topic === topic)?.greet(peer)),
      disconnected: guarded((peer) => {
        for (const room of this.all) room.part(peer);
      }),
      gossip: guarded((via, _topic, frame) => roomOf(frame)?.channel.receiveGossip(via, frame)),
      direct: guarded((from, frame) => roomOf(frame)?.channel.receiveDirect(from, frame)),
    };
  }

  async start(named: readonly string[]): Promise<void> {
    for (const [, membership] of await this.#memberships.entries()) {
      if (!membership.isJoined) continue;
      if (this.#mayJoin(membership.key)) await this.#open(membership);
      else this.node.events.notice('warning', `Not rejoining: ${this.#untrusted(membership.key).message}`);
    }
    const given: Room[] = [];
    for (const name of named) given.push(await this.join(name));
    const [first] = given;
    if (first) this.choice.startedWith(first);
    await this.#ensureOne();
    await this.node.store.flush();
    const chosen = this.choice.default;
    if (first && chosen && chosen !== first)
      this.node.events.notice('info', `The default room is still "${this.choice.nameOf(chosen)}", as it was chosen.`);
  }

  /** The joined room that is named, or else the default. */
  async orDefault(reference: string | undefined): Promise<Room> {
    if (reference === undefined) await this.#ensureOne();
    return this.choice.require(reference);
  }

  /**
   * Where new work goes. Naming an open room joins it, but not on a node that works in a private room: there an unknown
   * name is most likely mistyped, and would show the work to strangers.
   */
  forNewWork(reference: string | undefined): Promise<Room> {
    const worksInPrivate = (): boolean => this.all.some((room) => room.key.origin && this.isShared(room));
    const mayJoin = reference !== undefined && (looksLikeInvite(reference) || !worksInPrivate());
    return mayJoin ? this.join(reference) : this.orDefault(reference);
  }

  create(name: string): Promise<Room> {
    return this.#inOrder(async () => {
      if (this.all.some(({ key }) => key.name === name)) {
        throw new SocietyError(
          'invalid_input',
          `This node is in a room called "${name}" already. Choose another name, or invite to that one.`,
        );
      }
      return this.#enter(this.#newRoom(name));
    });
  }

  join(reference: string): Promise<Room> {
    return this.#inOrder(async () => {
      if (looksLikeInvite(reference)) return this.#enter(decodeInvite(reference));
      const joined = this.choice.find(reference);
      if (joined) return joined;

      const { room: name } = parseInput(z.object({ room: nameSchema }), { room: reference });
      if (isPrivateRoomId(name))
        throw new SocietyError('not_found', `${name} is a private room. Ask a member for an invite.`);
      const room = await this.#enter({ key: openRoomKey(name), addresses: [] });
      this.node.events.notice(
        'info',
        `Joined the open room "${name}". Anyone who can connect and knows its name is a member.`,
      );
      return room;
    });
  }

  leave(room: Room): Promise<void> {
    return this.#inOrder(async () => {
      const name = this.choice.nameOf(room);
      await this.#close(room, new SocietyError('closed', `This node has left the room "${name}".`));
      this.#remember(room.id, { isJoined: false });
      this.node.events.emit({ type: 'room', room_id: room.id, name, status: 'left' });
      await this.node.store.flush();
    });
  }

  /** For the founder. One at a time, so that a second removal starts from the roll of the first. */
  remove(room: Room, members: readonly Did[]): Promise<void> {
    return this.#inOrder(() =>
      room.membership.keyring.replace(
        [...room.membership.members.all().keys()].filter((member) => !members.includes(member)),
      ),
    );
  }

  close(reason: SocietyError): Promise<unknown> {
    return this.#inOrder(() => Promise.all(this.all.map((room) => this.#close(room, reason))));
  }

  /** A node that is in no room makes one of its own. */
  #ensureOne(): Promise<void> {
    return this.#inOrder(async () => {
      if (this.#byTag.size === 0) await this.#enter(this.#newRoom(OWN_ROOM_NAME), true);
    });
  }

  #newRoom(name: string): Invite {
    const { identity, entropy } = this.node;
    const origin = { founder: identity.did, nonce: entropy.bytes(16) };
    return { key: privateRoomKey({ name, origin, epoch: 0, secret: entropy.bytes(SECRET_BYTES) }), addresses: [] };
  }

  #mayJoin(key: RoomKey): boolean {
    const { requireTrust, trust } = this.node.settings;
    return !requireTrust || trust !== undefined || key.origin !== undefined;
  }

  #untrusted({ name }: RoomKey): SocietyError {
    const joined = this.all.filter(({ key }) => key.name !== name).map(({ key }) => `"${key.name}"`);
    const mistyped = joined.length > 0 ? ` If the name is mistyped, its rooms are ${joined.join(', ')}.` : '';
    const remedy = `Say whose steps it may run with --trust DID or --trust anyone, or use a private room.${mistyped}`;
    return new SocietyError(
      'not_authorized',
      `"${name}" is an open room, and this node runs what it is sent. ${remedy}`,
    );
  }

  #membershipOf(id: string): RoomRecord | undefined {
    return this.#memberships.get(tagOf(id));
  }

  #remember(id: string, patch: Partial<RoomRecord>): void {
    this.#memberships.put(tagOf(id), { ...(this.#membershipOf(id) as RoomRecord), ...patch });
  }

  async #enter({ key, addresses }: Invite, isOwn = false): Promise<Room> {
    if (!this.#mayJoin(key)) throw this.#untrusted(key);
    const joined = this.#byTag.get(tagOf(key.id));
    const known = this.#membershipOf(key.id);
    // An old invite, as in a start command that is run again, must not bring back an old secret.
    // Nothing vouches for a first secret, though, so leaving the room is the way to be rid of a false one.
    const kept = known && !supersedes(key, known.key) && (known.isJoined || known.key.epoch > 0);
    const membership: RoomRecord = {
      ...(kept ? { key: known.key, roll: known.roll } : { key }),
      addresses: addresses.length > 0 ? addresses : (known?.addresses ?? []),
      isJoined: true,
      hasHadMembers: known?.hasHadMembers ?? false,
      isOwn: known?.isOwn ?? isOwn,
    };
    // Before it is stored, so that an invite with a bad address leaves nothing behind.
    this.#dial(key.id, membership.addresses);
    this.#memberships.put(tagOf(key.id), membership);
    joined?.membership.keyring.adopt({ key });
    await this.node.store.flush();
    return joined ?? this.#open(membership);
  }

  async #open({ key, roll, addresses, hasHadMembers }: RoomRecord): Promise<Room> {
    const met = (): void => {
      if (!this.#membershipOf(key.id)?.hasHadMembers) this.#remember(key.id, { hasHadMembers: true });
    };
    const keep = (epoch: Epoch): Promise<void> => {
      this.#remember(key.id, { key: epoch.key, roll: epoch.roll });
      return this.node.store.flush();
    };
    const room = new Room(this.node, { key, roll }, { ...this.listener, met, keep });
    await room.load();
    this.#byTag.set(tagOf(key.id), room);
    room.start({ hasHadMembers });
    this.listener.opened(room);
    this.node.events.emit({ type: 'room', room_id: key.id, name: this.choice.nameOf(room), status: 'joined' });
    this.#dial(key.id, addresses);
    return room;
  }

  /** In place of those that were dialled for the room before. If one is no address, it throws and changes nothing. */
  #dial(room: string, addresses: readonly string[]): void {
    let unwanted: Cancel[] = [];
    try {
      for (const address of addresses) unwanted.push(this.node.network.keepConnected(address));
      const wanted = unwanted;
      unwanted = this.#dialling.get(room) ?? [];
      this.#dialling.set(room, wanted);
    } finally {
      for (const cancel of unwanted) cancel();
    }
  }

  async #close(room: Room, reason: SocietyError): Promise<void> {
    await room.close(reason);
    this.#byTag.delete(tagOf(room.id));
    this.#dial(room.id, []);
    this.node.network.unsubscribe(room.channel.topic);
  }
}
