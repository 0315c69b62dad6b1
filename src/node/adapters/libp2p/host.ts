/** The libp2p that nodes and relays have in common, and why each setting differs from its default. */
import './polyfill.js';
import { setTimeout as sleep } from 'node:timers/promises';
import { yamux } from '@chainsafe/libp2p-yamux';
import { identify } from '@libp2p/identify';
import type { Libp2p, MultiaddrConnection, PeerId, ServiceMap } from '@libp2p/interface';
import { tcp } from '@libp2p/tcp';
import type { Multiaddr } from '@multiformats/multiaddr';
import { createLibp2p, type Libp2pOptions, type ServiceFactoryMap } from 'libp2p';
import type { Identity } from '../../../identity/identity.js';
import { BOUNDS, LIMITS } from '../../../protocol/limits.js';
import { endingIn, furthestFirst } from './address.js';
import { noiseEncrypter } from './noise.js';
import { didOfPeer, privateKeyOf } from './peer-id.js';
import { abortWhenSilent, PINGS } from './silence.js';

type Components = Parameters<ServiceFactoryMap<{ parts: unknown }>['parts']>[0];
type Parts = Pick<Components, 'transportManager' | 'addressManager' | 'upgrader' | 'logger'>;
export type Host<Services extends ServiceMap = ServiceMap> = Libp2p<Services & { parts: Parts }>;

export interface HostOptions<Services extends ServiceMap>
  extends Pick<Libp2pOptions, 'transports' | 'connectionGater' | 'connectionManager'> {
  /** Addresses to announce ahead of those that the host listens on. */
  givenOut(): readonly Multiaddr[];
  services: ServiceFactoryMap<Services>;
}

/** Every member of a room may connect at the same moment, and from one machine. */
const MAX_INBOUND_BURST = BOUNDS.liveMembers;
/** Enough for two full rooms, in which every member has dialled this node just as it was dialled itself. */
const MAX_CONNECTIONS = 4 * BOUNDS.liveMembers;
/** Yamux sends a whole window as one piece, which must fit the reader's buffer and holds up every other stream. */
export const STREAM_WINDOW_BYTES = 2 * LIMITS.frameBytes;

/** A service whose only job is to expose components, which libp2p gives to services and not to its users. */
function parts({ transportManager, addressManager, upgrader, logger }: Components): Parts {
  return { transportManager, addressManager, upgrader, logger };
}

/** The host is not yet started, so that handlers are in place before the first connection. `listenOn` opens its ports. */
export async function createHost<Services extends ServiceMap>(
  identity: Identity,
  options: HostOptions<Services>,
): Promise<Host<Services>> {
  const hasUnsoundKey = (peer: PeerId) => didOfPeer(peer) === undefined;
  // The gater is the only hook that is given the transport's connection, below Noise and Yamux.
  const watchAndAdmit = (_peer: PeerId, connection: MultiaddrConnection) => {
    abortWhenSilent(connection);
    writeInOnePiece(connection);
    return false;
  };
  let host: Host<Services> | undefined;
  host = await createLibp2p({
    start: false,
    privateKey: await privateKeyOf(identity),
    // libp2p's own list withholds a public address until AutoNAT confirms it, and that takes several public servers.
    addresses: { announceFilter: () => (host ? ownAddresses(host, options.givenOut()) : []) },
    // Nagle's algorithm would make a round trip take 45 ms.
    transports: [
      tcp({ dialOpts: { noDelay: true }, listenOpts: { noDelay: true }, backlog: MAX_INBOUND_BURST }),
      ...(options.transports ?? []),
    ],
    connectionEncrypters: [noiseEncrypter],
    streamMuxers: [
      yamux({ streamOptions: { maxStreamWindowSize: STREAM_WINDOW_BYTES, maxReadBufferLength: STREAM_WINDOW_BYTES } }),
    ],
    connectionGater: {
      denyInboundEncryptedConnection: hasUnsoundKey,
      denyOutboundEncryptedConnection: hasUnsoundKey,
      denyInboundUpgradedConnection: watchAndAdmit,
      denyOutboundUpgradedConnection: watchAndAdmit,
      ...options.connectionGater,
    },
    connectionMonitor: PINGS,
    connectionManager: {
      maxConnections: MAX_CONNECTIONS,
      inboundConnectionThreshold: MAX_INBOUND_BURST,
      maxIncomingPendingConnections: MAX_INBOUND_BURST,
      // `Dialler` reconnects instead, since it never gives up.
      reconnectRetries: 0,
      ...options.connectionManager,
    },
    services: { identify: identify(), parts, ...options.services } as ServiceFactoryMap<Services & { parts: Parts }>,
  });
  return host;
}

/** Noise sends a length, a ciphertext and a tag. Unless they are joined, each costs a system call and a packet. */
function writeInOnePiece(connection: MultiaddrConnection): void {
  const send = connection.send.bind(connection);
  connection.send = (bytes) => send(bytes.subarray());
}

function ownAddresses(host: Host, givenOut: readonly Multiaddr[]): Multiaddr[] {
  const listening = host.services.parts.transportManager.getAddrs().filter((one) => !/p2p-circuit/.test(String(one)));
  const all = [...givenOut, ...furthestFirst(listening)].map((address) => endingIn(host.peerId, address));
  return [...new Map(all.map((address) => [String(address), address])).values()];
}

/** Private to the libraries, hence all optional. The tests for open handles fail if an upgrade moves them. */
interface LeakedTimers {
  services: { pubsub?: { status?: { heartbeatTimeout?: NodeJS.Timeout } } };
  components?: { addressManager?: { _updatePeerStoreAddresses?: { stop?(): void } } };
}

/** `stop` alone leaves two timers, which would keep the process alive for another second. */
export async function stopHost(host: Host): Promise<void> {
  const { services, components } = host as LeakedTimers;
  const gossipStatus = services.pubsub?.status;
  await host.stop();
  clearTimeout(gossipStatus?.heartbeatTimeout);
  components?.addressManager?._updatePeerStoreAddresses?.stop?.();
  // The peer store's locks end with a timer of 1 ms, which cannot be cancelled.
  await sleep(2);
}
