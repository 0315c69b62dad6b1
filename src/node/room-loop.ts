/**
 * One room's event loop, the only code that appends to its logs or talks to its members. Each iteration gives the queued
 * inputs to the parts, and then does what they ask in a fixed order: store, sync, send, apply. An exception stops the node.
 */

import type { SocietyError } from '../errors.js';
import type { Did } from '../identity/did.js';
import { type Branch, blobsOf, type Commit, compareLeaders, type Head, headOf } from '../protocol/commit.js';
import { isNewsAt } from '../protocol/ending.js';
import { agentLogId, type LogId } from '../protocol/ids.js';
import { BOUNDS } from '../protocol/limits.js';
import type { RaftMessage } from '../protocol/messages.js';
import { tagOf, topicOf } from '../protocol/room.js';
import { sizeOf } from '../protocol/signed.js';
import { Signer } from '../protocol/signer.js';
import { hasDeputies } from '../protocol/succession.js';
import { wasEverEntitled } from '../rules/abandonment.js';
import type { Secrets } from '../secrets/secrets.js';
import { agentEdit, chainEdit } from '../state/doc.js';
import { salvageOf } from '../state/lost-contributions.js';
import type { RoomRecord } from '../state/room-records.js';
import type { Store } from '../state/store.js';
import type { RaftOutput } from './consensus/raft.js';
import { bytesOf, RaftGroups } from './consensus/raft-groups.js';
import type { Events } from './events.js';
import type { Staged } from './leader/batch.js';
import { Leader, type LeaderTask } from './leader/leader.js';
import { reflect } from './leader/reflection.js';
import { chooseBranch } from './leader/resolution.js';
import { checkResult } from './leader/result-check.js';
import { logsInUse } from './log/candidates.js';
import { Compactor } from './log/compactor.js';
import { Ledger } from './log/ledger.js';
import { Sweeper } from './log/sweeper.js';
import { type MemberChange, Membership, type Received } from './membership/membership.js';
import type { Cancel, Ports } from './ports/index.js';
import { Projections } from './projections/projections.js';
import type { Reputation } from './projections/reputation.js';
import { Replication } from './replication/replication.js';
import type { Inputs, Room } from './room.js';
import { ByteBudget } from './shared/byte-budget.js';
import { InputQueue } from './shared/input-queue.js';
import { randomHex } from './shared/random.js';
import { Ready, type Timer } from './shared/ready.js';
import { type Ask, Requests } from './shared/requests.js';
import type { Self } from './shared/self.js';
import { sliceOf } from './shared/slices.js';
import { Alarm } from './shared/timers.js';
import { TOPICS, type Watch } from './shared/watch.js';
import { AbandonedLogs } from './worker/abandoned-logs.js';
import { AttemptTracker } from './worker/attempt-tracker.js';
import { Outbox } from './worker/outbox.js';
import type { Slots } from './worker/slots.js';
import { StandingClaims } from './worker/standing-claims.js';

const EVICT_AFTER_MS = 1_000;
/** A voter may need a pruned log back, then its later commits, and then their blobs. */
const FETCHES_PER_RAFT_MESSAGE = 3;

const chargeFor = (frame: Uint8Array): number => Math.max(frame.length, BOUNDS.minFrameBytes);

/** What the loops of one node share. */
export interface Host extends Omit<Ports, 'disk'> {
  readonly self: Self;
  readonly store: Store;
  readonly events: Events;
  readonly watch: Watch;
  readonly secrets: Secrets;
  readonly reputation: Reputation;
  readonly slots: Slots;
  /** Aborted when the node begins to close. */
  readonly closing: AbortSignal;
  /** Stops the node at once. It halts every loop. */
  fail(error: unknown): void;
}

export class RoomLoop {
  readonly room: Room;
  readonly #ready: Ready;
  readonly #signer: Signer;
  readonly #ledger: Ledger;
  readonly #sweeper: Sweeper;
  readonly #compactor: Compactor;
  readonly #membership: Membership;
  readonly #requests: Requests;
  readonly #raft: RaftGroups;
  readonly #replication: Replication;
  readonly #leader: Leader;
  readonly #outbox: Outbox;
  readonly #attempts: AttemptTracker;
  readonly #claims: StandingClaims;
  readonly #abandoned: AbandonedLogs;
  readonly #projections: Projections;

  readonly #queue: InputQueue<Inputs>;
  /** Set to the earliest deadline of any part. Inputs have their own alarm, so that this is not reset for each. */
  readonly #alarm: Alarm;
  readonly #inputAlarm: Alarm;
  readonly #eviction: Timer;
  /** How far each log may be committed once this iteration has synced, and whether the room must be told. */
  readonly #committable = new Map<LogId, { upTo: number; asLeader: boolean }>();
  /** Raft messages that wait for a fetch: one for each peer and log. */
  readonly #parked = new Set<string>();
  readonly #parkedBytes = new ByteBudget(BOUNDS.waitingCommitBytes);
  readonly #frameBytes = new ByteBudget(BOUNDS.waitingFrameBytes);
  readonly #dialled = new Map<Did, Cancel>();
  #iteration: Promise<void> | undefined;

  constructor(
    private readonly host: Host,
    private readonly record: RoomRecord,
  ) {
    const { store, clock, entropy, slots } = host;
    const self = host.self.inRoom();
    const { id } = record.key;
    this.#alarm = new Alarm(clock, () => void this.#run());
    this.#inputAlarm = new Alarm(clock, () => void this.#run());
    this.#queue = new InputQueue(this.#inputs, () => this.#iteration ?? this.#inputAlarm.by(0), host.fail);
    const { submit, post } = this.#queue;
    const ask = ((peer, query) => submit('ask', peer, query)) as Ask;

    const ready = new Ready(clock, host.events);
    const signer = new Signer(self.identity, id);
    const ledger = new Ledger(store, signer, entropy, self.features);
    const membership = new Membership(ready, self, signer, record, () => ledger.agents(), host);
    const { presence } = membership;
    const projections = new Projections(ready, self, ledger, store, host.reputation);
    const { quotas, knowledge } = projections;
    const outbox = new Outbox(ready, signer, ledger, presence, entropy);
    const attempts = new AttemptTracker(ready, self, ledger, outbox, slots);
    const sweeper = new Sweeper(clock, store, signer, ledger, quotas);
    this.#ready = ready;
    this.#signer = signer;
    this.#ledger = ledger;
    this.#sweeper = sweeper;
    this.#compactor = new Compactor(self.did, store, ledger, sweeper, quotas);
    this.#membership = membership;
    this.#projections = projections;
    this.#outbox = outbox;
    this.#attempts = attempts;
    this.#claims = new StandingClaims(ready, self, ledger, presence, outbox, slots);
    this.#abandoned = new AbandonedLogs(self.did, ledger, presence, outbox);
    this.#requests = new Requests(ready, entropy);
    this.#raft = new RaftGroups(ready, self, signer, ledger, presence, entropy, store.table(tagOf(id), 'ballots'));
    this.#replication = new Replication(ready, self, signer, ledger, presence, entropy, { submit, ask }, quotas);
    this.#leader = new Leader(ready, signer, ledger, presence, entropy);
    this.#eviction = ready.timer();

    const dialled = this.#dialled;
    this.room = {
      ...{ id, submit, post, ask, ledger, presence, attempts, outbox, knowledge, quotas, signer, sweeper, self },
      directory: membership.members,
      get standing() {
        return self.standing;
      },
      get isKeyUnsafe() {
        return membership.keyring.isUnsafe;
      },
      get key() {
        return membership.keyring.key;
      },
      get shutOut() {
        return membership.shutOut.warning;
      },
      get isDialling() {
        return dialled.size > 0;
      },
      members: () => membership.known(),
    };
  }

  async load(): Promise<void> {
    await this.#ledger.load();
    await this.#membership.load((writer) => this.#ledger.cuts.headsOf(writer));
    this.#ledger.cuts.follow(this.room.standing);
  }

  /** Call after `load`, once frames can reach the room. Resolves after the first iteration. */
  async start(): Promise<void> {
    if (this.record.key.origin) this.host.secrets.add(this.record.key.secret, this.host.closing);
    this.#ledger.abandonments.open((did, approvers) => wasEverEntitled(this.room, did, approvers));
    this.#projections.open();
    this.#replication.start(this.record);
    this.#membership.contacts.reconsider();
    this.#joinAllVoters();
    this.#reconsiderAll(this.#leader.agentLog.log);
    this.host.network.subscribe(topicOf(tagOf(this.room.id)));
    await this.#queue.submit('offer');
    await this.#enforceCuts();
  }

  /** Queues a frame from a neighbour, unless too many of its frames are waiting. */
  receive(from: Did, frame: Uint8Array, isDirect: boolean): void {
    if (!this.#frameBytes.hold(from, chargeFor(frame))) return;
    this.#queue.post('frame', from, frame, isDirect);
    // An idle loop takes it at once. Frames that come meanwhile share the next iteration.
    void this.#run();
  }

  /** Puts on the disk the acts that must not be lost, and says goodbye. */
  async close(reason: SocietyError): Promise<void> {
    while (this.#iteration) await this.#iteration;
    if (this.#queue.isClosed) return;
    this.#ledger.states.endStart();
    this.#ready.changed.add(TOPICS.recovery);
    this.#outbox.close(reason);
    do await this.#run();
    while (this.#leader.agentLog.isDue && !this.#queue.isClosed);
    if (this.#queue.isClosed) return;
    this.#replication.broadcaster.flush();
    this.#membership.heartbeat.leave(this.#attempts.workload);
    this.#send();
    this.#inputs.evict();
    this.halt(reason);
  }

  /** Nothing more is signed, stored or sent. */
  halt(reason: SocietyError): void {
    this.#queue.close(reason);
    for (const attempt of this.#attempts.running) attempt.abort('this node is no longer in its room');
    this.#alarm.clear();
    this.#inputAlarm.clear();
    for (const cancel of this.#dialled.values()) cancel();
    this.#dialled.clear();
  }

  // ---- One iteration ----

  #run(): Promise<void> {
    this.#iteration ??= this.#iterate()
      .then(() => {
        this.#iteration = undefined;
        if (this.#queue.isClosed) return;
        const deadline = this.#queue.isEmpty && !this.#leader.agentLog.isDue ? this.#ready.deadline : 0;
        (deadline === 0 ? this.#inputAlarm : this.#alarm).by(deadline);
      })
      .catch((error: unknown) => {
        this.#iteration = undefined;
        this.host.fail(error);
      });
    return this.#iteration;
  }

  async #iterate(): Promise<void> {
    const ready = this.#ready;
    if (this.#queue.isClosed) return;
    this.#queue.drain(ready.replies);
    this.#tick();
    this.#store();
    if (ready.mustSync) {
      ready.mustSync = false;
      await this.host.store.flush();
      if (this.#queue.isClosed) return;
    }
    const committed = this.#takeCommittable();
    this.#send();
    this.#apply(committed);
  }

  /** Each part does what is due. They go in the order in which one's output is another's input. */
  #tick(): void {
    const { heartbeat } = this.#membership;
    const { mustHold } = this.host.self.twins;
    if (mustHold !== this.#ledger.isHeld) this.#inputs.hold(mustHold);
    if (this.#eviction.fires()) this.#inputs.evict();
    this.#requests.tick();
    this.#claims.tick();
    const beatWithinMs = this.#attempts.tick();
    if (beatWithinMs !== undefined) heartbeat.beatWithin(beatWithinMs);
    this.#membership.tick(() => this.#attempts.workload);
    this.#takeMemberChanges();

    const { syncWith, isRecovered } = this.#replication.tick();
    for (const peer of syncWith) this.#spawn(this.#replication.sync.with(peer));
    for (const fetched of this.#replication.queuedBlobs.tick())
      this.#spawn(fetched.then((act) => act && this.room.post('carried', act)));
    if (isRecovered) {
      this.#ledger.states.endStart();
      this.#recovered();
    }

    this.#abandoned.tick();
    const { local = [], queue = [] } = this.#outbox.tick() ?? {};
    for (const act of local) this.#leader.receive(act);
    for (const { change, blobs } of queue) void this.#leader.agentLog.write(() => [change], blobs);
    for (const log of this.#leader.wanted) this.#raft.wake(log);
    this.#leader.wanted.clear();
    this.#tickRaft();
  }

  /** The leader decides and signs a batch, which is stored uncommitted. */
  #store(): void {
    const { staged = [], tasks = [], silent = [] } = this.#leader.tick() ?? {};
    for (const { commit } of staged.filter((one) => this.#stage(one))) {
      if (this.#ledger.needsMajority(commit)) this.#raft.wake(commit.log);
      else this.#mayCommit(commit.log, { upTo: commit.seq, asLeader: true });
    }
    for (const task of tasks) this.#spawn(this.#doForLeader(task));
    for (const agent of silent) this.#membership.presence.endRest(agent);
    this.#tickRaft();
    this.#raft.flush();
  }

  #stage({ commit, edits }: Staged): boolean {
    const isStaged = this.#ledger.stage(commit, edits);
    if (isStaged) this.#ready.mustSync = true;
    else this.#quarantined(commit);
    return isStaged;
  }

  /** The stored commits that are now safe: they are on this disk, and on a majority's if the log has deputies. */
  #takeCommittable(): Commit[] {
    const safe = [...this.#committable].map(([log, { upTo, asLeader }]) => ({
      commits: this.#ledger.logs.tails.of(log).filter(({ seq }) => seq <= upTo),
      asLeader,
    }));
    this.#committable.clear();
    this.#replication.broadcaster.add(safe.flatMap(({ commits, asLeader }) => (asLeader ? commits : [])));
    return safe.flatMap(({ commits }) => commits);
  }

  #send(): void {
    const { network } = this.host;
    for (const outgoing of this.#ready.outgoing.splice(0)) {
      for (const { to, bytes } of this.#membership.channel.seal(outgoing)) {
        if (to) network.send(to, bytes);
        else network.publish(topicOf(tagOf(this.room.id)), bytes);
      }
    }
    for (const [member, addresses] of this.#ready.dials.splice(0)) {
      this.#dialled.get(member)?.();
      if (addresses) this.#dialled.set(member, network.keepInTouch(member, addresses));
      else this.#dialled.delete(member);
    }
  }

  /** Only now is anything shown to the node's owner. */
  #apply(committed: readonly Commit[]): void {
    const ready = this.#ready;
    for (const commit of committed) if (!this.#ledger.quarantined.has(commit.log)) this.#append(commit);
    for (const { act, refusal } of this.#leader.refusals.release()) this.#outbox.settle(act.id, refusal);
    for (const event of ready.events.splice(0)) this.host.events.emit(event);
    for (const topic of ready.changed) this.host.watch.changed(topic);
    ready.changed.clear();
    for (const reply of ready.replies.splice(0)) reply();
  }

  // ---- Inputs ----

  readonly #inputs: Inputs = {
    frame: (from, frame, isDirect) => {
      this.#frameBytes.release(from, chargeFor(frame));
      const received = this.#membership.receive(from, frame, isDirect);
      this.#takeMemberChanges();
      if (received) this.#receive(received, isDirect);
    },
    subscribed: (peer) => this.#membership.subscribed(peer),
    disconnected: (peer) => {
      this.#requests.disconnected(peer);
      this.#replication.sync.disconnected(peer);
      this.#membership.disconnected(peer);
    },

    act: (doc, intent, fallback) =>
      new Promise((resolve, reject) => this.#outbox.send(doc, intent, { resolve, reject }, fallback)),
    claim: (doc, choice) => this.#attempts.claim(doc, choice),
    reportUsage: (ref, usage) =>
      new Promise((resolve, reject) => this.#outbox.reportUsage(ref, usage, { resolve, reject })),
    offer: (change) => {
      if (change === 'leaving') this.#attempts.isLeaving = this.#claims.isLeaving = true;
      this.#membership.heartbeat.beatWithin(0);
      if (change === 'new worker') this.#claims.claimAll();
    },
    create: (charter, records, blobs) => this.#leader.create(charter, records, blobs),
    contribute: (write) => this.#leader.agentLog.write(write),
    handOver: (log, consent) => this.#leader.handOver(log, consent),
    invited: (key) => this.#membership.invited(key),
    amend: (amendments) => {
      const isMade = this.#membership.amend(amendments);
      this.#takeMemberChanges();
      return isMade;
    },
    catchUp: () => this.#spawn(this.#replication.sync.catchUp()),
    fetchBlobs: (blobs, likely) => this.#spawn(this.#replication.blobs.fetchAll(blobs, likely)),
    evict: () => {
      // Outcomes are read from docs in memory, so they are saved first.
      this.host.reputation.save();
      this.#ledger.evict();
    },
    prune: (candidates, sources, dryRun) => {
      const inUse = logsInUse(this.#ledger, this.#signer, this.#outbox.unanswered, sources);
      this.#ready.mustSync = true;
      return candidates.map((candidate) => {
        const { head } = candidate;
        const isUnchanged = this.#ledger.logs.head(head.log)?.hash === head.hash;
        const reason = isUnchanged ? inUse.get(head.log) : 'it has just changed';
        if (reason || dryRun) return [head.log, reason];
        this.#compactor.prune(candidate, Math.floor(this.host.clock.now()));
        return [head.log, undefined];
      });
    },
    snapshot: (log, seq) => this.#spawn(this.#replication.snapshots.obtain(log, seq)),
    compact: (log, seq) => this.#compactor.compact(log, seq),
    adopt: (snapshot, data, isStillWanted) => {
      const { log } = snapshot.head;
      if (['quarantined', 'pruned'].includes(this.#ledger.stateOf(log)) || !isStillWanted()) return false;
      if (this.#ledger.isRival(snapshot.head))
        this.#ready.notice(
          'warning',
          `${log} forked before commits that a member has pruned. This node has taken that member's branch.`,
        );
      this.#compactor.adopt(snapshot, data);
      this.#ledger.states.forked.delete(log);
      this.#raft.stop([log]);
      this.#joinVoters(log);
      this.#changedLeader(log);
      this.#rebuilt(log);
      return true;
    },
    missedEnding: (ending) => {
      const { logs, cuts } = this.#ledger;
      const head = logs.head(ending.log);
      const hasEnded = this.#ledger.doc(ending.log)?.state.finished ?? true;
      if (!head || hasEnded || !isNewsAt(ending, head) || cuts.isRemoved(ending.by)) return;
      for (const edit of this.#ledger.missedEnding(ending)) {
        this.#projections.announce(edit);
        this.#ready.changed.add(edit.doc.id);
      }
      this.#rebuilt(ending.log);
    },
    carried: (act) => this.#leader.receive(act),
    runSlice: (job) => sliceOf(this.host.clock, job),

    ask: (peer, query) => this.#requests.send(peer, query),
    send: (to, message) => this.#ready.send(to, message),
    flush: () => {
      this.#ready.mustSync = true;
    },
    cut: (logs) => {
      for (const log of logs) {
        if (this.#ledger.cutEnding(log)) this.#rebuilt(log);
        this.#cut(log, this.#ledger.cuts.firstExcluded(log));
      }
    },
    raft: (from, message, fetches) => this.#stepRaft(from, message, fetches),
    resume: (act, checked) => this.#leader.resume(act, checked),
    reflected: (log, cycle, reflection) => this.#leader.reflected(log, cycle, reflection),
    admit: (commit, missing) => this.#projections.quotas.admits(commit, missing),
    hasSpace: (writer, bytes) => this.#projections.quotas.hasSpace(writer, bytes),
    charge: (writer, blobs) => this.#projections.quotas.charge(writer, blobs),
    hold: (isHeld) => {
      const { restore } = this.#ledger;
      restore.isHeld = isHeld;
      restore.set(randomHex(this.host.entropy, 6));
      this.#raft.stop();
      this.#joinAllVoters();
      for (const { by } of this.room.presence.members()) this.#outbox.resendTo(by);
      this.#recovered();
    },
    recover: () => {
      this.#raft.recoverAlone();
      this.#ledger.states.forked.clear();
      this.#confirmRestore();
    },
    synced: (peer, outcome) => {
      if (outcome === 'unanswered') return;
      const { members } = this.#membership;
      this.#replication.synced();
      if (outcome === 'caught up' && this.#ledger.isRestored && this.#mayConfirm(peer)) this.#confirmRestore();
      if (members.enrolment(this.#ledger.agent(this.#signer.did)?.state).length > 0)
        void this.#leader.agentLog.write((draft) => members.enrolment(draft));
    },

    // Another leader's commit is on that leader's disk already, so it is applied without waiting for this one.
    append: (commits) => {
      const ledger = this.#ledger;
      const blocked = new Set<LogId>();
      return commits.filter((commit) => {
        if (ledger.cuts.excludes(commit)) return false;
        this.#cut(commit.log, ledger.cuts.doubtedBy(commit));
        if (blocked.has(commit.log) || !ledger.isNext(commit) || ledger.blobsMissingFor(commit).length > 0)
          return blocked.add(commit.log);
        if (this.#projections.quotas.admits(commit, [])) this.#append(commit);
        return false;
      });
    },
    meetBranch: (branch) => {
      const ledger = this.#ledger;
      const [first] = branch;
      if (!ledger.isRivalBranch(branch)) return false;
      if (ledger.isSupersededBy(branch)) return this.#switchTo(branch);
      this.#projections.quotas.noteFork(first);
      // A leader that has been replaced on the other branch stops writing, and waits for its successor.
      const isReplaced = compareLeaders(headOf(branch.at(-1) as Commit), ledger.logs.tip(first.log) as Head) > 0;
      if (isReplaced) this.#inputs.holdLog(first.log, true);
      return false;
    },
    holdLog: (log, isHeld) => {
      if (this.#ledger.states.forked.has(log) === isHeld) return;
      this.#ledger.states.forked[isHeld ? 'add' : 'delete'](log);
      if (!isHeld) this.#recovered();
    },
    resolveFork: (rival, isOwnShared) => {
      const ledger = this.#ledger;
      const [{ log }] = rival;
      if (!ledger.isRivalBranch(rival)) return;
      if (ledger.isSupersededBy(rival)) return void this.#switchTo(rival);
      if (ledger.isHeld || ledger.stateOf(log) === 'unsupported') return;
      // Voters on the other branch cannot store these, so they would wait for a majority for ever.
      if (ledger.logs.tip(log)?.leader === this.#signer.did)
        for (const commit of ledger.logs.tails.of(log)) if (!this.#append(commit)) return;
      const choice = chooseBranch(ledger, this.#signer.did, rival, isOwnShared);
      if (!choice || (!choice.keepsOwn && !this.#switchTo(rival))) return;
      this.#raft.stop([log]);
      for (const staged of this.#leader.resolve(choice.lost))
        if (this.#stage(staged)) this.#mayCommit(log, { upTo: staged.commit.seq, asLeader: true });
    },
    unprune: (commits, blobs, prunedHead) => {
      const ledger = this.#ledger;
      const [{ log }] = commits;
      if (ledger.logs.pruned(log)?.head.hash !== prunedHead || !blobs.every((blob) => ledger.blobs.has(blob))) return;
      this.#sweeper.dropCommitsOf(log);
      const known = ledger.unprune(log, commits);
      for (const commit of known) this.#projections.quotas.charge(commit.by, blobsOf(commit), sizeOf(commit.signed));
      if (ledger.quarantined.has(log)) return this.#quarantined(commits[known.length] as Commit);
      commits.slice(known.length).every((commit) => this.#append(commit));
      this.#rebuilt(log);
    },
  };

  #receive({ message, from }: Received, isDirect: boolean): void {
    const { replicator, queries } = this.#replication;
    switch (message.type) {
      case 'acts':
        for (const act of this.#signer.openActs(message.acts)) this.#leader.receive(act);
        break;
      case 'refusals':
        for (const refusal of message.refusals) this.#outbox.receiveRefusal(refusal);
        break;
      case 'commits': {
        const incomplete = this.#inputs.append(this.#signer.openCommits(message.commits));
        if (incomplete.length > 0) this.#spawn(replicator.complete(incomplete, from));
        break;
      }
      case 'raft':
        if (isDirect) for (const one of message.messages) this.#stepRaft(from, one, 0);
        break;
      case 'query':
        this.#spawn(queries.answer(message, from, isDirect));
        break;
      case 'answer':
        this.#requests.receive(from, message);
    }
  }

  // ---- What one part's output means for the others ----

  /** Commits the next commit of a log. Returns false if it could not be applied, which quarantines the log. */
  #append(commit: Commit): boolean {
    const { log } = commit;
    if (this.#ledger.cuts.excludes(commit)) return false;
    const applied = this.#ledger.append(commit);
    if (!applied) {
      this.#quarantined(commit);
      return false;
    }
    this.#projections.apply(applied);
    this.#outbox.committed(commit);
    this.#joinVoters(log);
    this.#leader.applied(applied);
    for (const edit of applied.edits) {
      const [chain, agent] = [chainEdit(edit), agentEdit(edit)];
      if (chain) this.#attempts.edited(chain.doc, chain.changes);
      if (chain) this.#claims.claim(chain.doc);
      if (!applied.isOwn && agent?.changes.some(({ table, value }) => table === 'queue' && value))
        this.#replication.queuedBlobs.reconsider();
      if (agent && log === this.#leader.agentLog.log) this.#outbox.queued(agent.changes);
      const abandoned = agent?.changes.flatMap(({ table, key }) => (table === 'abandonments' ? key : []));
      if (abandoned?.length) this.#refreshAbandonments(abandoned);
      this.#ready.changed.add(edit.doc.id).add(TOPICS.openSteps);
    }
    if (commit.charter) this.#ready.changed.add(log);
    if (log === this.#leader.agentLog.log && !applied.isOwn) this.#outbox.reconcileQueue();
    if (commit.resolves !== undefined) this.#reconsiderAll(log);
    if (commit.successor || commit.votes || commit.resolves !== undefined) this.#changedLeader(log);
    this.#eviction.within(EVICT_AFTER_MS);
    return true;
  }

  /** Returns whether all of the branch could be applied. */
  #switchTo(branch: Branch): boolean {
    const ledger = this.#ledger;
    const [{ log, seq }] = branch;
    if (branch.some((commit) => ledger.blobsMissingFor(commit).length > 0)) return false;
    ledger.rewind(log, seq);
    this.#raft.stop([log]);
    for (const commit of branch) ledger.logs.forgetFork(commit);
    const isWhole = branch.every((commit) => this.#append(commit));
    ledger.states.forked.delete(log);
    this.#rebuilt(log);
    return isWhole;
  }

  #refreshAbandonments(keys?: readonly string[]): void {
    const docs = this.#ledger.abandonments.refresh(keys);
    if (docs.length === 0) return;
    this.#projections.abandoned(docs);
    for (const { id, log } of docs) {
      this.#outbox.resendTo(this.#ledger.leaderOf(log) as Did);
      this.#ready.changed.add(id).add(TOPICS.openSteps);
    }
    this.#attempts.reconsider();
    this.#eviction.within(EVICT_AFTER_MS);
  }

  #changedLeader(log: LogId): void {
    const leader = this.#ledger.leaderOf(log) as Did;
    this.#leader.reconsider(log);
    this.#outbox.resendTo(leader);
    this.#claims.claimAll(leader);
    this.#ready.changed.add(log).add(TOPICS.openSteps);
  }

  #quarantined(commit: Commit): void {
    this.#projections.quotas.quarantined(commit);
    this.#rebuilt(commit.log);
  }

  /** A log's docs were rebuilt, so whatever any part knew of them may no longer hold. */
  #rebuilt(log: LogId): void {
    this.#refreshAbandonments();
    this.#projections.rebuilt(log);
    this.#replication.queuedBlobs.reconsider();
    this.#leader.reconsider(log);
    this.#reconsiderAll(log);
  }

  #reconsiderAll(log: LogId): void {
    if (log === this.#leader.agentLog.log) {
      this.#outbox.reconcileQueue();
      const salvaged = salvageOf(this.host.store, this.room.id);
      if (salvaged) void this.#leader.agentLog.write(salvaged);
    }
    this.#attempts.reconsider();
    this.#claims.claimAll();
    this.#eviction.within(EVICT_AFTER_MS);
    this.#ready.changed.add(log);
  }

  /** The node's own agents were restored with it, so they count only in a room that has nobody else. */
  #mayConfirm(peer: Did): boolean {
    const isLocal = (agent: Did): boolean => agent === this.#signer.did || this.host.localAgents?.has(agent) === true;
    return !isLocal(peer) || [...this.#membership.known().keys()].every(isLocal);
  }

  #confirmRestore(): void {
    if (this.#ledger.isHeld) return;
    this.#ledger.restore.set(undefined);
    this.#ready.mustSync = true;
    this.#recovered();
  }

  #recovered(): void {
    this.#leader.reconsider();
    this.#outbox.resendTo(this.#signer.did);
    this.#claims.claimAll(this.#signer.did);
    for (const { id } of this.#ledger.liveDocs()) this.#ready.changed.add(id);
    this.#ready.changed.add(TOPICS.recovery).add(TOPICS.openSteps);
  }

  #takeMemberChanges(): void {
    for (const change of this.#membership.changes.splice(0)) this.#memberChanged(change);
  }

  #memberChanged(change: MemberChange): void {
    const { id: room_id } = this.room;
    if (change.type === 'connected') {
      this.#spawn(this.#replication.sync.with(change.peer));
      this.#replication.queuedBlobs.reconsider();
      return;
    }
    if (change.type === 'amended') {
      this.#amended();
      return;
    }
    if (change.type === 'rekeyed') {
      this.host.secrets.add(change.key.secret, this.host.closing);
      this.#ready.events.push({ type: 'room', room_id, name: change.key.name, status: 'rekeyed' });
      return;
    }
    const { type, beat } = change;
    if (type === 'left') this.#leader.membersChanged();
    else this.#leader.heard(beat);
    if (type === 'beat') return;
    this.#outbox.resendTo(beat.by);
    if (type === 'joined') this.#claims.claimAll(beat.by);
    this.#ready.changed.add(TOPICS.members).add(TOPICS.openSteps);
    if (beat.by !== this.#signer.did)
      this.#ready.events.push({ type: 'peer', room_id, did: beat.by, name: beat.name, status: type });
  }

  #amended(): void {
    const { standing } = this.room;
    this.#ledger.cuts.follow(standing);
    this.#spawn(this.#enforceCuts());
    this.#refreshAbandonments();
    // A replacement may have made a key trusted, an approver or one of a team.
    for (const agent of standing.named) this.#projections.knowledge.rebuilt(agentLogId(this.room.id, agent));
    this.#joinAllVoters();
    for (const { by } of this.room.presence.members()) this.#claims.claimAll(by);
    this.#leader.membersChanged();
    this.#ready.changed.add(TOPICS.members).add(TOPICS.openSteps);
  }

  async #enforceCuts(): Promise<void> {
    const { cuts } = this.#ledger;
    if (!cuts.isEmpty) await this.#queue.submit('cut', await cuts.affected());
  }

  #cut(log: LogId, seq: number | undefined): void {
    if (seq === undefined) return;
    this.#sweeper.dropCommitsOf(log);
    this.#ledger.rewind(log, seq);
    this.#raft.stop([log]);
    this.#ledger.states.forked.delete(log);
    this.#rebuilt(log);
    this.#joinVoters(log);
  }

  #joinAllVoters(): void {
    const live = [...this.#ledger.liveDocs()].map(({ log }) => log);
    for (const log of new Set([...live, ...this.#ledger.logs.tails.logs])) this.#joinVoters(log);
  }

  #joinVoters(log: LogId): void {
    const voters = this.#ledger.logs.voters(log);
    if (!hasDeputies(voters) || !this.room.self.trusts(voters[0] as Did)) return;
    this.#raft.wake(log);
    this.#membership.contacts.follow(voters);
  }

  #tickRaft(): void {
    for (const [log, role] of this.#raft.tick()) {
      if (!this.#ledger.states.setRole(log, role)) continue;
      this.#leader.reconsider(log);
      if (role === 'leading') this.#outbox.resendTo(this.#signer.did);
      this.#ready.changed.add(log);
    }
  }

  #stepRaft(from: Did, message: RaftMessage, fetches: number): void {
    const { log } = message;
    if (message.type === 'append' && !this.#projections.quotas.hasSpace(from, bytesOf(message))) return;
    const { store = [], commit, elected, needs } = this.#raft.step(from, message);
    for (const one of store) this.#ledger.store(one);
    if (commit) this.#mayCommit(log, commit);
    if (elected) this.#leader.openTerm(log, elected.term, elected.votes);
    if (needs && fetches < FETCHES_PER_RAFT_MESSAGE) this.#spawn(this.#fetchForRaft(from, message, needs, fetches));
  }

  #mayCommit(log: LogId, commit: { upTo: number; asLeader: boolean }): void {
    if (commit.upTo > (this.#committable.get(log)?.upTo ?? -1)) this.#committable.set(log, commit);
  }

  // ---- Tasks: slow work whose outcome comes back as an input ----

  #spawn<Result>(task: Promise<Result>): Promise<Result> {
    task.catch((error: unknown) => this.#queue.isClosed || this.host.closing.aborted || this.host.fail(error));
    return task;
  }

  async #fetchForRaft(
    from: Did,
    message: RaftMessage,
    needs: NonNullable<RaftOutput['needs']>,
    fetches: number,
  ): Promise<void> {
    const { sync, prunedLogs, blobs } = this.#replication;
    const [key, bytes] = [from + message.log, Math.max(BOUNDS.minCommitBytes, bytesOf(message))];
    if (this.#parked.has(key) || !this.#parkedBytes.hold(from, bytes)) return;
    this.#parked.add(key);
    if (needs === 'commits') await sync.with(from);
    else if (needs === 'pruned log') await prunedLogs.fetch(message.log, from, { isNewer: false });
    else await blobs.fetchAll(needs, [from]);
    this.#parked.delete(key);
    this.#parkedBytes.release(from, bytes);
    this.room.post('raft', from, message, fetches + 1);
  }

  async #doForLeader(task: LeaderTask): Promise<void> {
    const { planner, missionKind, closing } = this.host;
    const { ledger, presence: roster, post } = this.room;
    if (task.type === 'reflect') {
      const { log, state } = task.mission;
      post('reflected', log, state.course.cycle, await reflect(planner, { ledger, roster }, state, closing));
    } else if (task.type === 'check') {
      post('resume', task.act, await checkResult(missionKind, ledger, task.doc, task.submit, closing));
    } else {
      post('resume', task.act, (await this.#replication.blobs.fetchAll(task.blobs, [task.act.by])) ? {} : undefined);
    }
  }
}
