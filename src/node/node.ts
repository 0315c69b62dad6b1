/** A running node: it builds a loop for each room over the given ports, and serves the operations. */

import { messageOf, SocietyError } from '../errors.js';
import type { Files } from '../files/streams.js';
import type { Did } from '../identity/did.js';
import type { Identity } from '../identity/identity.js';
import type { CallOptions, Engine, EngineWorkOptions, Worker, WorkHandler } from '../operations/engine.js';
import type { SocietyEvent } from '../operations/events.js';
import { maskedInput } from '../operations/masked-input.js';
import { OPERATIONS, type OperationName, type OutputOf } from '../operations/table.js';
import { isStringTooLong, remedyAmong, tooLargeToDeliver } from '../operations/too-large.js';
import { Secrets } from '../secrets/secrets.js';
import { DamagedStore } from '../state/damage.js';
import { Store } from '../state/store.js';
import { migrateStore } from '../state/store-format.js';
import { Events, STARTUP_NOTICES_KEPT_MS } from './events.js';
import type { Ports } from './ports/index.js';
import type { Tracer } from './ports/tracer.js';
import { Reputation } from './projections/reputation.js';
import { type Host, RoomLoop } from './room-loop.js';
import { filesOf } from './service/artifacts.js';
import { CALLS } from './service/calls/index.js';
import { keepIndexesSaved } from './service/card-indexes.js';
import { CardMeaning } from './service/card-meaning.js';
import { withNames } from './service/names.js';
import { enforceRetention } from './service/retention.js';
import { Rooms } from './service/rooms.js';
import type { Service } from './service/service.js';
import { TwinWatch } from './service/twin-watch.js';
import { AttemptHandle } from './service/work/attempt-handle.js';
import { ByHand } from './service/work/by-hand.js';
import { RELEASE_WAIT_MS, Workers } from './service/work/workers.js';
import type { Settings } from './settings.js';
import { MemoryFileStore } from './shared/memory-file-store.js';
import { pausable } from './shared/pausable-network.js';
import { Run, Self } from './shared/self.js';
import { atMost, debounced, Timers } from './shared/timers.js';
import { Turns } from './shared/turns.js';
import { Uploads } from './shared/uploads.js';
import { Watch } from './shared/watch.js';
import { DailyCap } from './worker/daily-cap.js';
import { Slots } from './worker/slots.js';

/** How long writes that nobody waits for, such as other leaders' commits, may gather before they are synced. */
const LAZY_FLUSH_MS = 25;

/** These sign nothing, so a node that gives way to another copy of itself serves them, as it does reads. */
const UNSIGNED = /^(drain|getInvite|(join|use|leave)Room)$/;

class Node implements Engine {
  readonly did: Did;
  readonly files: Files;
  readonly #service: Service;
  readonly #timers: Timers;
  readonly #twins: TwinWatch;
  readonly #tracer: Tracer | undefined;
  readonly #abort = new AbortController();
  #closing: { reason: SocietyError; done: Promise<void> } | undefined;
  #hasFailed = false;

  constructor(
    identity: Identity,
    private readonly ports: Ports,
    settings: Settings,
  ) {
    const { disk, secrets = new Secrets(), fileStore = new MemoryFileStore(), ...given } = ports;
    secrets.add(identity.exportSeed(), this.#abort.signal);
    const fail = (error: unknown): void => this.#fail(error);
    const clock = new Timers(ports.clock, fail);
    // The store calls this for the first write of each batch. So a node that syncs often anyway makes no extra sync.
    const dirtied = debounced(clock, LAZY_FLUSH_MS, () => store.flush().catch(fail));
    const store: Store = new Store(disk, { dirtied, failed: fail });
    const self = new Self(identity, settings, new Run(clock, ports.entropy), ports.release);
    const cap = settings.maxStepsPerDay === undefined ? undefined : new DailyCap(clock, store, settings.maxStepsPerDay);
    const network = pausable(ports.network);
    const events = new Events();
    this.#tracer = ports.startTracer?.({ did: identity.did, clock, warn: (text) => events.notice('warning', text) });
    const host: Host = {
      ...{ ...given, network, self, clock, store, fileStore, secrets, fail },
      uploads: new Uploads(fileStore, clock, ports.entropy, secrets),
      events,
      tracer: this.#tracer,
      watch: new Watch(clock),
      reputation: new Reputation(store, clock, self),
      slots: new Slots(clock, cap, ports.repositories?.names),
      closing: this.#abort.signal,
    };
    const rooms = new Rooms(host, (record) => new RoomLoop(host, record));
    const workers = new Workers(host, rooms);

    this.did = identity.did;
    const byHand = new ByHand(host, rooms, workers);
    this.#service = { ...host, rooms, workers, byHand, cardMeaning: new CardMeaning(host), keyed: new Turns() };
    this.files = filesOf(this.#service);
    this.#timers = clock;
    this.#twins = new TwinWatch(host, rooms, network);
  }

  get addresses(): string[] {
    return this.ports.network.addresses();
  }

  async start(): Promise<void> {
    const { network, rooms, workers, self, clock, events } = this.#service;
    workers.checkCap();
    await this.#service.uploads.clear();
    await network.start({ ...rooms.networkListener, warn: (message) => events.notice('warning', message) });
    for (const address of self.settings.peers) network.keepConnected(address);
    await rooms.start(self.settings.rooms);
    if (this.ports.isAlone) {
      await this.call('recover', { alone: true });
      events.notice('info', 'Going on without waiting for members, as recover --alone asked.');
    }
    if (self.settings.retentionMs !== undefined) enforceRetention(this.#service, self.settings.retentionMs);
    void keepIndexesSaved(this.#service, rooms);
    clock.after(STARTUP_NOTICES_KEPT_MS, () => events.forgetUnheard());
  }

  async call<Name extends OperationName>(
    name: Name,
    input: unknown,
    options: CallOptions = {},
  ): Promise<OutputOf<Name>> {
    this.#requireOpen();
    const call = CALLS[name] as (node: Service, input: unknown, options: CallOptions) => unknown;
    const parsed = maskedInput(this.#service.secrets, name, input);
    try {
      if (this.#service.self.twins.mustHold && OPERATIONS[name].scope !== 'read' && !UNSIGNED.test(name))
        await this.#twins.requireSole(options.signal);
      // Through JSON, so that a caller gets what it would get from a daemon, and nothing that the node still uses.
      const answer = JSON.parse(JSON.stringify(await call(this.#service, parsed, options)));
      // An audit trail must read the same on every member, whatever names each knows.
      return name === 'auditLog' ? answer : withNames(this.#service, answer);
    } catch (cause) {
      if (cause instanceof SocietyError) throw withNames(this.#service, cause);
      if (isStringTooLong(cause))
        throw tooLargeToDeliver(`The answer to ${name}`, remedyAmong(OPERATIONS[name].input.shape));
      // A read has changed nothing, so only the call fails. Otherwise a peer's odd record could stop a reader.
      if (!this.#closing && !options.signal?.aborted && OPERATIONS[name].scope !== 'read') this.#fail(cause);
      throw this.#closing?.reason ?? new SocietyError('internal', `${name} failed: ${messageOf(cause)}`, { cause });
    }
  }

  work(handler: WorkHandler, options: EngineWorkOptions): Worker {
    this.#requireOpen();
    return this.#service.workers.add(handler, options);
  }

  subscribe(listener: (event: SocietyEvent) => void, onEnd?: () => void): () => void {
    return this.#service.events.subscribe((event) => listener(withNames(this.#service, event)), onEnd);
  }

  close(reason = new SocietyError('closed', 'The node is closed.')): Promise<void> {
    this.#closing ??= { reason, done: Promise.resolve().then(() => this.#shutDown(reason)) };
    return this.#closing.done;
  }

  #requireOpen(): void {
    if (this.#closing) throw this.#closing.reason;
  }

  /** After a failed write or a bug of its own, its memory may differ from its disk. So it signs and stores nothing more. */
  #fail(cause: unknown): void {
    const code = cause instanceof SocietyError ? cause.code : undefined;
    // A read that fails while the node is being built throws from its constructor, and there is nothing to stop.
    if (this.#hasFailed || code === 'closed' || !this.#service) return;
    this.#hasFailed = true;
    const message = `The node has stopped on a bug of its own (${messageOf(cause)}). Start it again.`;
    const error =
      code === 'storage_failed' ? (cause as SocietyError) : new SocietyError('internal', message, { cause });
    const { store, rooms, events } = this.#service;
    store.abandon(error);
    rooms.halt(error);
    const willRestart = error instanceof DamagedStore && this.ports.onDamage;
    events.notice(willRestart ? 'warning' : 'fatal', error.message);
    this.close(error).catch(() => {});
    if (willRestart) this.ports.onDamage(error);
  }

  async #shutDown(reason: SocietyError): Promise<void> {
    const { watch, workers, rooms, store, events, clock, secrets } = this.#service;
    const stopped = workers.stopAll();
    const released = rooms.all.flatMap((room) => AttemptHandle.releaseAll(room, secrets, 'the node is closing'));
    watch.close(reason);
    this.#abort.abort(reason);
    await atMost(clock, RELEASE_WAIT_MS, Promise.allSettled([stopped, ...released]));
    await rooms.close(reason).catch((error: unknown) => this.#fail(error));
    if (this.#tracer) await this.#tracer.close();
    this.#timers.stop();
    events.close();
    await this.ports.network.close();
    await this.ports.repositories?.close();
    await store.flush().catch(() => {});
    await this.ports.disk.close();
  }
}

/** If it throws, it has closed the network and the disk. */
export async function startNode(identity: Identity, ports: Ports, settings: Settings): Promise<Engine> {
  let node: Node | undefined;
  try {
    await migrateStore(ports.disk);
    node = new Node(identity, ports, settings);
    await node.start();
    return node;
  } catch (error) {
    await (node ? node.close() : Promise.all([ports.network.close(), ports.disk.close()]));
    throw error;
  }
}
