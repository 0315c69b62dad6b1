/**
 * js-libp2p's Yamux answers every data frame with a window update, which doubles the packets that are encrypted, sent
 * and read. This waits until half the window is used, as other implementations do. A sender blocks only when the
 * whole window is used, so it never waits for an update that is being delayed.
 */
import type { Stream } from '@libp2p/interface';

/** Private to the library, hence all optional. If an upgrade moves them, the test that counts updates fails. */
interface YamuxStream {
  state?: number;
  recvWindow?: number;
  recvWindowCapacity?: number;
  sendWindowUpdate?(): void;
}

/** In any earlier state an update also carries the stream's handshake. */
const ESTABLISHED = 3;

export function batchWindowUpdates(stream: Stream): void {
  const yamux = stream as YamuxStream;
  const send = yamux.sendWindowUpdate?.bind(stream);
  if (!send) return;
  yamux.sendWindowUpdate = () => {
    const { state, recvWindow = Number.POSITIVE_INFINITY, recvWindowCapacity = 0 } = yamux;
    if (state !== ESTABLISHED || recvWindowCapacity <= recvWindow / 2) send();
  };
}
