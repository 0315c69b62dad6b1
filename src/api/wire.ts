/** What the HTTP server and its client agree on, beyond the operations table. */
import { type ErrorCode, messageOf, SocietyError } from '../errors.js';
import type { SocietyEvent } from '../operations/events.js';
import type { HeldStep } from '../operations/shapes.js';
import { withoutInvites } from '../protocol/invite-text.js';
import { formatBytes, LIMITS } from '../protocol/limits.js';

/** JSON spends up to six bytes on one byte of text, and the largest memo must fit whatever it holds. */
export const MAX_BODY_BYTES = 6.25 * LIMITS.contentBytes;

/** Any port is accepted, so that a tunnel works. */
export const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

export const SESSION_HEADER = 'Society-Session';

export interface WireError {
  code: ErrorCode;
  message: string;
}

export type Hello = { type: 'hello'; did: string; addresses: string[] };
export type EventMessage = Hello | SocietyEvent;
export type SessionMessage = { type: 'session'; session: string };

export type WorkerMessage = { type: 'worker'; worker: string };
/** A run is one call of a remote worker's handler. */
export type RunMessage =
  { type: 'step'; run: string; step: HeldStep } | { type: 'abort'; run: string; reason: WireError };

export function toWireError(thrown: unknown, otherwise: ErrorCode = 'internal'): WireError {
  return { code: thrown instanceof SocietyError ? thrown.code : otherwise, message: withoutInvites(messageOf(thrown)) };
}

export function fromWireError({ code, message }: WireError): SocietyError {
  return new SocietyError(code, message);
}

export function bodyTooLarge(): SocietyError {
  return new SocietyError(
    'too_large',
    `A request is limited to ${formatBytes(MAX_BODY_BYTES)}, and each memo or artifact in it to ` +
      `${formatBytes(LIMITS.contentBytes)}. Send less at once.`,
  );
}
