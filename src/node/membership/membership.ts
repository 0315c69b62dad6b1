/** Who is in a room: those who hold its secret, are there now, have been, and are worth dialling. */
import type { Did } from '../../identity/did.js';
import { type Epoch, fingerprintOf, isKeyNote, nextEpoch } from '../../protocol/epochs.js';
import { BOUNDS } from '../../protocol/limits.js';
import { type Beat, beatSchema, type Message } from '../../protocol/messages.js';
import { epochOfFrame, type RoomKey, SECRET_BYTES, tagOf } from '../../protocol/room.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import type { CutHead, Statement } from '../../protocol/statements.js';
import type { AgentState } from '../../rules/agent/state.js';
import { type RoomRecord, RoomRecords } from '../../state/room-records.js';
import type { Store } from '../../state/store.js';
import type { Entropy, Network } from '../ports/index.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Workload } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import { TOPICS } from '../shared/watch.js';
import { type Amendment, confirmRevocations, signAmendment } from './amendments.js';
import { Channel } from './channel.js';
import { Contacts } from './contacts.js';
import { Heartbeat } from './heartbeat.js';
import { KeyNotes } from './key-notes.js';
import { Keyring } from './keyring.js';
import { Members } from './members.js';
import { noticesOf } from './notices.js';
import { OtherRuns } from './other-runs.js';
import { Presence, type Records } from './presence.js';
import { ShutOut } from './shut-out.js';
import { StatementSet } from './statement-set.js';

const ANSWERS_TO_OTHER_RUNS = { burst: 10, perSecond: 2 };
/** An admin waits this long before it replaces an unsafe secret, in case another has, and to hear who else has joined. */
const REKEY_AFTER_MS = 2_000;

export type MemberChange =
  /** A neighbour is new, or has connected again. */
  | { readonly type: 'connected'; readonly peer: Did }
  /** `joined` is the first beat of an agent that has arrived or restarted. This node's own beats are among these. */
  | { readonly type: 'joined' | 'beat' | 'left'; readonly beat: Beat }
  | { readonly type: 'rekeyed'; readonly key: RoomKey }
  /** There are new statements. */
  | { readonly type: 'amended' };

export interface Received {
  readonly message: Exclude<Message, { type: 'beat' }>;
  /** Whom to answer, or to ask for more. Unless the frame was direct, it says nothing about who wrote the message. */
  readonly from: Did;
}

export class Membership {
  /** What has happened since the loop last emptied this. */
  readonly changes: MemberChange[] = [];
  readonly channel: Channel;
  readonly keyring: Keyring;
  readonly presence: Presence;
  readonly heartbeat: Heartbeat;
  readonly members: Members;
  readonly contacts: Contacts;
  readonly shutOut: ShutOut;
  readonly #statements: StatementSet;
  readonly #notes: KeyNotes;
  readonly #records: RoomRecords;
  readonly #otherRuns: OtherRuns;
  readonly #answers: RateLimiter;
  readonly #directFrames: RateLimiter;
  readonly #directBytes: RateLimiter;
  readonly #rekeying: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly signer: Signer,
    { key, roll }: RoomRecord,
    agents: () => Iterable<[Did, AgentState]>,
    private readonly node: {
      owner?: Did;
      store: Store;
      entropy: Entropy;
      network: Pick<Network, 'addresses'>;
      reputation: Records;
    },
  ) {
    this.#records = new RoomRecords(node.store);
    this.#statements = new StatementSet(key, node.store.table(tagOf(key.id), 'statements'));
    this.keyring = new Keyring(ready, self, this.#records, { key, roll });
    const { keyring } = this;
    const members = new Members(
      ready.time,
      self,
      node.store.table(tagOf(key.id), 'members'),
      keyring,
      agents,
      node.owner,
    );
    this.members = members;
    this.channel = new Channel(self.did, node.entropy, key, {
      isOut: (did) => members.isOut(did),
      isSecretUnsafe: () => keyring.isUnsafe,
    });
    const { neighbours } = this.channel;
    this.#notes = new KeyNotes(ready, self, keyring, this.#statements, members, neighbours);
    this.presence = new Presence(ready, self, node.reputation, neighbours);
    this.heartbeat = new Heartbeat(
      ready,
      self,
      signer,
      node.network,
      this.presence,
      () => ({
        statements: this.#statements.digest,
        exposed: keyring.exposed,
        owner: node.owner,
      }),
      () => [...this.#notes.peers].some((peer) => !this.members.isOut(peer)) && !this.members.isOut(self.did),
    );
    this.contacts = new Contacts(ready, self, members, this.presence);
    this.shutOut = new ShutOut(ready, self, keyring, members, this.presence);
    this.#otherRuns = new OtherRuns(ready.time);
    this.#answers = new RateLimiter(ready.time, ANSWERS_TO_OTHER_RUNS);
    this.#directFrames = new RateLimiter(ready.time, BOUNDS.directFrames);
    this.#directBytes = new RateLimiter(ready.time, BOUNDS.directBytes);
    this.#rekeying = ready.timer();
  }

  async load(headsOf: (writer: Did) => Promise<CutHead[]>): Promise<void> {
    await this.members.load();
    await this.#statements.load();
    this.self.follow(this.#statements.standing);
    // Before there were statements, a removal only left a key off the roll. A founder put all others that it had met on it.
    const { origin, warrant } = this.keyring.key;
    if (origin?.founder !== this.self.did || warrant?.removals || warrant?.by) return;
    for (const did of this.members.leftOffRoll())
      this.amend([{ type: 'remove', did, heads: await headsOf(did), rekeyed: true }]);
  }

  known(): Map<Did, string | undefined> {
    return this.members.all();
  }

  /** A connected peer is on the room's topic. */
  subscribed(peer: Did): void {
    this.#notes.peers.add(peer);
    if (this.members.isOut(peer)) this.#notes.offer(peer);
    else this.heartbeat.greet(peer);
    if (this.channel.neighbours.has(peer)) this.changes.push({ type: 'connected', peer });
  }

  disconnected(peer: Did): void {
    this.#notes.disconnected(peer);
    this.shutOut.ahead.delete(peer);
    if (!this.channel.neighbours.delete(peer)) return;
    this.self.twins.lostNeighbour();
    this.#forget(peer);
  }

  /** Opens a frame, and returns its message unless that is membership's own or another member's. */
  receive(peer: Did, frame: Uint8Array, isDirect: boolean): Received | undefined {
    // Gossip is charged to nobody, since an honest member passes on whatever is gossiped.
    if (isDirect && !(this.#directFrames.take(peer) && this.#directBytes.take(peer, frame.length))) return undefined;
    if (isKeyNote(frame)) return void (isDirect && this.#receiveNote(peer, frame));
    const { message, relay } = (!this.members.isOut(this.self.did) && this.channel.open(peer, frame, isDirect)) || {};
    if (!message) return void this.#unreadable(peer, frame, isDirect);

    const beat = message.type === 'beat' ? this.signer.open(beatSchema, 'beat', message.beat) : undefined;
    if (beat?.owner && this.self.standing.isOut(beat.owner) && this.members.isNews(beat)) this.members.heard(beat);
    if (isDirect && this.members.isOut(peer)) return void this.#expose();
    if (isDirect && !this.channel.neighbours.has(peer)) this.#meet(peer);
    if (!isDirect && relay && relay.to !== this.self.did) return undefined;
    if (message.type === 'beat') return void this.#receiveBeat(peer, beat, message.beat);
    // Anyone can write any reply address, so it serves for replies alone.
    const isRelayed = !isDirect && relay && (message.type === 'query' || message.type === 'answer');
    return { message, from: isRelayed ? relay.from : peer };
  }

  /** Signs statements and passes them on. Returns false, and does nothing, if they need an admin and this node is none. */
  amend(amendments: readonly Amendment[]): boolean {
    const { identity, did, standing } = this.self;
    if (!standing.isAdmin(did) && amendments.some(({ type }) => type !== 'revoke')) return false;
    const signed = amendments.flatMap((one) => signAmendment(identity, this.signer.room, standing, one));
    const added = this.#add(this.#statements.open(signed));
    this.#announce([...added, ...(this.#mustRekey ? this.#rekey() : [])]);
    return added.length > 0;
  }

  /** For the key of an invite, whose warrant has been checked. */
  invited(key: RoomKey): void {
    // A node gives each new secret to its agents. One that is removed would expose them all, one after another.
    if (!this.keyring.acceptsInvite(key) || (this.node.owner && this.members.isOut(this.self.did))) return;
    this.#adopt({ key });
    this.#announce([]);
  }

  tick(readWorkload: () => Workload): void {
    for (const agent of this.presence.expired()) this.#forget(agent);
    if (this.#rekeying.fires() && this.#mustRekey) this.#announce(this.#rekey());
    if (this.#mustRekey) this.#rekeying.within(REKEY_AFTER_MS);
    const beat = this.heartbeat.tick(readWorkload);
    if (beat) this.#record(beat);
    this.contacts.tick();
    this.shutOut.tick();
  }

  get #mustRekey(): boolean {
    return this.self.standing.isAdmin(this.self.did) && this.keyring.isUnsafe && !this.keyring.lacksRoll;
  }

  /** Opens the next epoch. Returns the statements that it signed first. */
  #rekey(): Signed[] {
    const { identity, did } = this.self;
    const added = this.#add(this.#statements.open(confirmRevocations(identity, this.signer.room, this.self.standing)));
    const { standing } = this.self;
    const roll = [...this.known().keys()].slice(0, BOUNDS.rememberedMembers);
    const basis = { removals: standing.removalsDigest, appointments: standing.appointmentsOf(did) };
    this.#adopt(nextEpoch(identity, this.keyring.key, this.node.entropy.bytes(SECRET_BYTES), roll, basis));
    return added;
  }

  /** Returns those that were new. They are on the disk before they are passed on. */
  #add(statements: readonly Statement[]): Signed[] {
    const added = this.#statements.add(statements);
    if (added.length === 0) return [];
    const before = this.self.standing;
    this.self.follow(this.#statements.standing);
    for (const message of noticesOf(before, this.self.standing, this.keyring.key.name))
      this.ready.notice('warning', message);
    this.changes.push({ type: 'amended' });
    this.ready.mustSync = true;
    return added.map(({ signed }) => signed);
  }

  /** From then on nothing is sent or read under the old secret. */
  #adopt(epoch: Epoch): void {
    this.keyring.keep(epoch);
    this.channel.rekey(epoch.key);
    this.shutOut.ahead.clear();
    this.#dropUnless((agent) => this.members.isEntitled(agent));
    this.changes.push({ type: 'rekeyed', key: epoch.key });
  }

  /** Call when the statements or the secret have changed. */
  #announce(statements: readonly Signed[]): void {
    // A node that publishes its own revocation tells its neighbours before it drops them.
    this.#notes.announce(statements);
    const isIn = !this.members.isOut(this.self.did);
    this.#dropUnless((agent) => isIn && !this.members.isOut(agent));
    this.contacts.reconsider();
    // Whoever hears it under the present secret, and is no neighbour yet, answers with a greeting.
    this.heartbeat.beatWithin(0);
  }

  #dropUnless(stays: (agent: Did) => boolean): void {
    const { neighbours } = this.channel;
    for (const neighbour of neighbours) if (!stays(neighbour)) neighbours.delete(neighbour);
    for (const { by } of [...this.presence.members()]) if (by !== this.self.did && !stays(by)) this.#forget(by);
  }

  #receiveNote(peer: Did, frame: Uint8Array): void {
    const note = this.#notes.open(peer, frame);
    if (!note) return;
    const added = this.#add(this.#notes.statementsIn(peer, note));
    if (note.key) this.keyring.learnRoll(note.key.roll);
    const epoch = this.#notes.epochIn(peer, note);
    if (epoch) this.#adopt(epoch);
    if (epoch || added.length > 0) this.#announce(added);
    this.#notes.answer(peer, note);
  }

  /** A removed key holds the secret, as it does if a member has given it a new invite. Beats tell the admins. */
  #expose(): void {
    if (this.keyring.expose()) this.heartbeat.beatWithin(0);
  }

  #meet(peer: Did): void {
    const { id } = this.keyring.key;
    if (!this.#records.get(id)?.hasHadMembers) this.#records.update(id, { hasHadMembers: true });
    this.channel.neighbours.add(peer);
    this.self.twins.met();
    this.#otherRuns.met(peer);
    this.subscribed(peer);
  }

  #unreadable(peer: Did, frame: Uint8Array, isDirect: boolean): void {
    const { key } = this.keyring;
    const isAhead = epochOfFrame(frame) > key.epoch;
    if (!key.origin) return;
    if (isAhead) this.shutOut.noteAhead(peer);
    if (isAhead || isDirect || !this.channel.neighbours.has(peer)) this.#notes.offer(peer);
  }

  #receiveBeat(peer: Did, beat: Beat | undefined, signed: Signed): void {
    if (beat && this.members.isOut(beat.by)) {
      this.#expose();
      return;
    }
    if (beat?.by === this.self.did) this.#answerOtherRun(peer, beat);
    for (const other of beat?.by === peer ? this.#otherRuns.heard(beat, signed) : [])
      this.ready.sendDirect([peer], { type: 'beat', beat: other });
    if (!beat || !this.presence.admits(beat)) return;
    if (beat.exposed && beat.exposed === fingerprintOf(this.keyring.key)) this.#expose();
    if (this.channel.neighbours.has(beat.by) && (beat.statements !== this.#statements.digest || this.keyring.lacksRoll))
      this.#notes.offer(beat.by);
    if (!beat.leaving && !beat.isHeld) this.#record(beat);
    else if ([...this.presence.members()].some(({ by, boot }) => by === beat.by && boot === beat.boot))
      this.#forget(beat.by);
    // The greetings on connecting may have been lost, and only neighbours sync.
    if (!this.channel.neighbours.has(peer)) this.heartbeat.greet(peer);
  }

  #answerOtherRun(peer: Did, beat: Beat): void {
    const { twins } = this.self;
    if (!twins.heard(beat, this.signer.room)) return;
    this.ready.changed.add(TOPICS.twins);
    // Members limit each agent's beats, so answers to a flood of old ones must not use up that allowance.
    if (!this.#answers.take(beat.by)) return;
    this.heartbeat.greet(peer);
    if (!beat.leaving && !twins.live.some(({ boot, isTold }) => boot === beat.boot && isTold))
      this.heartbeat.beatWithin(0);
  }

  #record(beat: Beat): void {
    const isNew = this.presence.record(beat);
    this.changes.push({ type: isNew ? 'joined' : 'beat', beat });
    if (beat.by === this.self.did || !(isNew || this.members.isNews(beat))) return;
    if (isNew) this.heartbeat.welcome();
    this.members.heard(beat);
    this.contacts.heard(beat);
  }

  #forget(agent: Did): void {
    const beat = this.presence.forget(agent);
    if (!beat) return;
    this.members.went(agent);
    this.contacts.reconsider();
    this.changes.push({ type: 'left', beat });
  }
}
