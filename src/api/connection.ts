/**
 * A client's connection to whichever daemon runs in a home. It reconnects on demand, and while it has observers. The
 * stream of events is always open, so that a listener gets every event from the moment that it is added.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../errors.js';
import type { EventOf, SocietyEvent } from '../operations/events.js';
import { commandLine } from './command-line.js';
import { findEndpoint, isAlive } from './home-files.js';
import { RETRY_MS } from './repeat-wait.js';
import { clientClosed, type OpenStream, Transport } from './transport.js';
import type { Hello } from './wire.js';

export function noDaemon(home: string): SocietyError {
  return new SocietyError('no_daemon', `No daemon is running in ${home}. Start one: ${commandLine('start', home)}`);
}

type Observer = (event: SocietyEvent) => void;

export class Connection {
  /** The greeting of the daemon that was last reached. */
  hello: Omit<Hello, 'type'> = { did: '', addresses: [] };
  /** Why the daemon is unreachable. Unset while it is reachable. */
  fault: SocietyError | undefined;
  readonly #observers = new Set<Observer>();
  #transport: Transport | undefined;
  #events: OpenStream<Hello> | undefined;
  #opening: Promise<Transport> | undefined;
  #unwatch: (() => void) | undefined;
  #isRetrying = false;
  #isClosed = false;

  constructor(
    private readonly home: string,
    readonly log: (message: string) => void,
  ) {}

  /** Rejects at once if no daemon is running. */
  readonly reach = async (): Promise<Transport> => {
    if (this.#isClosed) throw clientClosed();
    if (this.#events && this.#transport && isAlive(this.#transport.endpoint.pid)) return this.#transport;
    this.#opening ??= this.#open().finally(() => {
      this.#opening = undefined;
    });
    return this.#opening;
  };

  /** While there is an observer, this process stays alive, and watches the daemon or tries to reconnect. */
  observe(observer: Observer): () => void {
    const { fault } = this;
    if (fault && this.#observers.size === 0) this.log(this.#connectionEvent(fault).message);
    if (fault) this.#deliver(observer, this.#connectionEvent(fault));
    this.#observers.add(observer);
    this.#settle();
    return () => {
      this.#observers.delete(observer);
      this.#settle();
    };
  }

  close(): void {
    this.#isClosed = true;
    this.#observers.clear();
    this.#settle();
    this.#transport?.close();
  }

  async #open(): Promise<Transport> {
    this.#lose(this.#events);
    const endpoint = await findEndpoint(this.home);
    if (this.#isClosed) throw clientClosed();
    if (!endpoint) throw noDaemon(this.home);
    // If it is the same daemon, only the event stream was lost, so keep the transport with its workers and calls.
    if (!this.#transport || !isDeepStrictEqual(endpoint, this.#transport.endpoint)) {
      this.#transport?.close(noDaemon(this.home));
      this.#transport = new Transport(endpoint, () => noDaemon(this.home));
    }
    const events = await this.#transport.stream<Hello, SocietyEvent>('events', undefined, (event) => {
      // Events can arrive together with the greeting. Report the reconnection before delivering them.
      this.#setFault(undefined);
      this.#emit(event);
    });
    this.#events = events;
    this.hello = events.first;
    this.#setFault(undefined);
    this.#settle();
    void events.ended.then(() => this.#lose(events));
    return this.#transport;
  }

  #lose(events: OpenStream<Hello> | undefined): void {
    if (!events || events !== this.#events) return;
    events.close();
    this.#events = undefined;
    this.#setFault(noDaemon(this.home));
    this.#settle();
  }

  #setFault(fault: SocietyError | undefined): void {
    const hasChanged = (fault === undefined) !== (this.fault === undefined);
    this.fault = fault;
    if (!hasChanged || this.#observers.size === 0) return;
    const event = this.#connectionEvent(fault);
    this.log(event.message);
    this.#emit(event);
  }

  #connectionEvent(fault: SocietyError | undefined): EventOf<'connection'> {
    if (!fault) return { type: 'connection', status: 'restored', message: `The daemon in ${this.home} is back.` };
    const gone = `Lost the daemon in ${this.home}. Waiting for it to come back.`;
    return { type: 'connection', status: 'lost', message: fault.code === 'no_daemon' ? gone : fault.message };
  }

  #emit(event: SocietyEvent): void {
    for (const observer of this.#observers) this.#deliver(observer, event);
  }

  /** Calls each listener in its own task, so that one that throws breaks neither the stream nor the other listeners. */
  #deliver(observer: Observer, event: SocietyEvent): void {
    queueMicrotask(() => this.#observers.has(observer) && observer(event));
  }

  /** Starts or stops the watchdog, the retries and the keep-alive of this process, by whether there are observers. */
  #settle(): void {
    const isObserved = this.#observers.size > 0;
    this.#events?.keepAlive(isObserved);
    if (isObserved && this.#events) this.#unwatch ??= this.#transport?.watch((fault) => this.#setFault(fault));
    else {
      this.#unwatch?.();
      this.#unwatch = undefined;
      // Once the watchdog is off, nothing would clear the fault when a silent daemon answers again.
      if (this.#events) this.fault = undefined;
    }
    if (isObserved && !this.#events && !this.#isRetrying) void this.#retry();
  }

  async #retry(): Promise<void> {
    this.#isRetrying = true;
    while (this.#observers.size > 0 && !this.#events) await this.reach().catch(() => sleep(RETRY_MS));
    this.#isRetrying = false;
  }
}
