import { setTimeout as sleep } from 'node:timers/promises';
import type { PeerId } from '@libp2p/interface';
import type { Address } from './address.js';
import type { Link } from './link.js';
import type { Stack } from './stack.js';

const MIN_BACKOFF_MS = 50;
const MAX_BACKOFF_MS = 1_000;

/** libp2p gives up on a peer that has been away for 40 s. This never does, until `signal` aborts. */
export async function keepDialling(
  stack: Stack,
  address: Address,
  linkTo: (peer: PeerId) => Link | undefined,
  signal: AbortSignal,
): Promise<void> {
  let peer = address.peer;
  for (let backoffMs = MIN_BACKOFF_MS; !signal.aborted; backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS)) {
    try {
      if (!peer || !linkTo(peer)) peer = (await stack.dial(address.multiaddr)).remotePeer;
      const connectedAtMs = performance.now();
      await linkTo(peer)?.ended;
      // A peer that hangs up at once is backed off from like one that never answers.
      if (performance.now() - connectedAtMs > MAX_BACKOFF_MS) backoffMs = MIN_BACKOFF_MS;
    } catch (error) {
      if (isSelf(error)) return;
    }
    // Jitter keeps two nodes that dial each other from colliding again and again.
    await sleep(backoffMs * (0.5 + Math.random() / 2), undefined, { signal }).catch(() => 'aborted');
  }
}

/** An address with no peer ID turns out to be this node's own only in the handshake. */
function isSelf(error: unknown): boolean {
  return error instanceof Error && error.name === 'InvalidPeerIdError' && error.message.includes('self');
}
