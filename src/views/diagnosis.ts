/** Puts what the network and the rooms know into words: why a peer cannot be reached, or a room is empty. */

import type { Did } from '../identity/did.js';
import { agentLabel } from '../identity/names.js';
import type { Finding } from '../operations/rooms.js';
import type { Warning } from '../operations/shapes.js';
import { counted } from '../protocol/counted.js';
import { TICKET_FAULTS } from '../protocol/ticket.js';
import type { DialFailure, DialFault, Reach } from './reach.js';

const LOOPBACK = /^\/(ip4\/127\.|ip6\/::1\/|dns[46]?\/localhost\/)/;
const BE_REACHABLE =
  'For a LAN, restart with --lan or --listen /ip4/0.0.0.0/tcp/4001. From behind NAT, add --relay TICKET, where ' +
  'society-node relay runs on a host that both sides can reach. Then print a new invite.';

const FAULTS: Record<DialFault, [cause: string, remedy: string]> = {
  refused: ['nothing listens there', 'Start that node, or ask for its present address or a new invite.'],
  timeout: [
    'nothing answers',
    'The machine is off, or a firewall or NAT drops the connection. Open its port, or have it use --relay.',
  ],
  no_route: [
    'there is no route to that network',
    "Check this machine's connection. A private address works only on its own LAN; elsewhere, that node needs --relay.",
  ],
  unknown_host: ['its host name does not resolve', "Check the name, and this machine's DNS."],
  not_a_node: ['what listens there is no node', 'Check the port. It is the one in the addresses that the node prints.'],
  wrong_peer: ['a node with another key answers there', 'Ask for its present address or a new invite.'],
  relay_unreachable: ['its relay cannot be reached', 'Check that society-node relay runs, and that its port is open.'],
  no_reservation: ['it has no slot on that relay', "Check that it runs, with --relay and that relay's ticket."],
  ...TICKET_FAULTS,
  other: ['the connection failed', 'Check that both nodes run, on releases that speak the same protocol.'],
};

/** What is known of one room. */
export interface RoomFacts {
  readonly name: string;
  readonly isPrivate: boolean;
  readonly topic: string;
  /** The other live members, each with the direction in which trust is lacking, if it is. */
  readonly peers: readonly { did: Did; name: string; distrust?: 'ours' | 'theirs' }[];
  readonly shutOut: Warning | undefined;
  /** Whether there is an address to dial for it. */
  readonly hasLeads: boolean;
}

export function reachabilityWarnings(addresses: readonly string[]): Warning[] {
  if (!addresses.every((address) => LOOPBACK.test(address))) return [];
  const message =
    addresses.length === 0
      ? 'This node listens nowhere, so no other can dial it.'
      : 'This node listens on loopback alone, so only nodes on this machine can dial it.';
  return [{ code: 'loopback_only', message, remedy: BE_REACHABLE }];
}

export function addressFindings(addresses: readonly string[], { relays, failures }: Reach): Finding[] {
  const warnings = reachabilityWarnings(addresses).map((warning): Finding => ({ level: 'warning', ...warning }));
  const reachable: Finding = {
    level: 'ok',
    code: 'listening',
    message: `Others can dial this node at ${addresses[0]}.`,
  };
  const slots = relays.map(({ address, isReserved }): Finding => {
    if (isReserved) return { level: 'ok', code: 'relay', message: `It has a slot on the relay ${address}.` };
    const { fault } = failures.find((one) => one.address === address && one.fault in TICKET_FAULTS) ?? {};
    if (fault) {
      const [cause, remedy] = FAULTS[fault];
      return { level: 'problem', code: fault, message: `It has no slot on the relay ${address}: ${cause}.`, remedy };
    }
    const remedy = 'Check that society-node relay runs there, that its port is open, and that it is not full.';
    return { level: 'problem', code: 'no_relay_slot', message: `It has no slot on the relay ${address}.`, remedy };
  });
  return [...(warnings.length > 0 ? warnings : [reachable]), ...slots];
}

/**
 * Of one peer's addresses, those on loopback are left out if it has others: from elsewhere they are bound to fail.
 * A refused ticket is left out too, since it is reported with its relay's slot.
 */
export function withoutForegone(failures: readonly DialFailure[]): DialFailure[] {
  const elsewhere = new Set(failures.filter(({ address }) => !LOOPBACK.test(address)).map(({ peer }) => peer));
  return failures
    .filter(({ fault }) => !(fault in TICKET_FAULTS))
    .filter(({ address, peer }) => !peer || !LOOPBACK.test(address) || !elsewhere.has(peer));
}

export function failureFinding(failure: DialFailure, name: string | undefined, level: Finding['level']): Finding {
  const { address, peer, fault, detail } = failure;
  const [cause, remedy] = FAULTS[fault];
  const who = peer ? agentLabel({ name, did: peer }) : name;
  const message = `Cannot reach ${who ? `${who} at ` : ''}${address}: ${cause}${fault === 'other' ? ` (${detail})` : ''}.`;
  const elsewhere =
    ' A loopback address works only on the machine that it came from: elsewhere, that node needs --lan or --relay.';
  return { level, code: fault, message, remedy: LOOPBACK.test(address) ? remedy + elsewhere : remedy };
}

function whyEmpty(room: RoomFacts, { connections, failures, discovery }: Reach): Warning {
  const empty = (code: string, cause: string, remedy: string): Warning => ({
    code,
    message: `"${room.name}" is empty: ${cause}.`,
    remedy,
  });
  if (connections.some(({ topics }) => topics.includes(room.topic))) {
    const remedy = 'They may have been removed, or have an old invite. Run society-node doctor there.';
    return empty('no_secret', 'the peers that ask for it have not shown its secret', remedy);
  }
  if (room.hasLeads && failures.length > 0)
    return empty('unreachable', 'no address that this node has for it answers', 'See why each failed.');
  if (connections.some(({ topics }) => topics.length > 0)) {
    const remedy = room.isPrivate
      ? "Give them this room's invite. Joining by its name leads to an open room of that name, which is another room."
      : 'Check that both spell its name alike, capitals included. A private room of that name needs its invite.';
    return empty('other_rooms', 'the connected peers are in other rooms', remedy);
  }
  if (discovery.length > 0) {
    const remedy = 'The others need the same --lan or --bootstrap. Guest Wi-Fi, VPNs and containers often block mDNS.';
    return empty('none_found', `no member has been found through the ${discovery.join(' or ').toUpperCase()}`, remedy);
  }
  if (room.hasLeads) return empty('dialling', 'its addresses are still being dialled', 'Try again in ten seconds.');
  const remedy = 'Give someone its invite (society-node room invite), or start with --peer, --lan or --bootstrap.';
  return empty('nobody_to_dial', 'this node knows no address of a member, and none has dialled it', remedy);
}

export function roomFindings(room: RoomFacts, reach: Reach): Finding[] {
  const { name, peers } = room;
  if (room.shutOut) return [{ level: 'problem', ...room.shutOut }];
  if (peers.length === 0) {
    const why = whyEmpty(room, reach);
    return [{ level: why.code === 'nobody_to_dial' ? 'warning' : 'problem', ...why }];
  }
  const count = counted(peers.length, 'other member');
  const distrusted = peers.flatMap(({ did, name: peer, distrust }): Finding[] => {
    if (!distrust) return [];
    const [message, remedy] =
      distrust === 'ours'
        ? [`This node does not trust ${peer}, so they share no work in "${name}".`, `Add --trust ${did}.`]
        : [
            `${peer} does not trust this node, so they share no work in "${name}".`,
            "Ask them to --trust this node's DID.",
          ];
    return [{ level: 'warning', code: 'not_trusted', message, remedy }];
  });
  return [{ level: 'ok', code: 'room', message: `"${name}" has ${count} live.` }, ...distrusted];
}
