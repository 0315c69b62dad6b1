/** A slot on one relay. libp2p makes and renews it, but would neither wait for the relay nor return after losing it. */
import type { Listener, PeerId } from '@libp2p/interface';
import type { Multiaddr } from '@multiformats/multiaddr';
import { messageOf, SocietyError } from '../../../errors.js';
import type { DialFailure } from '../../ports/index.js';
import { furthestFirst, type PeerAddress, rangeOf, usableAddresses } from './address.js';
import { failureAt, isUnsupportedProtocol } from './dial.js';
import type { Dialler } from './dialler.js';
import type { Host } from './host.js';

/** How long `start` waits, so that the first addresses given out include the relay. */
const FIRST_TRY_MS = 3_000;
const CHECK_EVERY_MS = 2_000;
/** Of the addresses that a relay reports for itself. A beat has room for few. */
const MAX_REPORTED_ADDRESSES = 2;

export function reservationsFor(host: Host, dialler: Dialler, relays: readonly PeerAddress[]): Reservation[] {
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
  #isAsking = false;
  #hasStopped = false;
  #refusal: string | undefined;

  constructor(
    private readonly host: Host,
    private readonly dialler: Dialler,
    private readonly peer: PeerId,
    /** The relay's addresses, as the user gave them. */
    readonly relay: readonly PeerAddress[],
  ) {}

  get isReserved(): boolean {
    return Boolean(this.#listener?.getAddrs().length);
  }

  /** Resolves once there is a slot, or it is plain that there is none for now. */
  async start(): Promise<void> {
    if (this.#hasStopped) return;
    this.host.addEventListener('connection:open', ({ detail }) => {
      if (detail.remotePeer.equals(this.peer)) void this.#ask();
    });
    this.#checks = setInterval(() => void this.#ask(), CHECK_EVERY_MS);
    const untried = new Set(this.relay);
    for (const address of this.relay) {
      const failed = () => {
        if (untried.delete(address) && untried.size === 0) this.#firstTry.resolve();
      };
      this.dialler.keep([address], { reason: 'server', failed });
    }
    const impatience = setTimeout(this.#firstTry.resolve, FIRST_TRY_MS);
    await this.#firstTry.promise;
    clearTimeout(impatience);
  }

  /** Where the relay is known by a nearby address, those that it reports from further away come first. */
  addresses(): Multiaddr[] {
    if (!this.isReserved) return [];
    const named = this.relay.map(({ multiaddr }) => multiaddr);
    const range = Math.max(...named.map(rangeOf));
    const reported = usableAddresses(
      this.#listener?.getAddrs().map((one) => String(one.decapsulate('/p2p-circuit'))) ?? [],
    )
      .filter(({ multiaddr, peer, isRelayed }) => !isRelayed && peer.equals(this.peer) && rangeOf(multiaddr) > range)
      .map(({ multiaddr }) => multiaddr);
    const all = [...furthestFirst(reported).slice(0, MAX_REPORTED_ADDRESSES), ...furthestFirst(named)];
    return all.map((address) => address.encapsulate('/p2p-circuit'));
  }

  /** Of a relay that answers. The dialler reports one that does not. */
  failures(): DialFailure[] {
    const refusal = this.#refusal;
    if (refusal === undefined || this.isReserved || !this.#isConnected) return [];
    return this.relay.map((address) => failureAt(address, 'no_reservation', refusal));
  }

  stop(): void {
    this.#hasStopped = true;
    clearInterval(this.#checks);
    this.#firstTry.resolve();
  }

  get #isConnected(): boolean {
    return this.host.getConnections(this.peer).length > 0;
  }

  async #ask(): Promise<void> {
    const circuit = this.relay[0]?.multiaddr.encapsulate('/p2p-circuit');
    if (!circuit || this.#hasStopped || this.#isAsking || this.isReserved || !this.#isConnected) return;
    this.#isAsking = true;
    try {
      // One listener for every try: the transport manager would make, and keep, a new one each time.
      const { transportManager, upgrader } = this.host.services.parts;
      this.#listener ??= transportManager.listenTransportForMultiaddr(circuit)?.createListener({ upgrader });
      await this.#listener?.listen(circuit);
      this.#refusal = undefined;
    } catch (error) {
      this.#refusal ??= isUnsupportedProtocol(error) ? 'It is not a relay.' : messageOf(error);
    }
    this.#isAsking = false;
    this.#firstTry.resolve();
  }
}
