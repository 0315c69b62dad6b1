/** Who is in a room: those who hold its secret, are there now, have been, and are worth dialling. */
import type { Did } from '../../identity/did.js';
import type { Warning } from '../../operations/shapes.js';
import type { Epoch } from '../../protocol/epochs.js';
import { BOUNDS } from '../../protocol/limits.js';
import { type Beat, beatSchema, type Message } from '../../protocol/messages.js';
import { type RoomKey, tagOf } from '../../protocol/room.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import type { AgentState } from '../../rules/agent/state.js';
import { GONE_AFTER_MS } from '../../rules/swarm/health.js';
import { type RoomRecord, RoomRecords } from '../../state/room-records.js';
import type { Store } from '../../state/store.js';
import type { Entropy, Network } from '../ports/index.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Workload } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import { TOPICS } from '../shared/watch.js';
import { Channel } from './channel.js';
import { Contacts } from './contacts.js';
import { Heartbeat } from './heartbeat.js';
import { Keyring } from './keyring.js';
import { Members } from './members.js';
import { OtherRuns } from './other-runs.js';
import { Presence, type Records } from './presence.js';

/** Long enough for a key note to come, and for members under another secret to count as gone. */
const SHUT_OUT_AFTER_MS = GONE_AFTER_MS + 1_000;
const ANSWERS_TO_OTHER_RUNS = { burst: 10, perSecond: 2 };

export type MemberChange =
  /** A neighbour is new, or has connected again. */
  | { readonly type: 'connected'; readonly peer: Did }
  /** `joined` is the first beat of an agent that has arrived or restarted. This node's own beats are among these. */
  | { readonly type: 'joined' | 'beat' | 'left'; readonly beat: Beat }
  | { readonly type: 'rekeyed'; readonly key: RoomKey };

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
  readonly #records: RoomRecords;
  readonly #otherRuns: OtherRuns;
  readonly #answers: RateLimiter;
  readonly #directFrames: RateLimiter;
  readonly #directBytes: RateLimiter;
  /** Unset once the notice has been given. */
  #shutOutCheck: Timer | undefined;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly signer: Signer,
    { key, roll }: RoomRecord,
    private readonly agents: () => Iterable<[Did, AgentState]>,
    node: { store: Store; entropy: Entropy; network: Pick<Network, 'addresses'>; reputation: Records },
  ) {
    this.#records = new RoomRecords(node.store);
    this.channel = new Channel(self.did, node.entropy, key);
    this.keyring = new Keyring(ready, this.#records, this.channel.neighbours, { key, roll });
    this.presence = new Presence(ready, self, node.reputation, this.channel.neighbours);
    this.heartbeat = new Heartbeat(ready, self, signer, node.network, this.presence);
    this.members = new Members(ready.time, self, node.store.table(tagOf(key.id), 'members'), this.keyring);
    this.contacts = new Contacts(ready, self, this.members, this.presence);
    this.#otherRuns = new OtherRuns(ready.time);
    this.#answers = new RateLimiter(ready.time, ANSWERS_TO_OTHER_RUNS);
    this.#directFrames = new RateLimiter(ready.time, BOUNDS.directFrames);
    this.#directBytes = new RateLimiter(ready.time, BOUNDS.directBytes);
    this.#shutOutCheck = ready.timer();
  }

  known(): Map<Did, string | undefined> {
    return this.members.all(this.agents());
  }

  /** Set if others have moved on to a secret that none gives to this node. */
  get shutOut(): Warning | undefined {
    const { key, peersAhead } = this.keyring;
    // Ignore non-members unless no member is connected.
    const counts = (peer: Did): boolean => this.channel.neighbours.size === 0 || this.known().has(peer);
    if (!peersAhead.some((peer) => !this.presence.isLive(peer) && counts(peer))) return undefined;
    return {
      code: 'shut_out',
      message: `The peers in "${key.name}" use a newer secret, and none has given it to this node: it was removed, or its invite is old.`,
      remedy: 'Ask a member for a new invite.',
    };
  }

  /** A connected peer is on the room's topic. */
  subscribed(peer: Did): void {
    this.heartbeat.greet(peer);
    if (this.channel.neighbours.has(peer)) this.changes.push({ type: 'connected', peer });
  }

  disconnected(peer: Did): void {
    this.keyring.disconnected(peer);
    if (this.channel.neighbours.delete(peer)) this.#forget(peer);
  }

  /** Opens a frame, and returns its message unless that is membership's own or another member's. */
  receive(peer: Did, frame: Uint8Array, isDirect: boolean): Received | undefined {
    // Gossip is charged to nobody, since an honest member passes on whatever is gossiped.
    if (isDirect && !(this.#directFrames.take(peer) && this.#directBytes.take(peer, frame.length))) return undefined;
    const { message, relay } = this.channel.open(peer, frame, isDirect) ?? {};
    if (!message) return void this.#unreadable(peer, frame, isDirect);
    if (isDirect && !this.channel.neighbours.has(peer)) this.#meet(peer);
    if (!isDirect && relay && relay.to !== this.self.did) return undefined;
    if (message.type === 'beat') return void this.#receiveBeat(peer, message.beat);
    // Anyone can write any reply address, so it serves for replies alone.
    const isRelayed = !isDirect && relay && (message.type === 'query' || message.type === 'answer');
    return { message, from: isRelayed ? relay.from : peer };
  }

  /** For an epoch whose warrant has been checked. From then on nothing is sent or read under the old secret. */
  rekey(epoch: Epoch): void {
    if (!this.keyring.adopt(epoch)) return;
    const { key, roll = [] } = epoch;
    const isOut = (agent: Did): boolean => !roll.includes(agent) && agent !== this.self.did;
    this.channel.rekey(key);
    for (const neighbour of this.channel.neighbours) if (isOut(neighbour)) this.channel.neighbours.delete(neighbour);
    for (const { by } of [...this.presence.members()]) if (isOut(by)) this.#forget(by);
    this.contacts.reconsider();
    // Whoever hears it under the new secret, and is no neighbour yet, answers with a greeting.
    this.heartbeat.beatWithin(0);
    this.changes.push({ type: 'rekeyed', key });
  }

  tick(readWorkload: () => Workload): void {
    for (const agent of this.presence.expired()) this.#forget(agent);
    const beat = this.heartbeat.tick(readWorkload);
    if (beat) this.#record(beat);
    const warning = this.#shutOutCheck?.fires() && this.shutOut;
    if (!warning) return;
    this.#shutOutCheck = undefined;
    this.ready.notice('warning', `${warning.message} ${warning.remedy}`);
  }

  #meet(peer: Did): void {
    const { id } = this.keyring.key;
    if (!this.#records.get(id)?.hasHadMembers) this.#records.update(id, { hasHadMembers: true });
    this.channel.neighbours.add(peer);
    this.self.twins.met();
    this.subscribed(peer);
  }

  #unreadable(peer: Did, frame: Uint8Array, isDirect: boolean): void {
    const news = this.keyring.unreadable(peer, frame, isDirect);
    if (news === 'behind') {
      this.heartbeat.greet(peer);
      this.#shutOutCheck?.within(SHUT_OUT_AFTER_MS);
    } else if (news) this.rekey(news);
  }

  #receiveBeat(peer: Did, signed: Signed): void {
    const beat = this.signer.open(beatSchema, 'beat', signed);
    if (beat?.by === this.self.did) this.#answerOtherRun(peer, beat);
    for (const other of beat?.by === peer ? this.#otherRuns.heard(beat, signed) : [])
      this.ready.sendDirect([peer], { type: 'beat', beat: other });
    if (!beat || !this.presence.admits(beat)) return;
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
    this.contacts.reconsider();
  }

  #forget(agent: Did): void {
    const beat = this.presence.forget(agent);
    if (!beat) return;
    this.members.went(agent);
    this.contacts.reconsider();
    this.changes.push({ type: 'left', beat });
  }
}
