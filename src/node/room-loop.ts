/** This node's membership of one room. It builds the parts and tells each what the others have learnt. */

import type { SocietyError } from '../errors.js';
import type { Did } from '../identity/did.js';
import { type Act, openAct } from '../protocol/act.js';
import type { Commit } from '../protocol/commit.js';
import type { Epoch } from '../protocol/epochs.js';
import { docIdOf, type LogId } from '../protocol/ids.js';
import type { Beat } from '../protocol/messages.js';
import { type RoomKey, tagOf } from '../protocol/room.js';
import type { Signed } from '../protocol/signed.js';
import { hasDeputies } from '../protocol/succession.js';
import type { HardState } from '../rules/election/voting.js';
import { AGENT_DOC, agentEdit, type Edit } from '../state/doc.js';
import { refusePruned } from './consensus/pruned-voter.js';
import { RaftGroups } from './consensus/raft-groups.js';
import { type Context, isTrusted, randomUint32 } from './context.js';
import { AgentLog } from './leader/agent-log.js';
import { CommitWriter } from './leader/commit-writer.js';
import { Leader } from './leader/leader.js';
import { Ledger } from './log/ledger.js';
import { Channel, type ChannelListener } from './membership/channel.js';
import type { Heartbeat, Workload } from './membership/heartbeat.js';
import { Membership } from './membership/membership.js';
import type { Presence } from './membership/presence.js';
import { Quotas } from './projections/quotas.js';
import { BlobFetcher } from './replication/blob-fetcher.js';
import { CommitBroadcaster } from './replication/commit-broadcaster.js';
import { PrunedLogFetcher } from './replication/pruned-log-fetcher.js';
import { answerQuery } from './replication/queries.js';
import { Replicator } from './replication/replicator.js';
import { Sync } from './replication/sync.js';
import { Pruner } from './service/pruning/pruner.js';
import { Timers } from './shared/timers.js';
import { Outbox } from './worker/outbox.js';

/** How long a returning node waits for a member to sync with, before it writes to its logs all the same. */
const CATCH_UP_GRACE_MS = 2_000;
/** And how long for that sync to end, so that a slow member cannot keep it from leading. */
const CATCH_UP_LIMIT_MS = 10_000;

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
  readonly membership: Membership;
  readonly presence: Presence;
  readonly heartbeat: Heartbeat;
  readonly exchange: BlobFetcher;
  readonly writer: CommitWriter;
  readonly sync: Sync;
  readonly outbox: Outbox;
  readonly ownDoc: AgentLog;
  readonly raftGroups: RaftGroups;
  readonly quotas: Quotas;
  readonly pruner: Pruner;
  readonly revival: PrunedLogFetcher;
  readonly secrets: Context['secrets'];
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
    this.secrets = shared.secrets;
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
      unreadable: (...args) => membership.keyring.unreadable(...args),
      answer: (...args) => answerQuery(shared, this, ...args),
    });
    const membership: Membership = new Membership(node, epoch, channel, ledger, {
      keep: listener.keep,
      nextBeatCounter: listener.nextBeatCounter,
      workload: () => listener.workload(this),
      heard: (beat, isNew) => {
        this.#leader.chains.heard(beat);
        if (isNew) this.#memberChanged(beat, 'joined');
      },
      left: (beat) => this.#memberChanged(beat, 'left'),
    });
    const { presence } = membership;
    const exchange = new BlobFetcher(
      ledger.blobs,
      channel,
      (agent) => agent !== node.identity.did && presence.isLive(agent),
    );
    const writer = new CommitWriter(node, ledger, new CommitBroadcaster(node.clock, channel, presence), (log) =>
      this.raftGroups.stir(log),
    );
    const ownDoc = new AgentLog(node, ledger, writer, caughtUp);

    this.ledger = ledger;
    this.quotas = new Quotas(node, ledger);
    this.channel = channel;
    this.membership = membership;
    this.presence = presence;
    this.heartbeat = membership.heartbeat;
    this.exchange = exchange;
    this.writer = writer;
    this.ownDoc = ownDoc;
    this.caughtUp = caughtUp;
    this.outbox = new Outbox(node, { ledger, channel, presence, ownDoc, deliver: (act) => this.#deliver(act) });
    this.#leader = new Leader(node, {
      ledger,
      writer,
      presence,
      exchange,
      channel,
      leads: (log) => this.raftGroups.leads(log),
      refusedOwn: (act, refusal) => this.outbox.settle(act, refusal),
    });
    this.pruner = new Pruner(node, this);
    this.revival = new PrunedLogFetcher(node, this, (log) => this.#dropped(log, []));
    this.#replicator = new Replicator(node, {
      ledger,
      channel,
      exchange,
      writer,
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
    const ballots = node.store.table<HardState>(tagOf(key.id), 'ballots');
    this.raftGroups = new RaftGroups(
      node,
      { node, ledger, writer, channel, exchange, sync: this.sync, ballots },
      (log) => this.#takeUp(log),
    );
    caughtUp.then(() => this.#leader.start());
  }

  get id(): string {
    return this.key.id;
  }

  get key(): RoomKey {
    return this.membership.keyring.key;
  }

  async load(): Promise<void> {
    await this.ledger.load();
    await this.membership.members.load();
  }

  /** Call after `load`, once frames can reach the room. */
  start({ hasHadMembers }: { hasHadMembers: boolean }): void {
    this.quotas.recount();
    this.outbox.resumeQueued();
    this.pruner.resume();
    this.#takeUp();
    for (const log of new Set([...[...this.ledger.liveDocs()].map((doc) => doc.log), ...this.ledger.logs.tails.logs]))
      this.#attendTo(log);
    this.heartbeat.beat();
    this.shared.network.subscribe(this.channel.topic);
    this.membership.contacts.reconsider();
    if (!hasHadMembers) this.#endGrace();
    this.#timers.after(CATCH_UP_GRACE_MS, () => this.sync.settled().then(this.#endGrace));
    this.#timers.after(CATCH_UP_LIMIT_MS, this.#endGrace);
  }

  /** A peer has connected, or reconnected. If it is a member it will answer in kind. */
  greet(peer: Did): void {
    this.heartbeat.greet(peer);
    if (this.channel.neighbours.has(peer)) this.#catchUpWith(peer);
  }

  part(peer: Did): void {
    this.sync.part(peer);
    this.membership.part(peer);
  }

  async close(reason: SocietyError): Promise<void> {
    this.#endGrace();
    this.pruner.close(reason);
    await this.outbox.close(reason);
    await this.writer.close(reason);
    this.membership.leave();
    this.#timers.stop();
    this.channel.close();
  }

  #attendTo(log: LogId): void {
    const voters = this.ledger.logs.voters(log);
    if (!hasDeputies(voters)) return;
    this.raftGroups.stir(log);
    if (isTrusted(this.shared, voters[0] as Did)) this.membership.contacts.follow(voters);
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
    if (this.raftGroups.leads(log)) this.#takeUp(log);
    else for (const doc of this.ledger.liveDocs()) if (doc.log === log) this.#leader.chains.giveUp(doc.id);
    this.outbox.reconsider(leader);
    this.listener.changedLeader(this, log, leader);
  }

  #met(neighbour: Did): void {
    this.listener.met(this);
    this.heartbeat.greet(neighbour);
    this.#catchUpWith(neighbour);
    this.membership.keyring.learnRollFrom(neighbour);
  }

  async #catchUpWith(neighbour: Did): Promise<void> {
    if (!(await this.sync.with(neighbour))) return;
    await this.sync.settled();
    this.#endGrace();
    await this.membership.members.enrol(this.ownDoc).catch(this.shared.events.report);
  }

  #heard(message: Parameters<ChannelListener['heard']>[0], from: Did): void {
    switch (message.type) {
      case 'beat':
        // The greetings on connecting may have been lost, and only neighbours sync.
        if (this.presence.receive(message.beat) && !this.channel.neighbours.has(from)) this.heartbeat.greet(from);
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
    if (this.ledger.leaderOf(act.log) === this.shared.identity.did && !this.raftGroups.leads(act.log)) {
      if (this.ledger.logs.head(act.log)) this.raftGroups.stir(act.log);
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
