/** A reservation on one relay. libp2p makes and renews it, but would neither wait for the relay nor reserve again after losing it. */
import type { Listener, PeerId } from '@libp2p/interface';
import type { Multiaddr } from '@multiformats/multiaddr';
import { messageOf, SocietyError } from '../../../errors.js';
import { TICKET_FAULTS, type TicketFault } from '../../../protocol/ticket.js';
import type { DialFailure, DialFault } from '../../ports/index.js';
import { type Address, furthestFirst, rangeOf, usableAddresses } from './address.js';
import { failureAt, isUnsupportedProtocol } from './dial.js';
import type { Dialler } from './dialler.js';
import type { Host } from './host.js';
import type { RelayAddress } from './plan.js';
import { showTicket } from './ticket-protocol.js';

/** How long `start` waits, so that the first addresses given out include the relay. */
const FIRST_TRY_MS = 3_000;
const CHECK_EVERY_MS = 2_000;
/** How many of the addresses that a relay reports for itself are passed on. A heartbeat has room for only a few. */
const MAX_REPORTED_ADDRESSES = 2;

export function reservationsFor(host: Host, dialler: Dialler, relays: readonly RelayAddress[]): Reservation[] {
  const peers = new Map(relays.map(({ peer }) => [String(peer), peer]));
  if (peers.has(String(host.peerId))) {
    throw new SocietyError('invalid_input', 'A node cannot be its own relay. Run `society-node relay`, and name that.');
  }
  const addressesOf = (relay: PeerId) => relays.filter(({ peer }) => peer.equals(relay));
  return [...peers.values()].map((peer) => new Reservation(host, dialler, peer, addressesOf(peer)));
}

export class Reservation {
  readonly #firstTry = Promise.withResolvers<void>();
  #listener: Listener | undefined;
  #checks: NodeJS.Timeout | undefined;
  #isReserving = false;
  #hasStopped = false;
  #refusal: { fault: DialFault; detail: string } | undefined;
  #warn: ((message: string) => void) | undefined;

  constructor(
    private readonly host: Host,
    private readonly dialler: Dialler,
    private readonly peer: PeerId,
    /** The relay's addresses, as the user gave them. */
    readonly relay: readonly RelayAddress[],
  ) {}

  get isReserved(): boolean {
    return Boolean(this.#listener?.getAddrs().length);
  }

  /** Resolves once there is a reservation, the first try has failed, or `FIRST_TRY_MS` have passed. */
  async start(warn: (message: string) => void): Promise<void> {
    if (this.#hasStopped) return;
    this.#warn = warn;
    this.host.addEventListener('connection:open', ({ detail }) => {
      if (detail.remotePeer.equals(this.peer)) void this.#reserve();
    });
    this.#checks = setInterval(() => void this.#reserve(), CHECK_EVERY_MS);
    const untried = new Set<Address>(this.relay);
    this.dialler.keep(this.relay, 'server', (failed) => {
      if (untried.delete(failed) && untried.size === 0) this.#firstTry.resolve();
    });
    const timer = setTimeout(this.#firstTry.resolve, FIRST_TRY_MS);
    await this.#firstTry.promise;
    clearTimeout(timer);
  }

  /** If the user named the relay by a local address, the more widely reachable ones that it reports come first. */
  addresses(): Multiaddr[] {
    if (!this.isReserved) return [];
    const named = this.relay.map(({ multiaddr }) => multiaddr);
    const range = Math.max(...named.map(rangeOf));
    const reported = usableAddresses(this.#listener?.getAddrs().map((one) => one.decapsulate('/p2p-circuit')) ?? [])
      .filter(({ multiaddr, peer, isRelayed }) => !isRelayed && peer.equals(this.peer) && rangeOf(multiaddr) > range)
      .map(({ multiaddr }) => multiaddr);
    const all = [...furthestFirst(reported).slice(0, MAX_REPORTED_ADDRESSES), ...furthestFirst(named)];
    return all.map((address) => address.encapsulate('/p2p-circuit'));
  }

  /** Reports a relay that is connected but refuses. The dialler reports one that cannot be reached. */
  failures(): DialFailure[] {
    const refusal = this.#refusal;
    if (refusal === undefined || this.isReserved || !this.#isConnected) return [];
    return this.relay.map((address) => failureAt(address, refusal.fault, refusal.detail));
  }

  stop(): void {
    this.#hasStopped = true;
    clearInterval(this.#checks);
    this.#firstTry.resolve();
  }

  get #isConnected(): boolean {
    return this.host.getConnections(this.peer).length > 0;
  }

  #refusedTicket(fault: TicketFault): void {
    const [cause, remedy] = TICKET_FAULTS[fault];
    const detail = `The relay ${this.relay[0]?.multiaddr} refuses this node a slot: ${cause}. ${remedy}`;
    if (this.#refusal?.fault !== fault) this.#warn?.(detail);
    this.#refusal = { fault, detail };
  }

  async #reserve(): Promise<void> {
    const circuit = this.relay[0]?.multiaddr.encapsulate('/p2p-circuit');
    if (!circuit || this.#hasStopped || this.#isReserving || this.isReserved || !this.#isConnected) return;
    this.#isReserving = true;
    const secret = this.relay.findLast((one) => one.secret)?.secret;
    try {
      const [connection] = this.host.getConnections(this.peer);
      if (secret && connection) await showTicket(connection, secret);
      if (this.#hasStopped) return;
      // Reuse one listener: the transport manager would create, and keep, a new one for each try.
      const { transportManager, upgrader } = this.host.services.parts;
      this.#listener ??= transportManager.listenTransportForMultiaddr(circuit)?.createListener({ upgrader });
      await this.#listener?.listen(circuit);
      this.#refusal = undefined;
    } catch (error) {
      const detail = isUnsupportedProtocol(error) ? 'It is not a relay.' : messageOf(error);
      if (detail.includes('PERMISSION_DENIED')) this.#refusedTicket(secret ? 'wrong_ticket' : 'no_ticket');
      else this.#refusal ??= { fault: 'no_reservation', detail };
    }
    this.#isReserving = false;
    this.#firstTry.resolve();
  }
}
