/** Dials one address once, and classifies the failure. */
import type { Connection } from '@libp2p/interface';
import { messageOf } from '../../../errors.js';
import type { DialFailure, DialFault } from '../../ports/index.js';
import type { Address } from './address.js';
import type { Host } from './host.js';
import { didOfPeer } from './peer-id.js';

const DIAL_TIMEOUT_MS = 10_000;
/** Part of a failure's text can come from the remote end. */
const MAX_DETAIL_LENGTH = 300;

const FAULT_BY_CODE: Record<string, DialFault> = {
  ECONNREFUSED: 'refused',
  ETIMEDOUT: 'timeout',
  ENETUNREACH: 'no_route',
  EHOSTUNREACH: 'no_route',
  EADDRNOTAVAIL: 'no_route',
  EAFNOSUPPORT: 'no_route',
  ENOTFOUND: 'unknown_host',
  EAI_AGAIN: 'unknown_host',
  EAI_FAIL: 'unknown_host',
};

export type DialOutcome = { connection: Connection } | { failure: DialFailure; isSelf?: boolean };

/**
 * Bypasses libp2p's dial queue, which tries a peer's addresses one after another and gives each dead one 6 s.
 * `attempt` must not be aborted once this has succeeded, since that would destroy the socket.
 */
export async function dial(host: Host, address: Address, attempt: AbortController): Promise<DialOutcome> {
  const steps = new Set<string>();
  const timer = setTimeout(() => attempt.abort(), DIAL_TIMEOUT_MS);
  try {
    const connection = await host.services.parts.transportManager.dial(address.multiaddr, {
      signal: attempt.signal,
      onProgress: ({ type }) => steps.add(type),
    });
    if (!connection.limits) return { connection };
    const detail = 'The relay limits the time or data of a connection. Use `society-node relay`.';
    connection.abort(new Error(detail));
    return { failure: failureAt(address, 'other', detail) };
  } catch (error) {
    const isLate = attempt.signal.aborted;
    const detail = isLate ? `No answer in ${DIAL_TIMEOUT_MS / 1000} s.` : messageOf(error);
    const failure = failureAt(address, faultOf(address, error, steps, isLate), detail);
    // An address with no peer ID turns out to be this node's own only in the handshake.
    return { failure, isSelf: error instanceof Error && error.name === 'InvalidPeerIdError' && /self/.test(detail) };
  } finally {
    clearTimeout(timer);
  }
}

export function failureAt({ multiaddr, peer }: Address, fault: DialFault, detail: string): DialFailure {
  const did = peer && didOfPeer(peer);
  return { address: String(multiaddr), ...(did && { peer: did }), fault, detail: detail.slice(0, MAX_DETAIL_LENGTH) };
}

export function isUnsupportedProtocol(error: unknown): boolean {
  return error instanceof Error && error.name === 'UnsupportedProtocolError';
}

/** libp2p rewraps most errors and keeps only their text, so the fault is inferred from the stages that the dial reached. */
function faultOf(address: Address, error: unknown, steps: ReadonlySet<string>, isLate: boolean): DialFault {
  const text = messageOf(error);
  if (address.isRelayed && !steps.has('circuit-relay:read-connect-response')) return 'relay_unreachable';
  if (isLate) return 'timeout';
  if (/NO_RESERVATION/.test(text)) return 'no_reservation';
  if (/does not match expected remote identity|Expected remote peer/.test(text)) return 'wrong_peer';
  if (address.isRelayed) return 'other';
  if (steps.has('upgrader:encrypt-outbound-connection')) return 'not_a_node';
  return FAULT_BY_CODE[(error as NodeJS.ErrnoException | undefined)?.code ?? ''] ?? 'other';
}
