/** Who is in a room: those who hold its secret, are there now, have been, and are worth dialling. */
import type { Did } from '../../identity/did.js';
import type { Epoch } from '../../protocol/epochs.js';
import type { Beat } from '../../protocol/messages.js';
import { tagOf } from '../../protocol/room.js';
import { GONE_AFTER_MS } from '../../rules/swarm/health.js';
import type { Ledger } from '../../state/ledger.js';
import type { Context } from '../context.js';
import { Alarm } from '../timers.js';
import { describeShutOut } from '../views/diagnosis.js';
import type { Channel } from './channel.js';
import { Contacts } from './contacts.js';
import { Keyring, type KeyringListener } from './keyring.js';
import { Members } from './members.js';
import { Presence, type PresenceListener } from './presence.js';

/** Long enough for a key note to come, and for members under another secret to count as gone. */
const SHUT_OUT_AFTER_MS = GONE_AFTER_MS + 1_000;

export interface CompanyListener extends PresenceListener, Pick<KeyringListener, 'keep'> {
  nextBeatCounter(): number;
}

export class Company {
  readonly keyring: Keyring;
  readonly presence: Presence;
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
        this.presence.greet(peer);
        this.#shutOutNotice?.within(SHUT_OUT_AFTER_MS);
      },
    });
    this.presence = new Presence(node, id, channel, listener.nextBeatCounter, {
      workload: listener.workload,
      heard: (beat, isNew) => {
        if (!this.presence.isSelf(beat.by) && (isNew || this.members.isNews(beat))) this.#note(beat);
        listener.heard(beat, isNew);
      },
      left: (beat) => {
        this.members.went(beat.by);
        this.contacts.reconsider();
        listener.left(beat);
      },
    });
    this.members = new Members(node, node.store.shelf(tagOf(id), 'members'), { keyring: this.keyring, ledger });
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
    this.presence.leave();
    this.contacts.close();
  }

  #note(beat: Beat): void {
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
    presence.beat();
    this.node.events.emit({ type: 'room', room_id: key.id, name: key.name, status: 'rekeyed' });
  }
}
