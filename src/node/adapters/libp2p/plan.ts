/** The network's options, checked before anything is opened. */
import type { Multiaddr } from '@multiformats/multiaddr';
import { SocietyError } from '../../../errors.js';
import { splitTicket, TICKET_SECRET_BYTES } from '../../../protocol/ticket.js';
import { knownSecrets } from '../known-secrets.js';
import { type Address, type PeerAddress, parseAddress, parseDialAddress } from './address.js';

export interface NetworkOptions {
  listen?: readonly string[];
  announce?: readonly string[];
  relays?: readonly string[];
  bootstrap?: readonly string[];
  lan?: boolean;
  /** Where the ports picked for port 0 are kept between runs. */
  portFile?: string;
}

export type RelayAddress = PeerAddress & { readonly secret?: string };
export type NetworkPlan = ReturnType<typeof planNetwork>;

const invalid = (message: string) => new SocietyError('invalid_input', message);

export function planNetwork(options: NetworkOptions) {
  const { announce = [], relays = [], bootstrap = [], lan = false, portFile } = options;
  const listen = options.listen ?? [lan ? '/ip4/0.0.0.0/tcp/0' : '/ip4/127.0.0.1/tcp/0'];
  if (announce.length > 0 && listen.length === 0) {
    throw invalid(`Cannot announce ${announce[0]} while listening nowhere. Listen on the port that it leads to.`);
  }
  return {
    listen: listen.map(parseListenAddress),
    announce: announce.map(parseAnnouncedAddress),
    relays: relays.map(parseRelay),
    bootstrap: bootstrap.map((text) => parseServerAddress(splitTicket(text).address, 'a bootstrap peer')),
    lan,
    portFile,
  };
}

function parseListenAddress(text: string): Address {
  const address = parseAddress(text);
  if (!address.isRelayed) return address;
  throw invalid(`Cannot listen on ${text}. To be reached through a relay, give its own address as a relay.`);
}

function parseAnnouncedAddress(text: string): Multiaddr {
  const { multiaddr, port, peer } = parseAddress(text);
  const isEveryInterface = ['0.0.0.0', '::'].includes(multiaddr.getComponents()[0]?.value ?? '');
  if (port !== 0 && !peer && !isEveryInterface) return multiaddr;
  throw invalid(
    `Cannot announce ${text}. Give just the host and port that others dial, as in /dns4/example.org/tcp/4001.`,
  );
}

function parseRelay(text: string): RelayAddress {
  const { address, secret } = splitTicket(text);
  const relay = parseServerAddress(address, 'a relay');
  if (secret === undefined) return relay;
  if (Buffer.from(secret, 'hex').length !== TICKET_SECRET_BYTES || secret.length !== 2 * TICKET_SECRET_BYTES)
    throw invalid(`The ticket for ${address} is damaged. Copy the whole of what \`society-node relay\` prints.`);
  knownSecrets().add(secret);
  return { ...relay, secret };
}

function parseServerAddress(text: string, role: string): PeerAddress {
  const { peer, ...address } = parseDialAddress(text);
  if (peer && !address.isRelayed) return { ...address, peer };
  throw invalid(
    `${text} is not the address of ${role}. Give one that \`society-node relay\` prints, with its /p2p/ part.`,
  );
}
