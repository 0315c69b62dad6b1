/** This node's membership of one room. It builds the parts and tells each what the others have learnt. */

import type { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import { type Act, openAct } from '../../protocol/act.js';
import type { Commit } from '../../protocol/commit.js';
import type { Epoch } from '../../protocol/epochs.js';
import { docIdOf, type LogId } from '../../protocol/ids.js';
import type { Beat, Query, QueryOf } from '../../protocol/messages.js';
import { type RoomKey, tagOf } from '../../protocol/room.js';
import { type Signed, sizeOf } from '../../protocol/signed.js';
import { hasDeputies } from '../../protocol/succession.js';
import type { Ballot } from '../../rules/election/voting.js';
import { GONE_AFTER_MS } from '../../rules/swarm/health.js';
import { AGENT_DOC, agentEdit, type Edit } from '../../state/doc.js';
import { Ledger } from '../../state/ledger.js';
import { type Context, isTrusted, randomUint32 } from '../context.js';
import { Courier } from '../leading/courier.js';
import { Leader } from '../leading/leader.js';
import { Scribe } from '../leading/scribe.js';
import { answerHold } from '../offices/handover.js';
import { Offices } from '../offices/offices.js';
import { answerAsPrunedVoter, refusePruned } from '../pruning/answers.js';
import { Pruner } from '../pruning/pruner.js';
import { Revival } from '../pruning/revival.js';
import { Alarm, Timers } from '../timers.js';
import { describeShutOut } from '../views/diagnosis.js';
import { BlobExchange } from './blob-exchange.js';
import { Channel, type ChannelListener } from './channel.js';
import { Contacts } from './contacts.js';
import { Keyring } from './keyring.js';
import { Members } from './members.js';
import { Outbox } from './outbox.js';
import { OwnDoc } from './own-doc.js';
import { Presence, type Workload } from './presence.js';
import { Quotas } from './quotas.js';
import { Replicator } from './replicator.js';
import { Sync } from './sync.js';

/** How long a returning node waits for a member to sync with, before it writes to its logs all the same. */
const CATCH_UP_GRACE_MS = 2_000;
/** And how long for that sync to end, so that a slow member cannot keep it from leading. */
const CATCH_UP_LIMIT_MS = 10_000;

/** Long enough for a key note to come, and for members under another secret to count as gone. */
const SHUT_OUT_AFTER_MS = GONE_AFTER_MS + 1_000;

/** What the rest of the node needs to hear from its rooms. */
export interface RoomListener {
  workload(room: Room): Workload;
  /** Beats must count up across rooms, since a room can be left and joined again within one boot. */
  nextBeatCounter(): number;
  /** Said of another leader's commit, before its edits. */
  published(commit: Commit): void;
  edited(room: Room, edit: Edit): void;
  /** A log's docs were rebuilt, after a fork or a bad commit. Whatever was known of them may no longer hold. */
  rebuilt(room: Room, log: LogId): void;
  changedLeader(room: Room, log: LogId, leader: Did): void;
  memberChanged(room: Room, beat: Beat, status: 'joined' | 'left'): void;
  /** It has had another member at some time, who may hold commits that this node has lost. */
  met(room: Room): void;
  /** Stores the room's secret and roll. */
  keep(epoch: Epoch): Promise<void>;
}

export class Room {
  readonly ledger: Ledger;
  readonly channel: Channel;
  readonly keyring: Keyring;
  readonly presence: Presence;
  readonly members: Members;
  readonly contacts: Contacts;
  readonly exchange: BlobExchange;
  readonly scribe: Scribe;
  readonly sync: Sync;
  readonly outbox: Outbox;
  readonly ownDoc: OwnDoc;
  readonly offices: Offices;
  readonly quotas: Quotas;
  readonly pruner: Pruner;
  readonly revival: Revival;
  /** Resolves once members have had their chance to bring back commits that this node has lost. */
  readonly caughtUp: Promise<void>;
  /** Set while the node winds down its work here, so that it is offered no more. */
  isLeaving = false;
  readonly #replicator: Replicator;
  readonly #leader: Leader;
  readonly #timers: Timers;
  #endGrace: () => void = () => {};

  constructor(
    private readonly shared: Context,
    epoch: Epoch,
    private readonly listener: RoomListener,
  ) {
    const { key } = epoch;
    this.#timers = new Timers(shared.clock, shared.events.report);
    const node = { ...shared, clock: this.#timers };
    const caughtUp = new Promise<void>((resolve) => {
      this.#endGrace = resolve;
    });

    const ledger = new Ledger(node.store, key.id, () => randomUint32(node.entropy), {
      published: (commit, edits, isOwn) => this.#published(commit, edits, isOwn),
      setAside: (log, reason) => {
        node.events.notice('warning', `${log} is set aside, because ${reason}.`);
        listener.rebuilt(this, log);
      },
    });
    const channel = new Channel(node, key, {
      met: (neighbour) => this.#met(neighbour),
      heard: (message, from) => this.#heard(message, from),
      unreadable: (...args) => keyring.unreadable(...args),
      answer: (query, from, isDirect) => this.#answer(query, from, isDirect),
    });
    let shutOutNotice: Alarm | undefined = new Alarm(node.clock, () => {
      if (!this.isShutOut) return;
      shutOutNotice = undefined;
      node.events.notice('warning', describeShutOut(key.name));
    });
    const keyring: Keyring = new Keyring(node, epoch, channel, {
      keep: listener.keep,
      rekeyed: (next) => this.#rekeyed(next),
      knock: (peer) => {
        presence.greet(peer);
        shutOutNotice?.within(SHUT_OUT_AFTER_MS);
      },
    });
    const presence = new Presence(node, key.id, channel, listener.nextBeatCounter, {
      workload: () => listener.workload(this),
      heard: (beat, isNew) => {
        this.#leader.chains.heard(beat);
        if (!presence.isSelf(beat.by) && (isNew || this.members.isNews(beat))) this.#noteMember(beat);
        if (isNew) this.#memberChanged(beat, 'joined');
      },
      left: (beat) => {
        this.members.went(beat.by);
        this.contacts.reconsider();
        this.#memberChanged(beat, 'left');
      },
    });
    const exchange = new BlobExchange(
      ledger.blobs,
      channel,
      (agent) => agent !== node.identity.did && presence.isLive(agent),
    );
    const scribe = new Scribe(node, ledger, new Courier(node.clock, channel, presence), (log) =>
      this.offices.stir(log),
    );
    const ownDoc = new OwnDoc(node, ledger, scribe, caughtUp);

    this.ledger = ledger;
    this.quotas = new Quotas(node, ledger);
    this.channel = channel;
    this.keyring = keyring;
    this.presence = presence;
    this.exchange = exchange;
    this.scribe = scribe;
    this.ownDoc = ownDoc;
    this.caughtUp = caughtUp;
    this.members = new Members(node, node.store.shelf(tagOf(key.id), 'members'), { keyring, ledger, ownDoc });
    this.contacts = new Contacts(node, this.members, (member) => presence.isLive(member));
    this.outbox = new Outbox(node, { ledger, channel, presence, ownDoc, deliver: (act) => this.#deliver(act) });
    this.#leader = new Leader(node, {
      ledger,
      scribe,
      presence,
      exchange,
      channel,
      leads: (log) => this.offices.leads(log),
      refusedOwn: (act, refusal) => this.outbox.settle(act, refusal),
    });
    this.pruner = new Pruner(node, this);
    this.revival = new Revival(node, this, (log) => this.#dropped(log, []));
    this.#replicator = new Replicator(node, {
      ledger,
      channel,
      exchange,
      scribe,
      quotas: this.quotas,
      revival: this.revival,
      forked: (loser) =>
        node.events.emit({
          type: 'fork',
          room_id: key.id,
          log: loser.log,
          seq: loser.seq,
          message: describeFork(loser),
        }),
      dropped: (log, commits) => this.#dropped(log, commits),
    });
    this.sync = new Sync(node, ledger, channel, this.#replicator, this.quotas);
    const ballots = node.store.shelf<Ballot>(tagOf(key.id), 'ballots');
    this.offices = new Offices(node, { node, ledger, scribe, channel, exchange, sync: this.sync, ballots }, (log) =>
      this.#takeUp(log),
    );
    caughtUp.then(() => this.#leader.start());
  }

  get id(): string {
    return this.key.id;
  }

  get key(): RoomKey {
    return this.keyring.key;
  }

  /** Whether others have moved on to a secret that none gives to this node. Strangers count only if they are all there is. */
  get isShutOut(): boolean {
    const ahead = this.keyring.peersAhead;
    return ahead.some(
      (peer) => !this.presence.isLive(peer) && (this.channel.neighbours.size === 0 || this.members.all().has(peer)),
    );
  }

  async load(): Promise<void> {
    await this.ledger.load();
    await this.members.load();
  }

  /** Call after `load`, once frames can reach the room. */
  start({ hasHadMembers }: { hasHadMembers: boolean }): void {
    this.quotas.recount();
    this.outbox.resumeQueued();
    this.pruner.resume();
    this.#takeUp();
    for (const log of new Set([...[...this.ledger.liveDocs()].map((doc) => doc.log), ...this.ledger.logs.tails.logs]))
      this.#attendTo(log);
    this.presence.beat();
    this.shared.network.subscribe(this.channel.topic);
    this.contacts.reconsider();
    if (!hasHadMembers) this.#endGrace();
    this.#timers.after(CATCH_UP_GRACE_MS, () => this.sync.settled().then(this.#endGrace));
    this.#timers.after(CATCH_UP_LIMIT_MS, this.#endGrace);
  }

  /** A peer has connected, or reconnected. If it is a member it will answer in kind. */
  greet(peer: Did): void {
    this.presence.greet(peer);
    if (this.channel.neighbours.has(peer)) this.#catchUpWith(peer);
  }

  part(peer: Did): void {
    this.keyring.part(peer);
    this.sync.part(peer);
    if (this.channel.part(peer)) this.presence.forget(peer);
  }

  async close(reason: SocietyError): Promise<void> {
    this.#endGrace();
    this.pruner.close(reason);
    await this.outbox.close(reason);
    await this.scribe.close(reason);
    this.presence.leave();
    this.contacts.close();
    this.#timers.stop();
    this.channel.close();
  }

  #answer(query: Query, from: Did, isDirect: boolean): unknown {
    switch (query.type) {
      case 'append': {
        const bytes = query.commits.reduce((sum, commit) => sum + sizeOf(commit), 0);
        return isDirect && this.quotas.hasSpace(from, bytes) ? this.#answerVoter(query, from) : undefined;
      }
      case 'poll':
        return isDirect ? this.#answerVoter(query, from) : undefined;
      case 'hold':
        return answerHold(this.shared, this, query, from);
      case 'roll':
        return this.keyring.roll;
      default:
        return this.sync.answer(query);
    }
  }

  #answerVoter(query: QueryOf<'append' | 'poll'>, from: Did): unknown {
    const pruned = !this.ledger.logs.head(query.log) && this.ledger.logs.pruned(query.log);
    return pruned ? answerAsPrunedVoter(this.shared, this, pruned, query, from) : this.offices.answer(query, from);
  }

  #attendTo(log: LogId): void {
    const voters = this.ledger.logs.voters(log);
    if (!hasDeputies(voters)) return;
    this.offices.stir(log);
    if (isTrusted(this.shared, voters[0] as Did)) this.contacts.follow(voters);
  }

  /** Leads one log, or all that are this node's, from where their docs stand and with the acts that are queued for them. */
  #takeUp(log?: LogId): void {
    for (const doc of this.ledger.liveDocs()) {
      if (doc.is(AGENT_DOC)) this.#takeActs(doc.state.queue.values());
      else if (log === undefined || doc.log === log) this.#leader.adopt(doc.log, doc.id);
    }
    if (log === undefined) return;
    this.outbox.reconsider(this.shared.identity.did);
    this.shared.watch.changed(log);
  }

  #changedLeader(log: LogId, leader: Did): void {
    if (this.offices.leads(log)) this.#takeUp(log);
    this.outbox.reconsider(leader);
    this.listener.changedLeader(this, log, leader);
  }

  #met(neighbour: Did): void {
    this.listener.met(this);
    this.presence.greet(neighbour);
    this.#catchUpWith(neighbour);
    this.keyring.learnRollFrom(neighbour);
  }

  #noteMember(beat: Beat): void {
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
    this.shared.events.emit({ type: 'room', room_id: key.id, name: key.name, status: 'rekeyed' });
  }

  async #catchUpWith(neighbour: Did): Promise<void> {
    if (!(await this.sync.with(neighbour))) return;
    await this.sync.settled();
    this.#endGrace();
    await this.members.enrol().catch(this.shared.events.report);
  }

  #heard(message: Parameters<ChannelListener['heard']>[0], from: Did): void {
    switch (message.type) {
      case 'beat':
        // The greetings on connecting may have been lost, and only neighbours sync.
        if (this.presence.receive(message.beat) && !this.channel.neighbours.has(from)) this.presence.greet(from);
        break;
      case 'acts':
        this.#takeActs(message.acts);
        break;
      case 'refusals':
        for (const refusal of message.refusals) this.outbox.receiveRefusal(refusal);
        break;
      case 'commits':
        this.#replicator.receive(message.commits, from).catch(this.shared.events.report);
        break;
    }
  }

  #takeActs(signed: Iterable<Signed>): void {
    for (const item of signed) {
      const act = openAct(item, this.id);
      if (act) this.#deliver(act);
    }
  }

  #deliver(act: Act): void {
    // The office of a log that had ended is at rest, and takes the act when it comes again.
    if (this.ledger.leaderOf(act.log) === this.shared.identity.did && !this.offices.leads(act.log)) {
      if (this.ledger.logs.head(act.log)) this.offices.stir(act.log);
      else refusePruned(this.shared, this, act);
    }
    this.#leader.receive(act);
  }

  #memberChanged(beat: Beat, status: 'joined' | 'left'): void {
    this.outbox.reconsider(beat.by);
    this.#leader.chains.reconsider();
    this.listener.memberChanged(this, beat, status);
  }

  #published(commit: Commit, edits: readonly Edit[], isOwn: boolean): void {
    this.quotas.published(
      commit,
      edits.map(({ doc }) => doc),
    );
    this.outbox.committed(commit);
    this.#leader.confirmRefusals();
    this.#attendTo(commit.log);
    if (commit.successor || commit.votes) this.#changedLeader(commit.log, commit.successor ?? commit.by);
    if (commit.log === this.ownDoc.log && !isOwn) this.outbox.resumeQueued();
    if (!isOwn) this.listener.published(commit);
    for (const edit of edits) {
      const queued = agentEdit(edit)?.changes.flatMap(({ table, value }) => (table === 'queue' && value) || []);
      if (queued) this.#takeActs(queued);
      const isNewToLeader = !isOwn || edit.changes.some(({ table }) => table === 'header');
      if (isNewToLeader) this.#leader.adopt(commit.log, edit.doc.id);
      this.listener.edited(this, edit);
    }
  }

  #dropped(log: LogId, commits: readonly Commit[]): void {
    this.quotas.recount();
    const names = new Set(commits.flatMap(({ updates }) => updates.map(({ doc }) => doc)));
    for (const name of names) this.#leader.adopt(log, docIdOf(log, name));
    this.#takeUp(log);
    if (log === this.ownDoc.log) this.outbox.queueAgain();
    this.outbox.offerAgain(commits);
    this.listener.rebuilt(this, log);
  }
}

export function describeFork({ log, seq }: Commit): string {
  return `${log} forked at commit ${seq}: its leader signed two histories, as happens after a restore from a backup. One was dropped.`;
}
