/** Who is in a room: those who hold its secret, are there now, have been, and are worth dialling. */
import type { Did } from '../../identity/did.js';
import type { Epoch } from '../../protocol/epochs.js';
import type { Beat } from '../../protocol/messages.js';
import { tagOf } from '../../protocol/room.js';
import { GONE_AFTER_MS } from '../../rules/swarm/health.js';
import type { Context } from '../context.js';
import type { Ledger } from '../log/ledger.js';
import { describeShutOut } from '../service/views/diagnosis.js';
import { Alarm } from '../shared/timers.js';
import type { Channel } from './channel.js';
import { Contacts } from './contacts.js';
import { Heartbeat, type HeartbeatSource } from './heartbeat.js';
import { Keyring, type KeyringListener } from './keyring.js';
import { Members } from './members.js';
import { Presence, type PresenceListener } from './presence.js';

/** Long enough for a key note to come, and for members under another secret to count as gone. */
const SHUT_OUT_AFTER_MS = GONE_AFTER_MS + 1_000;

export type CompanyListener = PresenceListener & HeartbeatSource & Pick<KeyringListener, 'keep'>;

export class Membership {
  readonly keyring: Keyring;
  readonly presence: Presence;
  readonly heartbeat: Heartbeat;
  readonly members: Members;
  readonly contacts: Contacts;
  /** Unset once it has been given. */
  #shutOutNotice: Alarm | undefined;

  constructor(
    private readonly node: Context,
    epoch: Epoch,
    private readonly channel: Channel,
    ledger: Ledger,
    listener: CompanyListener,
  ) {
    const { id } = epoch.key;
    this.keyring = new Keyring(node, epoch, channel, {
      keep: listener.keep,
      rekeyed: (next) => this.#rekeyed(next),
      knock: (peer) => {
        this.heartbeat.greet(peer);
        this.#shutOutNotice?.within(SHUT_OUT_AFTER_MS);
      },
    });
    this.presence = new Presence(node, id, channel, {
      heard: (beat, isNew) => {
        if (!this.presence.isSelf(beat.by)) this.#heardOther(beat, isNew);
        listener.heard(beat, isNew);
      },
      left: (beat) => {
        this.members.went(beat.by);
        this.contacts.reconsider();
        listener.left(beat);
      },
    });
    this.heartbeat = new Heartbeat(node, id, channel, this.presence, listener);
    this.members = new Members(node, node.store.table(tagOf(id), 'members'), { keyring: this.keyring, ledger });
    this.contacts = new Contacts(node, this.members, (member) => this.presence.isLive(member));
    this.#shutOutNotice = new Alarm(node.clock, () => {
      if (!this.isShutOut) return;
      this.#shutOutNotice = undefined;
      node.events.notice('warning', describeShutOut(epoch.key.name));
    });
  }

  /** Whether others have moved on to a secret that none gives to this node. Strangers count only if they are all there is. */
  get isShutOut(): boolean {
    const counts = (peer: Did): boolean => this.channel.neighbours.size === 0 || this.members.all().has(peer);
    return this.keyring.peersAhead.some((peer) => !this.presence.isLive(peer) && counts(peer));
  }

  /** A peer's connection has closed. */
  part(peer: Did): void {
    this.keyring.part(peer);
    if (this.channel.part(peer)) this.presence.forget(peer);
  }

  leave(): void {
    this.heartbeat.leave();
    this.contacts.close();
  }

  #heardOther(beat: Beat, isNew: boolean): void {
    if (isNew) this.heartbeat.welcome();
    else if (!this.members.isNews(beat)) return;
    this.members.heard(beat);
    this.contacts.reconsider();
  }

  #rekeyed({ key, roll = [] }: Epoch): void {
    const { channel, presence } = this;
    const isOut = (agent: Did): boolean => !roll.includes(agent) && !presence.isSelf(agent);
    channel.rekey(key);
    for (const neighbour of [...channel.neighbours].filter(isOut)) channel.part(neighbour);
    for (const agent of [...presence.members()].map(({ by }) => by).filter(isOut)) presence.forget(agent);
    this.contacts.reconsider();
    // Whoever hears it under the new secret, and is no neighbour yet, answers with a greeting.
    this.heartbeat.beat();
    this.node.events.emit({ type: 'room', room_id: key.id, name: key.name, status: 'rekeyed' });
  }
}
