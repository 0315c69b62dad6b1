import type { Did } from '../identity/did.js';
import type { Identity } from '../identity/identity.js';
import type { Reputations } from '../rules/swarm/eligibility.js';
import type { Failing } from '../rules/swarm/failing.js';
import type { Secrets } from '../secrets/secrets.js';
import type { Store } from '../state/store.js';
import type { Events } from './events.js';
import type { CitationChecker } from './ports/citation-checker.js';
import type { Clock, Entropy, LocalAgents, Network } from './ports/index.js';
import type { Planner } from './ports/planner.js';
import type { Pool } from './service/card-search.js';
import type { Settings } from './settings.js';
import type { Watch } from './shared/watch.js';

/** What every part of a running node shares. Each part declares the few fields that it uses. */
export interface Context {
  readonly identity: Identity;
  /** Tells this run of the process from earlier ones. */
  readonly boot: string;
  readonly bootedAt: number;
  readonly settings: Settings & { readonly name: string };
  readonly clock: Clock;
  readonly entropy: Entropy;
  readonly network: Network;
  readonly store: Store;
  readonly events: Events;
  readonly watch: Watch;
  readonly secrets: Secrets;
  readonly planner?: Planner;
  readonly citationChecker?: CitationChecker;
  readonly localAgents?: LocalAgents;
  /** Aborted when the node begins to close. */
  readonly closing: AbortSignal;
  readonly reputation: Reputations & { failingOf(agent: Did, boot: string): Failing | undefined };
  readonly cards: Pick<Pool, 'relevantTo'>;
}

export function trustListOf({ trust }: Pick<Settings, 'trust'>): Did[] | undefined {
  return Array.isArray(trust) ? trust : undefined;
}

/** For the header of what this node creates. */
export function trustedCircle({ identity, settings }: Pick<Context, 'identity' | 'settings'>): Did[] | undefined {
  const list = trustListOf(settings);
  return list && [...new Set([identity.did, ...list])];
}

/** An agent always trusts itself, and one with no list trusts every member. */
export function trusts(agent: Did, list: readonly Did[] | undefined, other: Did): boolean {
  return !list || other === agent || list.includes(other);
}

export function isTrusted({ identity, settings }: Pick<Context, 'identity' | 'settings'>, other: Did): boolean {
  return trusts(identity.did, trustListOf(settings), other);
}

export function randomHex(entropy: Entropy, bytes: number): string {
  return Buffer.from(entropy.bytes(bytes)).toString('hex');
}

export function randomUint32(entropy: Entropy): number {
  return Buffer.from(entropy.bytes(4)).readUInt32BE();
}

/** In [0, 1). */
export function randomShare(entropy: Entropy): number {
  return randomUint32(entropy) / 2 ** 32;
}
