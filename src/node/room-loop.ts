/**
 * One room's event loop, the only code that appends to its logs or talks to its members. Each iteration gives the queued
 * inputs to the parts, and then does what they ask in a fixed order: store, sync, send, apply. An exception stops the node.
 */

import type { SocietyError } from '../errors.js';
import type { Did } from '../identity/did.js';
import type { Commit } from '../protocol/commit.js';
import { type BlobRef, isFileCid } from '../protocol/content.js';
import { BOUNDS } from '../protocol/limits.js';
import { tagOf, topicOf } from '../protocol/room.js';
import type { RoomRecord } from '../state/room-records.js';
import type { LeaderTask } from './leader/leader.js';
import { reflect } from './leader/reflection.js';
import { type Checked, checkResult } from './leader/result-check.js';
import type { Cancel } from './ports/index.js';
import type { Inputs, Room } from './room.js';
import { inputsOf } from './room-loop/inputs.js';
import { createParts, type Host, type Parts } from './room-loop/parts.js';
import { type Voting, votingOf } from './room-loop/voting.js';
import { type Wiring, wire } from './room-loop/wiring.js';
import { ByteBudget } from './shared/byte-budget.js';
import { InputQueue } from './shared/input-queue.js';
import { Alarm } from './shared/timers.js';
import { TOPICS } from './shared/watch.js';

export type { Host };

const chargeFor = (frame: Uint8Array): number => Math.max(frame.length, BOUNDS.minFrameBytes);

export class RoomLoop {
  readonly room: Room;
  readonly #parts: Parts;
  readonly #wiring: Wiring;
  readonly #voting: Voting;
  readonly #inputs: Inputs;
  readonly #queue: InputQueue<Inputs>;
  /** Set to the earliest deadline of any part. What is due at once has its own alarm, so that this is not reset for each. */
  readonly #alarm: Alarm;
  readonly #inputAlarm: Alarm;
  readonly #frameBytes = new ByteBudget(BOUNDS.waitingFrameBytes);
  readonly #dialled = new Map<Did, Cancel>();
  #iteration: Promise<void> | undefined;

  constructor(
    private readonly host: Host,
    private readonly record: RoomRecord,
  ) {
    this.#parts = createParts(host, record, () => this.#queue, this.#dialled);
    this.room = this.#parts.room;
    this.#wiring = wire(this.#parts);
    this.#voting = votingOf(this.#parts, this.#wiring);
    this.#inputs = inputsOf(this.#parts, this.#wiring, this.#voting, (from, frame) =>
      this.#frameBytes.release(from, chargeFor(frame)),
    );
    this.#alarm = new Alarm(host.clock, () => void this.#run());
    this.#inputAlarm = new Alarm(host.clock, () => void this.#run());
    this.#queue = new InputQueue(this.#inputs, () => this.#iteration ?? this.#inputAlarm.by(0), host.fail);
  }

  async load(): Promise<void> {
    const { ledger, membership } = this.#parts;
    await ledger.load();
    await membership.load((writer) => ledger.cuts.headsOf(writer));
    ledger.cuts.follow(this.room.standing);
  }

  /** Call after `load`, once frames can reach the room. Resolves after the first iteration. */
  async start(): Promise<void> {
    const { ledger, membership, replication, leader, projections } = this.#parts;
    if (this.record.key.origin) this.host.secrets.add(this.record.key.secret, this.host.closing);
    ledger.abandonments.open(this.room);
    projections.open();
    replication.start(this.record);
    membership.contacts.reconsider();
    this.#wiring.joinAllVoters();
    this.#wiring.reconsiderAll(leader.agentLog.log);
    this.host.network.subscribe(topicOf(tagOf(this.room.id)));
    await this.#queue.submit('offer');
    await this.#wiring.enforceCuts();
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
    const { ready, ledger, membership, replication, leader, outbox, attempts } = this.#parts;
    while (this.#iteration) await this.#iteration;
    if (this.#queue.isClosed) return;
    ledger.states.endStart();
    ready.changed.add(TOPICS.recovery);
    outbox.close(reason);
    do await this.#run();
    while (leader.agentLog.isDue && !this.#queue.isClosed);
    if (this.#queue.isClosed) return;
    replication.broadcaster.flush();
    membership.heartbeat.leave(attempts.workload);
    this.#send();
    this.#inputs.evict();
    this.halt(reason);
  }

  /** Nothing more is signed, stored or sent. */
  halt(reason: SocietyError): void {
    const { attempts } = this.#parts;
    this.#queue.close(reason);
    for (const attempt of attempts.running) attempt.abort('this node is no longer in its room');
    this.#alarm.clear();
    this.#inputAlarm.clear();
    for (const cancel of this.#dialled.values()) cancel();
    this.#dialled.clear();
  }

  #run(): Promise<void> {
    const { ready, leader } = this.#parts;
    this.#iteration ??= this.#iterate()
      .then(() => {
        this.#iteration = undefined;
        if (this.#queue.isClosed) return;
        const deadline = this.#queue.isEmpty && !leader.agentLog.isDue ? ready.deadline : 0;
        if (deadline <= this.host.clock.monotonic()) {
          this.#inputAlarm.by(0);
        } else {
          // A frame sets this and is then taken at once, so it would only cause an empty iteration.
          this.#inputAlarm.clear();
          this.#alarm.by(deadline);
        }
      })
      .catch((error: unknown) => {
        this.#iteration = undefined;
        this.host.fail(error);
      });
    return this.#iteration;
  }

  async #iterate(): Promise<void> {
    const { ready, eviction } = this.#parts;
    if (this.#queue.isClosed) return;
    // Before the inputs, or a doc that they finish would be dropped and then read again for those who wait on it.
    if (eviction.fires()) this.#inputs.evict();
    this.#queue.drain(ready.replies);
    this.#tick();
    this.#store();
    if (ready.mustSync) {
      ready.mustSync = false;
      await this.host.store.flush();
      if (this.#queue.isClosed) return;
    }
    const committed = this.#wiring.takeCommittable();
    this.#send();
    this.#apply(committed);
  }

  /** Each part does what is due. They go in the order in which one's output is another's input. */
  #tick(): void {
    const { spawn, ledger, membership, requests, raft, replication } = this.#parts;
    const { leader, outbox, attempts, abandoned } = this.#parts;
    const { heartbeat } = membership;
    const { mustHold } = this.host.self.twins;
    if (mustHold !== ledger.isHeld) this.#inputs.hold(mustHold);
    requests.tick();
    const beatWithinMs = attempts.tick();
    if (beatWithinMs !== undefined) heartbeat.beatWithin(beatWithinMs);
    membership.tick(() => attempts.workload);
    this.#wiring.takeMemberChanges();

    const { syncWith, isRecovered } = replication.tick();
    for (const peer of syncWith) spawn(replication.sync.with(peer));
    for (const fetched of replication.queuedBlobs.tick())
      spawn(fetched.then((act) => act && this.room.post('carried', act)));
    if (isRecovered) {
      ledger.states.endStart();
      this.#wiring.recovered();
    }

    abandoned.tick();
    const { local = [], queue = [] } = outbox.tick() ?? {};
    for (const act of local) leader.receive(act);
    for (const { change, blobs } of queue) void leader.agentLog.write(() => [change], blobs);
    for (const log of leader.wanted) raft.wake(log, { needsLeader: true });
    leader.wanted.clear();
    this.#voting.tick();
  }

  /** The leader decides and signs a batch, which is stored uncommitted. */
  #store(): void {
    const { spawn, ledger, membership, raft, leader } = this.#parts;
    const { staged = [], tasks = [], silent = [] } = leader.tick() ?? {};
    for (const { commit } of staged.filter((one) => this.#wiring.stage(one))) {
      if (ledger.needsMajority(commit)) raft.wake(commit.log);
      else this.#wiring.mayCommit(commit.log, { upTo: commit.seq, asLeader: true });
    }
    for (const task of tasks) spawn(this.#doForLeader(task));
    for (const agent of silent) membership.presence.endRest(agent);
    this.#voting.tick();
    raft.flush();
  }

  #send(): void {
    const { ready, membership } = this.#parts;
    const { network } = this.host;
    for (const outgoing of ready.outgoing.splice(0)) {
      for (const { to, bytes } of membership.channel.seal(outgoing)) {
        if (to) network.send(to, bytes);
        else network.publish(topicOf(tagOf(this.room.id)), bytes);
      }
    }
    for (const [member, addresses] of ready.dials.splice(0)) {
      this.#dialled.get(member)?.();
      if (addresses) this.#dialled.set(member, network.keepInTouch(member, addresses));
      else this.#dialled.delete(member);
    }
  }

  /** Only now is anything shown to the node's owner. */
  #apply(committed: readonly Commit[]): void {
    const { ready, ledger, leader, outbox } = this.#parts;
    for (const commit of committed) if (!ledger.quarantined.has(commit.log)) this.#wiring.append(commit);
    for (const { act, refusal } of leader.refusals.release()) outbox.settle(act.id, refusal);
    for (const event of ready.events.splice(0)) this.host.events.emit(event);
    for (const topic of ready.changed) this.host.watch.changed(topic);
    ready.changed.clear();
    for (const reply of ready.replies.splice(0)) reply();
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
      post('resume', task.act, await this.#fetchFor(task.act.by, task.blobs));
    }
  }

  /** A file that can never be taken, as for its size, has its act refused. Otherwise the act's author sends it again. */
  async #fetchFor(author: Did, blobs: readonly BlobRef[]): Promise<Checked | undefined> {
    const fetcher = this.#parts.replication.blobs;
    for (const file of blobs.filter(({ cid }) => isFileCid(cid))) {
      const fault = await fetcher.files.fetch(file, [author], author);
      if (fault?.code === 'unavailable') return undefined;
      if (fault) return { refusal: { code: fault.code, message: `The leader cannot take a file. ${fault.message}` } };
    }
    return (await fetcher.fetchAll(blobs, [author])) ? {} : undefined;
  }
}
