/** A running node: it builds the parts over the given ports, connects them, and serves the operations. */

import { messageOf, SocietyError } from '../errors.js';
import type { Did } from '../identity/did.js';
import type { Identity } from '../identity/identity.js';
import type { CallOptions, Engine, Worker, WorkHandler } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import type { SocietyEvent } from '../operations/shapes.js';
import { OPERATIONS, type OperationName, type OutputOf } from '../operations/table.js';
import { isStringTooLong, remedyAmong, tooLargeToDeliver } from '../operations/too-large.js';
import { compiled } from '../protocol/codec.js';
import { Secrets } from '../secrets/secrets.js';
import { chainEdit, type Edit, missionEdit } from '../state/doc.js';
import { Store } from '../state/store.js';
import { type Context, isTrusted, randomHex } from './context.js';
import { Events, STARTUP_NOTICES_KEPT_MS } from './events.js';
import type { Ports } from './ports/index.js';
import { Reputation } from './projections/reputation.js';
import type { Room } from './room-loop.js';
import { approvalCalls } from './service/calls/approvals.js';
import { chainCalls } from './service/calls/chains.js';
import { diagnosisCalls } from './service/calls/diagnosis.js';
import { knowledgeCalls } from './service/calls/knowledge.js';
import { leadershipCalls } from './service/calls/leadership.js';
import { memberCalls } from './service/calls/members.js';
import { missionCalls } from './service/calls/missions.js';
import { pruningCalls } from './service/calls/pruning.js';
import { roomCalls } from './service/calls/rooms.js';
import { stepCalls } from './service/calls/steps.js';
import { swarmCalls } from './service/calls/swarm.js';
import { trustCalls } from './service/calls/trust.js';
import { Pool } from './service/card-search.js';
import { maskedInput } from './service/masked-input.js';
import { Rooms, type RoomsListener } from './service/rooms.js';
import { type Calls, MEMBERS, type Parts } from './service/service.js';
import { chainEvents } from './service/views/chain.js';
import { missionEvents } from './service/views/mission.js';
import { ByHand, OPEN_STEPS } from './service/work/by-hand.js';
import { RELEASE_WAIT_MS, Workers } from './service/work/workers.js';
import type { Settings } from './settings.js';
import { Alarm, atMost, Timers } from './shared/timers.js';
import { Watch } from './shared/watch.js';
import { AttemptTracker } from './worker/attempt-tracker.js';

const CALLS: Calls = {
  ...roomCalls,
  ...memberCalls,
  ...diagnosisCalls,
  ...chainCalls,
  ...stepCalls,
  ...approvalCalls,
  ...missionCalls,
  ...knowledgeCalls,
  ...swarmCalls,
  ...leadershipCalls,
  ...trustCalls,
  ...pruningCalls,
};

/** How long writes that nobody waits for, such as other leaders' commits, may gather before they are synced. */
const LAZY_FLUSH_MS = 25;
const TIDY_DELAY_MS = 1_000;

class Node implements Engine {
  readonly did: Did;
  readonly #parts: Parts;
  readonly #timers: Timers;
  readonly #tidying: Alarm;
  readonly #abort = new AbortController();
  #beats = 0;
  #closing: { reason: SocietyError; done: Promise<void> } | undefined;

  constructor(
    identity: Identity,
    private readonly ports: Ports,
    given: Settings,
  ) {
    const { entropy, network, disk, planner, citationChecker, localAgents, secrets = new Secrets() } = ports;
    secrets.add(identity.exportSeed(), this.#abort.signal);
    const settings = { ...given, name: given.name ?? `agent-${identity.did.slice(-6)}` };
    const events = new Events((error) => this.#fail(error));
    const clock = new Timers(ports.clock, events.report);
    const flushing = new Alarm(clock, () => store.flush().catch(events.report));
    const store: Store = new Store(disk, {
      dirtied: () => flushing.within(LAZY_FLUSH_MS),
      failed: (error) => this.#fail(error),
    });
    const reputation = new Reputation(store, clock, (leader) => isTrusted({ identity, settings }, leader));
    const boot = randomHex(entropy, 6);
    const context: Context = {
      identity,
      boot,
      bootedAt: Math.floor(clock.now()),
      settings,
      clock,
      entropy,
      network,
      store,
      events,
      watch: new Watch(clock),
      secrets,
      planner,
      citationChecker,
      localAgents,
      closing: this.#abort.signal,
      reputation,
      cards: { relevantTo: (...args) => knowledge.relevantTo(...args) },
    };
    const knowledge: Pool = new Pool(context);

    const rooms = new Rooms(context, this.#roomsListener());
    const workers = new Workers(context, () => rooms.all);
    const attempts = new AttemptTracker(context, {
      granted: (place, hold) => workers.granted(place, hold),
      ended: (holding) => byHand.ended(holding),
    });
    const byHand: ByHand = new ByHand(context, attempts, () => rooms.all);

    this.did = identity.did;
    this.#parts = { ...context, reputation, knowledge, rooms, workers, attempts, byHand };
    this.#timers = clock;
    this.#tidying = new Alarm(clock, () => this.#tidy());
  }

  get addresses(): string[] {
    return this.ports.network.addresses();
  }

  async start(): Promise<void> {
    const { network, rooms, settings, clock, events } = this.#parts;
    await network.start(rooms.networkListener);
    for (const address of settings.peers) network.keepConnected(address);
    await rooms.start(settings.rooms);
    clock.after(STARTUP_NOTICES_KEPT_MS, () => events.forgetUnheard());
  }

  async call<Name extends OperationName>(
    name: Name,
    input: unknown,
    options: CallOptions = {},
  ): Promise<OutputOf<Name>> {
    try {
      if (this.#closing) throw this.#closing.reason;
      const call = CALLS[name] as (node: Parts, input: unknown, options: CallOptions) => unknown;
      const parsed = parseInput(compiled(OPERATIONS[name].input), input);
      // Through JSON, so that a caller gets what it would get from a daemon, and nothing that the node still uses.
      return JSON.parse(
        JSON.stringify(await call(this.#parts, maskedInput(this.#parts.secrets, name, parsed), options)),
      );
    } catch (cause) {
      if (cause instanceof SocietyError) throw cause;
      if (isStringTooLong(cause))
        throw tooLargeToDeliver(`The answer to ${name}`, remedyAmong(OPERATIONS[name].input.shape));
      throw this.#closing?.reason ?? new SocietyError('internal', `${name} failed: ${messageOf(cause)}`, { cause });
    }
  }

  work(handler: WorkHandler, { concurrency }: { concurrency: number }): Worker {
    if (this.#closing) throw this.#closing.reason;
    return this.#parts.workers.add(handler, concurrency);
  }

  subscribe(listener: (event: SocietyEvent) => void, onEnd?: () => void): () => void {
    return this.#parts.events.subscribe(listener, onEnd);
  }

  close(reason = new SocietyError('closed', 'The node is closed.')): Promise<void> {
    this.#closing ??= { reason, done: Promise.resolve().then(() => this.#shutDown(reason)) };
    return this.#closing.done;
  }

  /** After a failed write or a bug of its own, a node's memory may differ from its disk. So it stops. */
  #fail(cause: unknown): void {
    if (cause instanceof SocietyError && cause.code === 'closed') return;
    const isDisk = cause instanceof SocietyError && cause.code === 'storage_failed';
    const message = `The node has stopped on a bug of its own: ${messageOf(cause)}. Start it again.`;
    const error = isDisk ? cause : new SocietyError('internal', message, { cause });
    this.#parts.store.abandon(error);
    if (!this.#closing) this.#parts.events.notice('fatal', error.message);
    this.close(error).catch(() => {});
  }

  async #shutDown(reason: SocietyError): Promise<void> {
    const { watch, workers, attempts, rooms, store, events, clock } = this.#parts;
    const stopped = workers.stopAll();
    const released = attempts.holdings().map((holding) => holding.release('the node is closing'));
    watch.close(reason);
    this.#abort.abort(reason);
    await atMost(clock, RELEASE_WAIT_MS, Promise.allSettled([stopped, ...released]));
    const open = rooms.all;
    await rooms.close(reason);
    this.#tidy(open);
    this.#timers.stop();
    events.close();
    await this.ports.network.close();
    await store.flush().catch(() => {});
    await this.ports.disk.close();
  }

  #tidy(rooms = this.#parts.rooms.all): void {
    this.#parts.reputation.save();
    for (const { ledger } of rooms) ledger.tidy();
  }

  #roomsListener(): RoomsListener {
    return {
      nextBeatCounter: () => ++this.#beats,
      workload: (room) => {
        const { workers, attempts, byHand } = this.#parts;
        const { slots, free } = room.isLeaving ? { slots: 0, free: 0 } : workers;
        return {
          slots,
          free,
          takesSteps: slots > 0 || byHand.takesSteps,
          queued: workers.queuedIn(room),
          ...attempts.leasesIn(room),
        };
      },
      opened: (room) => {
        this.#parts.reputation.opened(room);
        this.#parts.knowledge.opened(room);
        this.#reconsider(room);
      },
      rebuilt: (room, log) => {
        this.#parts.knowledge.rebuilt(room, log);
        this.#reconsider(room);
      },
      published: (commit) => this.#parts.reputation.published(commit),
      edited: (room, edit) => this.#edited(room, edit),
      changedLeader: (room, log, leader) => {
        const { events, watch, workers } = this.#parts;
        events.emit({ type: 'leader', room_id: room.id, id: log, leader });
        workers.claimIn(room, leader);
        watch.changed(log);
        watch.changed(OPEN_STEPS);
      },
      memberChanged: (room, { by, name }, status) => {
        const { events, watch, workers } = this.#parts;
        if (by === this.did) return;
        events.emit({ type: 'peer', room_id: room.id, did: by, name, status });
        if (status === 'joined') workers.claimIn(room, by);
        watch.changed(MEMBERS);
        watch.changed(OPEN_STEPS);
      },
    };
  }

  #reconsider(room: Room): void {
    this.#parts.attempts.review(room);
    this.#parts.workers.claimIn(room);
    this.#tidying.within(TIDY_DELAY_MS);
  }

  #edited(room: Room, edit: Edit): void {
    const { reputation, knowledge, attempts, workers, events, watch } = this.#parts;
    this.#tidying.within(TIDY_DELAY_MS);
    reputation.edited(room, edit);
    knowledge.edited(room, edit);

    const chain = chainEdit(edit);
    if (chain) {
      attempts.edited(room, chain.doc, chain.changes);
      workers.claim(room, chain.doc);
    }
    if (events.isHeard) {
      const mission = missionEdit(edit);
      for (const event of chain ? chainEvents(room, chain.doc, chain.changes) : []) events.emit(event);
      for (const event of mission ? missionEvents(room, mission.doc, mission.changes) : []) events.emit(event);
    }
    watch.changed(edit.doc.id);
    watch.changed(OPEN_STEPS);
  }
}

/** If it throws, it has closed the network and the disk. */
export async function startNode(identity: Identity, ports: Ports, settings: Settings): Promise<Engine> {
  let node: Node | undefined;
  try {
    node = new Node(identity, ports, settings);
    await node.start();
    return node;
  } catch (error) {
    await (node ? node.close() : Promise.all([ports.network.close(), ports.disk.close()]));
    throw error;
  }
}
