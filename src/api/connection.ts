/**
 * A client's connection to whichever daemon runs in a home, or at a URL. It reconnects on demand, and while it has
 * observers. The stream of events is always open, so that a listener gets every event from the moment that it is added.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { SocietyError } from '../errors.js';
import type { EventOf, SocietyEvent } from '../operations/events.js';
import { commandLine } from './command-line.js';
import { findEndpoint } from './home-files.js';
import { RETRY_MS } from './repeat-wait.js';
import { type Address, clientClosed, hasEnded, type OpenStream, Transport } from './transport.js';
import type { Hello } from './wire.js';

export function noDaemon(home: string): SocietyError {
  return new SocietyError('no_daemon', `No daemon is running in ${home}. Start one: ${commandLine('start', home)}`);
}

/** Where a client looks for its daemon. */
export interface Place {
  /** Follows "the daemon" in a sentence. */
  readonly where: string;
  find(): Promise<Address | undefined>;
  noDaemon(): SocietyError;
}

export const inHome = (home: string, token?: string): Place => ({
  where: `in ${home}`,
  find: () => findEndpoint(home, token),
  noDaemon: () => noDaemon(home),
});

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
    private readonly place: Place,
    readonly log: (message: string) => void,
  ) {}

  /** Rejects at once if no daemon is running. */
  readonly reach = async (): Promise<Transport> => {
    if (this.#isClosed) throw clientClosed();
    if (this.#events && this.#transport && !hasEnded(this.#transport.endpoint)) return this.#transport;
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

  async #find(): Promise<Address | undefined> {
    const endpoint = await this.place.find().catch((error: unknown) => {
      if (error instanceof SocietyError && error.code === 'no_daemon') return undefined;
      throw error;
    });
    // Running handlers still have the transport. With no process to check, it would send the token to a freed port.
    if (!endpoint && this.#transport && this.#transport.endpoint.pid === undefined) {
      this.#transport.close(this.place.noDaemon());
      this.#transport = undefined;
    }
    return endpoint;
  }

  async #open(): Promise<Transport> {
    this.#lose(this.#events);
    const endpoint = await this.#find();
    if (this.#isClosed) throw clientClosed();
    if (!endpoint) throw this.place.noDaemon();
    // If it is the same daemon, only the event stream was lost, so keep the transport with its workers and calls.
    if (!this.#transport || !isDeepStrictEqual(endpoint, this.#transport.endpoint)) {
      this.#transport?.close(this.place.noDaemon());
      this.#transport = new Transport(endpoint, this.place.noDaemon);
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
    this.#setFault(this.place.noDaemon());
    this.#settle();
  }

  #setFault(fault: SocietyError | undefined): void {
    // A revoked token first looks like a daemon that has gone, so the true cause is reported as well.
    const isNewlyRefused = fault?.code === 'not_authorized' && this.fault?.code !== fault.code;
    const hasChanged = isNewlyRefused || (fault === undefined) !== (this.fault === undefined);
    this.fault = fault;
    if (!hasChanged || this.#observers.size === 0) return;
    const event = this.#connectionEvent(fault);
    this.log(event.message);
    this.#emit(event);
  }

  #connectionEvent(fault: SocietyError | undefined): EventOf<'connection'> {
    if (!fault) return { type: 'connection', status: 'restored', message: `The daemon ${this.place.where} is back.` };
    const gone = `Lost the daemon ${this.place.where}. Waiting for it to come back.`;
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
    while (this.#observers.size > 0 && !this.#events) {
      await this.reach().catch((error: unknown) => {
        if (error instanceof SocietyError && error.code === 'not_authorized') this.#setFault(error);
        return sleep(RETRY_MS);
      });
    }
    this.#isRetrying = false;
  }
}
