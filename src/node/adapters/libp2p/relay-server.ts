/** A circuit relay and DHT server. It is in no room, and what it carries is encrypted from one node to the other. */
import './polyfill.js';
import { resolve } from 'node:path';
import { circuitRelayServer, RELAY_V2_HOP_CODEC, RELAY_V2_STOP_CODEC } from '@libp2p/circuit-relay-v2';
import type { PeerId } from '@libp2p/interface';
import { TICKET_SECRET_BYTES, ticketOf } from '../../../protocol/ticket.js';
import { loadRelayIdentity, loadTicketSeed } from '../home.js';
import { createHost, STREAM_WINDOW_BYTES, stopHost } from './host.js';
import { listenOn } from './listen.js';
import { type NetworkOptions, planNetwork } from './plan.js';
import { type RelayEntry, RelayLog } from './relay-log.js';
import { Pacer } from './relay-pacer.js';
import { checkTickets } from './ticket-protocol.js';

export const RELAY_BOUNDS = {
  /** Nodes that can be reached through it at once. */
  reservations: 256,
  connections: 1_024,
  /** In each direction. */
  circuitsPerConnection: 128,
  /** Buffered for a slow reader before its circuit is reset. Nodes send at most one window on each of two streams. */
  backlogBytesPerCircuit: 4 * STREAM_WINDOW_BYTES,
  /** Sent each second over all circuits together, unless the operator says otherwise. */
  bytesPerSecond: 8 * 2 ** 20,
} as const;

interface RelayOptions extends Pick<NetworkOptions, 'announce'> {
  home: string;
  listen: readonly string[];
  dht: boolean;
  /** Gives a slot to anyone. */
  open?: boolean;
  bytesPerSecond?: number;
  log?(entry: RelayEntry): void;
}

export async function startRelay(options: RelayOptions) {
  const { home, listen, announce, dht, open = false, bytesPerSecond = RELAY_BOUNDS.bytesPerSecond } = options;
  const plan = planNetwork({ listen, announce, portFile: resolve(home, 'relay-ports') });
  const identity = loadRelayIdentity(home);
  const secret = Buffer.from(loadTicketSeed(home)).toString('hex', 0, TICKET_SECRET_BYTES);
  const log = new RelayLog((entry) => options.log?.(entry));
  const pacer = new Pacer(bytesPerSecond, RELAY_BOUNDS.backlogBytesPerCircuit, () => log.capped());
  /** Of connected peers: whether the ticket that each showed was valid, and what has been logged of its slot. */
  const tickets = new Map<string, boolean>();
  const logged = new Map<string, 'granted' | 'refused'>();
  const relay = circuitRelayServer({
    // The default limit cuts a circuit at 128 KiB or two minutes.
    reservations: { applyDefaultLimit: false, maxReservations: RELAY_BOUNDS.reservations },
    maxInboundHopStreams: RELAY_BOUNDS.circuitsPerConnection,
    maxOutboundStopStreams: RELAY_BOUNDS.circuitsPerConnection,
  });
  const dhtServices: object = dht ? (await import('./dht.js')).dhtServerServices() : {};
  const host = await createHost(identity, {
    givenOut: () => plan.announce,
    connectionManager: { maxConnections: RELAY_BOUNDS.connections },
    connectionGater: {
      denyInboundRelayReservation: (peer) => !admit(peer),
      denyOutboundRelayedConnection(source, destination) {
        log.circuit(source, destination);
        return false;
      },
    },
    services: { relay, ...dhtServices },
  });
  function admit(peer: PeerId): boolean {
    const key = String(peer);
    if (!open && !tickets.get(key)) {
      if (!logged.has(key)) log.refused(peer, tickets.has(key) ? 'a wrong ticket' : 'no ticket');
      logged.set(key, 'refused');
      return false;
    }
    // libp2p extends a reservation only at its first renewal (retimeable-signal), so each renewal makes a new one.
    release(peer);
    const hasRoom = host.services.relay.reservations.size < RELAY_BOUNDS.reservations;
    if (hasRoom && logged.get(key) !== 'granted') log.slot('granted', peer);
    if (hasRoom) logged.set(key, 'granted');
    return true;
  }
  function release(peer: PeerId): void {
    const { reservations } = host.services.relay;
    reservations.get(peer)?.signal.clear();
    reservations.delete(peer);
  }
  // libp2p would keep the reservation of a node that has left for two hours.
  host.addEventListener('peer:disconnect', ({ detail: peer }) => {
    release(peer);
    if (logged.get(String(peer)) === 'granted') log.slot('released', peer);
    for (const known of [tickets, logged]) known.delete(String(peer));
  });
  host.use((stream, connection, next) => {
    if (stream.protocol === RELAY_V2_HOP_CODEC || stream.protocol === RELAY_V2_STOP_CODEC)
      pacer.pace(stream, log.meter(connection.remotePeer));
    return next(stream, connection);
  });

  async function close(): Promise<void> {
    pacer.stop();
    await stopHost(host);
    log.close();
  }

  try {
    await checkTickets(host, secret, (peer, isValid) => {
      if (host.getConnections(peer).length > 0) tickets.set(String(peer), isValid);
    });
    await host.start();
    await listenOn(host, plan.listen, plan.portFile);
  } catch (error) {
    await close();
    throw error;
  }
  const addresses = host.getMultiaddrs().map(String);
  const [furthest = ''] = addresses;
  // What an open relay prints gets passed around, and must not still admit anyone once the relay is no longer open.
  return { did: identity.did, addresses, ticket: open ? furthest : ticketOf(furthest, secret), close };
}
