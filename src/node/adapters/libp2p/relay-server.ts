/** A circuit relay and DHT server. It is in no room, and what it carries is encrypted from one node to the other. */
import './polyfill.js';
import { resolve } from 'node:path';
import { circuitRelayServer, RELAY_V2_HOP_CODEC, RELAY_V2_STOP_CODEC } from '@libp2p/circuit-relay-v2';
import type { PeerId, Stream } from '@libp2p/interface';
import type { Did } from '../../../identity/did.js';
import { loadRelayIdentity } from '../home.js';
import { createHost, STREAM_WINDOW_BYTES, stopHost } from './host.js';
import { listenOn } from './listen.js';
import { planNetwork } from './plan.js';

export const RELAY_BOUNDS = {
  /** Nodes that can be reached through it at once. */
  reservations: 256,
  connections: 1_024,
  /** In each direction. */
  circuitsPerConnection: 128,
  /** Held for a slow reader, beyond which its circuit is cut. Nodes send at most a window on each of two streams. */
  backlogBytesPerCircuit: 4 * STREAM_WINDOW_BYTES,
} as const;

export interface RelayOptions {
  home: string;
  listen: readonly string[];
  announce?: readonly string[];
  dht: boolean;
}

export interface Relay {
  readonly did: Did;
  readonly addresses: readonly string[];
  close(): Promise<void>;
}

export async function startRelay({ home, listen, announce, dht }: RelayOptions): Promise<Relay> {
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
      // A slot renewed in place keeps the expiry of its first renewal (retimeable-signal), so each is made anew.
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
  // libp2p would hold the slot of a node that has left for two hours.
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

/** When `send` says to wait, the relay queues without limit. Told never to, it fills the stream's buffer, which has one. */
function boundBacklog(stream: Stream): void {
  const send = stream.send.bind(stream);
  stream.maxWriteBufferLength = RELAY_BOUNDS.backlogBytesPerCircuit;
  stream.send = (data) => {
    send(data);
    return true;
  };
}
