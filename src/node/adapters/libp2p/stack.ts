/** What an agent's node adds to a host, and why each setting differs from its default. */
import './polyfill.js';
import { createHash } from 'node:crypto';
import { circuitRelayTransport } from '@libp2p/circuit-relay-v2';
import { dcutr } from '@libp2p/dcutr';
import { type GossipSub, gossipsub, StrictNoSign } from '@libp2p/gossipsub';
import type { Multiaddr } from '@multiformats/multiaddr';
import type { Identity } from '../../../identity/identity.js';
import { LIMITS } from '../../../protocol/limits.js';
import { createHost, type Host } from './host.js';
import type { NetworkPlan } from './plan.js';
import { batchWindowUpdates } from './window-updates.js';

export type Stack = Host<{ pubsub: GossipSub }>;

/** Per peer. Also the largest gossipsub RPC, since one that answers a request for missed gossip holds many frames. */
const GOSSIP_BUFFER_BYTES = 16 * LIMITS.frameBytes;
const MESSAGE_ID_BYTES = 20;

const gossipService = () =>
  gossipsub({
    // Frames are already encrypted and signed, and signing them again would quarter the throughput.
    globalSignaturePolicy: StrictNoSign,
    msgIdFn: ({ data }) => createHash('sha256').update(data).digest().subarray(0, MESSAGE_ID_BYTES),
    allowPublishToZeroTopicPeers: true,
    fallbackToFloodsub: false,
    tagMeshPeers: false,
    maxOutboundBufferSize: GOSSIP_BUFFER_BYTES,
    maxInboundDataLength: GOSSIP_BUFFER_BYTES,
    // Agents often share a machine, and one that restarts has forgotten the back-offs that it would be punished over.
    scoreParams: { IPColocationFactorWeight: 0, behaviourPenaltyWeight: 0 },
    // A node gets each message once from each mesh peer. Four are enough (the default is six), since both gossip and sync repair a loss.
    D: 4,
    Dlo: 3,
    // A neighbour outside the mesh may have no other path, as in a star, so every one is told of recent messages.
    gossipFactor: 1,
    // The default tells of each message three times, to make up for telling only some neighbours each time.
    mcacheGossip: 1,
    // Below this, telling a peer not to send a message costs as much as getting it twice.
    idontwantMinDataSize: 16 * 1024,
  });

export async function createStack(
  identity: Identity,
  { announce, relays, bootstrap }: NetworkPlan,
  relayedAddresses: () => Multiaddr[] = () => [],
): Promise<Stack> {
  const dht = bootstrap.length > 0 ? (await import('./dht.js')).dhtClientServices(bootstrap) : {};
  const stack = await createHost(identity, {
    givenOut: () => [...relayedAddresses(), ...announce],
    // Reserve on all relays at once, because the first reservation to succeed discards those that are queued behind it.
    transports: [circuitRelayTransport({ reservationConcurrency: Math.max(1, relays.length) })],
    services: { pubsub: gossipService(), dcutr: dcutr(), ...dht },
  });
  stack.use((stream, connection, next) => {
    batchWindowUpdates(stream);
    return next(stream, connection);
  });
  return stack;
}
