/**
 * Caps the bytes that a relay sends each second, over all its circuits together, since keys cost nothing and a cap for each
 * peer would bound nothing. Circuits take turns in small pieces, so a large transfer does not make the others fall silent.
 */
import type { Stream } from '@libp2p/interface';

const PIECE_BYTES = 16 * 1024;
const TICK_MS = 20;

interface Backlog {
  readonly chunks: Uint8Array[];
  bytes: number;
  send(piece: Uint8Array): void;
  /** Called once nothing waits. */
  readonly drained: (() => void)[];
}

export class Pacer {
  /** In the order of their turns. */
  readonly #waiting = new Set<Backlog>();
  #credit: number;
  #creditedAt = performance.now();
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly bytesPerSecond: number,
    /** A circuit is reset once this much waits in it, for its turn or for a slow reader. */
    private readonly maxBacklogBytes: number,
    private readonly onCapped: () => void,
  ) {
    this.#credit = bytesPerSecond;
  }

  pace(stream: Stream, onSent: (bytes: number) => void): void {
    const [send, close] = [stream.send.bind(stream), stream.close.bind(stream)];
    const backlog: Backlog = {
      chunks: [],
      bytes: 0,
      drained: [],
      send(piece) {
        if (stream.writeStatus === 'closing' || stream.writeStatus === 'closed') return;
        onSent(piece.length);
        try {
          send(piece);
        } catch (error) {
          // The connection below has failed. This may run in a timer, where nothing else would catch that.
          stream.abort(error as Error);
        }
      },
    };
    stream.addEventListener('close', () => this.#clear(backlog));
    stream.send = (data) => {
      if (stream.status !== 'open') return send(data);
      if (backlog.bytes + stream.writeBufferLength + data.byteLength > this.maxBacklogBytes) {
        stream.abort(new Error('Too much waits in this circuit.'));
        return true;
      }
      backlog.chunks.push(data.subarray());
      backlog.bytes += data.byteLength;
      this.#waiting.add(backlog);
      this.#run();
      // On false, libp2p's relay would queue without limit.
      return true;
    };
    stream.close = async (options) => {
      if (this.#waiting.has(backlog)) await new Promise<void>((resolve) => backlog.drained.push(resolve));
      return close(options);
    };
  }

  stop(): void {
    for (const backlog of this.#waiting) this.#clear(backlog);
    clearTimeout(this.#timer);
  }

  #run(): void {
    if (this.#timer) return;
    const now = performance.now();
    const earned = ((now - this.#creditedAt) * this.bytesPerSecond) / 1_000;
    this.#credit = Math.min(this.bytesPerSecond, this.#credit + earned);
    this.#creditedAt = now;
    // A backlog that is added again during the loop comes round again.
    for (const backlog of this.#waiting) {
      if (this.#credit < 1) break;
      const chunk = backlog.chunks.shift() as Uint8Array;
      const piece = chunk.subarray(0, this.#waiting.size > 1 ? PIECE_BYTES : Math.floor(this.#credit));
      if (piece.length < chunk.length) backlog.chunks.unshift(chunk.subarray(piece.length));
      backlog.bytes -= piece.length;
      this.#credit -= piece.length;
      this.#waiting.delete(backlog);
      backlog.send(piece);
      if (backlog.chunks.length > 0) this.#waiting.add(backlog);
      else this.#clear(backlog);
    }
    if (this.#waiting.size === 0) return;
    this.onCapped();
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#run();
    }, TICK_MS);
  }

  #clear(backlog: Backlog): void {
    this.#waiting.delete(backlog);
    backlog.chunks.length = backlog.bytes = 0;
    for (const resolve of backlog.drained.splice(0)) resolve();
  }
}
