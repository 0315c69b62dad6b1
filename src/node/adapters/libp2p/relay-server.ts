/** A circuit relay and DHT server. It is in no room, and what it carries is encrypted from one node to the other. */
import './polyfill.js';
import { resolve } from 'node:path';
import { circuitRelayServer, RELAY_V2_HOP_CODEC, RELAY_V2_STOP_CODEC } from '@libp2p/circuit-relay-v2';
import type { PeerId, Stream } from '@libp2p/interface';
import { loadRelayIdentity } from '../home.js';
import { createHost, STREAM_WINDOW_BYTES, stopHost } from './host.js';
import { listenOn } from './listen.js';
import { type NetworkOptions, planNetwork } from './plan.js';

export const RELAY_BOUNDS = {
  /** Nodes that can be reached through it at once. */
  reservations: 256,
  connections: 1_024,
  /** In each direction. */
  circuitsPerConnection: 128,
  /** Buffered for a slow reader before its circuit is reset. Nodes send at most one window on each of two streams. */
  backlogBytesPerCircuit: 4 * STREAM_WINDOW_BYTES,
} as const;

type RelayOptions = Pick<NetworkOptions, 'announce'> & { home: string; listen: readonly string[]; dht: boolean };

export async function startRelay({ home, listen, announce, dht }: RelayOptions) {
  const plan = planNetwork({ listen, announce, portFile: resolve(home, 'relay-ports') });
  const identity = loadRelayIdentity(home);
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
      // libp2p extends a reservation only at its first renewal (retimeable-signal), so each renewal makes a new one.
      denyInboundRelayReservation(peer) {
        release(peer);
        return false;
      },
    },
    services: { relay, ...dhtServices },
  });
  function release(peer: PeerId): void {
    const { reservations } = host.services.relay;
    reservations.get(peer)?.signal.clear();
    reservations.delete(peer);
  }
  // libp2p would keep the reservation of a node that has left for two hours.
  host.addEventListener('peer:disconnect', ({ detail }) => release(detail));
  host.use((stream, connection, next) => {
    if (stream.protocol === RELAY_V2_HOP_CODEC || stream.protocol === RELAY_V2_STOP_CODEC) boundBacklog(stream);
    return next(stream, connection);
  });

  try {
    await host.start();
    await listenOn(host, plan.listen, plan.portFile);
  } catch (error) {
    await stopHost(host);
    throw error;
  }
  return { did: identity.did, addresses: host.getMultiaddrs().map(String), close: () => stopHost(host) };
}

/** When `send` returns false, libp2p's relay queues without limit. Returning true makes it use the bounded buffer. */
function boundBacklog(stream: Stream): void {
  const send = stream.send.bind(stream);
  stream.maxWriteBufferLength = RELAY_BOUNDS.backlogBytesPerCircuit;
  stream.send = (data) => {
    send(data);
    return true;
  };
}
