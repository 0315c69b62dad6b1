/** A node shows its ticket before it reserves a slot. The connection has proved the relay's key, so no other sees it. */
import { timingSafeEqual } from 'node:crypto';
import type { Connection, PeerId } from '@libp2p/interface';
import { byteStream } from '@libp2p/utils';
import { TICKET_SECRET_BYTES } from '../../../protocol/ticket.js';
import { isUnsupportedProtocol } from './dial.js';
import type { Host } from './host.js';

const TICKET_PROTOCOL = '/society/relay-ticket/1.0.0';
const TIMEOUT_MS = 10_000;

/** Resolves once the relay has taken note. Whether it was enough shows in the answer to the reservation. */
export async function showTicket(connection: Connection, secret: string): Promise<void> {
  const options = { signal: AbortSignal.timeout(TIMEOUT_MS) };
  // Another kind of relay asks for none.
  const stream = await connection
    .newStream(TICKET_PROTOCOL, options)
    .catch((error: unknown) => (isUnsupportedProtocol(error) ? undefined : Promise.reject(error)));
  if (!stream) return;
  try {
    const bytes = byteStream(stream);
    await bytes.write(Buffer.from(secret, 'hex'), options);
    await bytes.read({ bytes: 1, ...options });
    await stream.close(options);
  } catch (error) {
    stream.abort(error as Error);
    throw error;
  }
}

export function checkTickets(host: Host, secret: string, shown: (peer: PeerId, isValid: boolean) => void) {
  return host.handle(TICKET_PROTOCOL, async (stream, { remotePeer }) => {
    const options = { signal: AbortSignal.timeout(TIMEOUT_MS) };
    const bytes = byteStream(stream);
    const offered = await bytes.read({ bytes: TICKET_SECRET_BYTES, ...options });
    shown(remotePeer, timingSafeEqual(offered.subarray(), Buffer.from(secret, 'hex')));
    await bytes.write(Uint8Array.of(0), options);
    await stream.close(options);
  });
}
