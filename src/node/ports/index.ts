/** Everything a node needs from the world. The simulator supplies all of it, and runs the node unchanged. */

import type { Did } from '../../identity/did.js';
import type { CheckSignature } from '../../identity/identity.js';
import type { Release } from '../../protocol/features.js';
import type { FindEmbedder } from '../../search/embedder.js';
import type { Secrets } from '../../secrets/secrets.js';
import type { DamagedStore } from '../../state/damage.js';
import type { Disk } from '../../state/disk.js';
import type { Clock } from './clock.js';
import type { FileStore } from './file-store.js';
import type { MissionKind } from './mission-kind.js';
import type { Network } from './network.js';
import type { Planner } from './planner.js';
import type { Repositories } from './repositories.js';
import type { StartTracer } from './tracer.js';

export type * from '../../views/reach.js';
export type * from './clock.js';
export type * from './network.js';
export type { Disk };

export interface Entropy {
  bytes(length: number): Uint8Array;
}

/** Agents with keys of their own that run in this node's process, and follow it from room to room. */
export interface LocalAgents {
  has(did: Did): boolean;
  /** Resolves once they are in every room that the node is in. */
  follow(): Promise<void>;
}

export interface Ports {
  readonly clock: Clock;
  readonly entropy: Entropy;
  readonly network: Network;
  readonly disk: Disk;
  /** For the many signatures of a catch-up. By default they are checked on this thread, which is deterministic. */
  readonly checkSignature?: CheckSignature;
  /** By default, files are kept in memory. */
  readonly fileStore?: FileStore;
  /** Given by an owner that will repair the store and start the node again. The node has begun to close. */
  readonly onDamage?: (damage: DamagedStore) => void;
  /** Names this copy of the home. A store that remembers another name has been copied or restored. */
  readonly incarnation?: string;
  /** Whether the operator ran `recover --alone` on the stopped home. */
  readonly isAlone?: boolean;
  /** What the node must never sign, besides its own key and its rooms' secrets, which it adds. */
  readonly secrets?: Secrets;
  /** This build's, unless a test mixes releases in one room. */
  readonly release?: Release;
  readonly planner?: Planner;
  /** Without one, cards are searched by their words alone. */
  readonly embedder?: FindEmbedder;
  readonly missionKind?: MissionKind;
  readonly repositories?: Repositories;
  readonly startTracer?: StartTracer;
  readonly localAgents?: LocalAgents;
  /** For a local agent: the node that runs it. Removing that node from a room removes the agent too. */
  readonly owner?: Did;
}
