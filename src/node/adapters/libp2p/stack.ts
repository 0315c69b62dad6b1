/** How libp2p is put together, and why each setting differs from its default. */
import './polyfill.js';
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { noise } from '@chainsafe/libp2p-noise';
import { yamux } from '@chainsafe/libp2p-yamux';
import { type GossipSub, gossipsub, StrictNoSign } from '@libp2p/gossipsub';
import { identify } from '@libp2p/identify';
import type { Libp2p, PeerId } from '@libp2p/interface';
import { tcp } from '@libp2p/tcp';
import { createLibp2p } from 'libp2p';
import type { Identity } from '../../../identity/identity.js';
import { LIMITS } from '../../../protocol/limits.js';
import { parseAddress } from './address.js';
import { didOfPeer, privateKeyOf } from './peer-id.js';

export type Stack = Libp2p<{ pubsub: GossipSub }>;

/** Per peer. Also the largest gossipsub RPC, since one that answers a request for missed gossip holds many frames. */
const GOSSIP_BUFFER_BYTES = 16 * LIMITS.frameBytes;
/** A whole room may arrive at once, and from one host. */
const ARRIVALS_AT_ONCE = 256;
/** Yamux sends a whole window as one piece, which must fit the reader's buffer and holds up every other stream. */
const STREAM_WINDOW_BYTES = 2 * LIMITS.frameBytes;
const MESSAGE_ID_BYTES = 20;

function gossipService() {
  return gossipsub({
    // What travels is sealed and signed already, and signing it again would quarter the throughput.
    globalSignaturePolicy: StrictNoSign,
    msgIdFn: ({ data }) => createHash('sha256').update(data).digest().subarray(0, MESSAGE_ID_BYTES),
    allowPublishToZeroTopicPeers: true,
    fallbackToFloodsub: false,
    tagMeshPeers: false,
    maxOutboundBufferSize: GOSSIP_BUFFER_BYTES,
    maxInboundDataLength: GOSSIP_BUFFER_BYTES,
    // Agents often share a machine, and one that restarts has forgotten the back-offs that it would be punished over.
    scoreParams: { IPColocationFactorWeight: 0, behaviourPenaltyWeight: 0 },
    // A neighbour outside the mesh may have no other path, as in a star, so all of them hear what they missed.
    gossipFactor: 1,
    // Below this, telling a peer not to send a message costs as much as getting it twice.
    idontwantMinDataSize: 16 * 1024,
  });
}

/** Not yet started, so that handlers are in place before the first connection. */
export async function createStack(identity: Identity, listen: readonly string[]): Promise<Stack> {
  const isNoAgent = (peer: PeerId) => didOfPeer(peer) === undefined;
  return createLibp2p({
    start: false,
    privateKey: await privateKeyOf(identity),
    addresses: { listen: listen.map((address) => parseAddress(address).multiaddr.toString()) },
    // Nagle's algorithm would make a round trip take 45 ms.
    transports: [tcp({ dialOpts: { noDelay: true }, listenOpts: { noDelay: true } })],
    connectionEncrypters: [noise()],
    streamMuxers: [
      yamux({ streamOptions: { maxStreamWindowSize: STREAM_WINDOW_BYTES, maxReadBufferLength: STREAM_WINDOW_BYTES } }),
    ],
    connectionGater: { denyInboundEncryptedConnection: isNoAgent, denyOutboundEncryptedConnection: isNoAgent },
    connectionManager: {
      inboundConnectionThreshold: ARRIVALS_AT_ONCE,
      maxIncomingPendingConnections: ARRIVALS_AT_ONCE,
    },
    services: { identify: identify(), pubsub: gossipService() },
  });
}

/** Private to the libraries, hence all optional. A test notices if an upgrade moves them. */
interface ForgottenTimers {
  services: { pubsub: { status?: { heartbeatTimeout?: NodeJS.Timeout } } };
  components?: { addressManager?: { _updatePeerStoreAddresses?: { stop?(): void } } };
}

/** `stop` alone leaves two timers, which would keep the process alive for another second. */
export async function stopStack(stack: Stack): Promise<void> {
  const { services, components } = stack as ForgottenTimers;
  const gossipStatus = services.pubsub.status;
  await stack.stop();
  clearTimeout(gossipStatus?.heartbeatTimeout);
  components?.addressManager?._updatePeerStoreAddresses?.stop?.();
  // The peer store's locks end with a timer of 1 ms, which nothing can reach.
  await sleep(2);
}
