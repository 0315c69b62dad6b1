import type { Did } from '../../identity/did.js';
import type { DocId } from '../../protocol/ids.js';
import type { Edit } from '../../state/doc.js';
import type { ChainSummary } from '../../state/summary.js';
import type { Clock } from './clock.js';

export interface TracedRoom {
  readonly id: string;
  summaryOf(chain: DocId): ChainSummary | undefined;
  names(): ReadonlyMap<Did, string>;
}

/** Reports what the commits that this node wrote have ended. No call waits for the network, apart from `close`. */
export interface Tracer {
  /** Call just before a commit's edits are applied, and call the result once they have been. */
  applying(room: TracedRoom, edits: readonly Edit[]): () => void;
  /** Sends what is queued, for a short time at most. It never rejects. */
  close(): Promise<void>;
}

export interface TracerHost {
  readonly did: Did;
  readonly clock: Clock;
  warn(message: string): void;
}

export type StartTracer = (host: TracerHost) => Tracer | undefined;
