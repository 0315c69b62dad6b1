/** The rooms that this node is in, which it remembers across restarts. */

import pLimit from 'p-limit';
import { z } from 'zod';
import { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import { parseInput } from '../../operations/parse.js';
import { supersedes } from '../../protocol/epochs.js';
import { decodeInvite, type Invite, looksLikeInvite } from '../../protocol/invite.js';
import {
  isPrivateRoomId,
  openRoomKey,
  privateRoomKey,
  type RoomKey,
  SECRET_BYTES,
  tagOf,
  tagOfFrame,
  topicOf,
} from '../../protocol/room.js';
import { nameSchema } from '../../rules/chain/plan.js';
import { type RoomRecord, RoomRecords } from '../../state/room-records.js';
import { restoredWarning } from '../../views/restored.js';
import type { Cancel, NetworkListener } from '../ports/index.js';
import type { Room } from '../room.js';
import type { Host, RoomLoop } from '../room-loop.js';
import { Pruner } from './pruner.js';
import { RoomChoice } from './room-choice.js';

const OWN_ROOM_NAME = 'private';

export class Rooms {
  readonly choice: RoomChoice;
  readonly pruner: Pruner;
  readonly #byTag = new Map<string, RoomLoop>();
  /** For each room, what stops the dialling of its invite's addresses. */
  readonly #dialling = new Map<string, Cancel[]>();
  readonly #records: RoomRecords;
  /** Joins and leaves, one at a time. */
  readonly #inOrder = pLimit(1);

  constructor(
    private readonly node: Host,
    private readonly newLoop: (record: RoomRecord) => RoomLoop,
  ) {
    this.#records = new RoomRecords(node.store);
    this.choice = new RoomChoice(node.store, this);
    this.pruner = new Pruner(node.store);
  }

  get all(): Room[] {
    return [...this.#byTag.values()].map(({ room }) => room);
  }

  isOwn(room: Room): boolean {
    return this.#records.get(room.id)?.isOwn ?? false;
  }

  /** Whether it is for working with others. The node's own room is, once an agent from outside the node has joined. */
  isShared(room: Room): boolean {
    const { self, localAgents } = this.node;
    const members = [...room.members().keys()];
    return !this.isOwn(room) || members.some((did) => did !== self.did && !localAgents?.has(did));
  }

  hasInviteAddresses(room: Room): boolean {
    return Boolean(this.#dialling.get(room.id)?.length);
  }

  /** Routes what the network hears to the room that it is for. */
  get networkListener(): NetworkListener {
    const receive = (from: Did, frame: Uint8Array, isDirect: boolean): void =>
      this.#byTag.get(tagOfFrame(frame))?.receive(from, frame, isDirect);
    return {
      subscribed: (peer, topic) => this.all.find(({ id }) => topicOf(tagOf(id)) === topic)?.post('subscribed', peer),
      disconnected: (peer) => {
        for (const room of this.all) room.post('disconnected', peer);
      },
      gossip: (via, _topic, frame) => receive(via, frame, false),
      direct: (from, frame) => receive(from, frame, true),
    };
  }

  async start(named: readonly string[]): Promise<void> {
    await this.#records.openAs(this.node.incarnation ?? '', this.node.self.boot);
    const records = await this.#records.all();
    this.node.self.twins.isCopy = records.some(({ isJoined, restore }) => isJoined && restore !== undefined);
    for (const record of records) {
      if (!record.isJoined) continue;
      if (record.restore !== undefined) this.node.events.notice('info', restoredWarning(record.key.name).message);
      if (this.#mayJoin(record.key)) await this.#open(record);
      else this.node.events.notice('warning', `Not rejoining: ${this.#untrusted(record.key).message}`);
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
      this.#records.update(room.id, { isJoined: false });
      this.node.events.emit({ type: 'room', room_id: room.id, name, status: 'left' });
      await this.node.store.flush();
    });
  }

  halt(reason: SocietyError): void {
    for (const loop of this.#byTag.values()) loop.halt(reason);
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
    const { self, entropy } = this.node;
    const origin = { founder: self.did, nonce: entropy.bytes(16) };
    return { key: privateRoomKey({ name, origin, epoch: 0, secret: entropy.bytes(SECRET_BYTES) }), addresses: [] };
  }

  #mayJoin(key: RoomKey): boolean {
    const { requireTrust, trust } = this.node.self.settings;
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

  async #enter({ key, addresses }: Invite, isOwn = false): Promise<Room> {
    if (!this.#mayJoin(key)) throw this.#untrusted(key);
    const joined = this.#byTag.get(tagOf(key.id))?.room;
    const known = this.#records.get(key.id);
    // An old invite, as in a start command that is run again, must not bring back an old secret.
    // A room's first secret is unsigned and may be false, though, so after leaving the room an invite can replace it.
    const kept = known && (joined || (!supersedes(key, known.key) && (known.isJoined || known.key.epoch > 0)));
    const record: RoomRecord = {
      ...(kept ? { key: known.key, roll: known.roll, exposed: known.exposed } : { key }),
      addresses: addresses.length > 0 ? addresses : (known?.addresses ?? []),
      isJoined: true,
      hasHadMembers: known?.hasHadMembers ?? false,
      restore: known?.restore,
      isOwn: known?.isOwn ?? isOwn,
    };
    // Before it is stored, so that an invite with a bad address leaves nothing behind.
    this.#dial(key.id, record.addresses);
    this.#records.put(record);
    await joined?.submit('invited', key);
    await this.node.store.flush();
    return joined ?? this.#open(record);
  }

  async #open(record: RoomRecord): Promise<Room> {
    const loop = this.newLoop(record);
    const { room } = loop;
    await loop.load();
    this.#byTag.set(tagOf(room.id), loop);
    await loop.start();
    this.pruner.resume(room).catch(this.node.fail);
    this.node.events.emit({ type: 'room', room_id: room.id, name: this.choice.nameOf(room), status: 'joined' });
    this.#dial(room.id, record.addresses);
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
    await this.#byTag.get(tagOf(room.id))?.close(reason);
    this.#byTag.delete(tagOf(room.id));
    this.#dial(room.id, []);
    this.node.network.unsubscribe(topicOf(tagOf(room.id)));
  }
}
