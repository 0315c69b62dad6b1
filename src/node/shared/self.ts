import type { Did } from '../../identity/did.js';
import type { Identity } from '../../identity/identity.js';
import { RELEASE, type Release } from '../../protocol/features.js';
import type { Entropy, Time } from '../ports/index.js';
import type { Settings } from '../settings.js';
import { randomHex } from './random.js';
import { Twins } from './twins.js';

/** An agent always trusts itself, and one with no list trusts every member. */
export function trusts(agent: Did, list: readonly Did[] | undefined, other: Did): boolean {
  return !list || other === agent || list.includes(other);
}

/** The agent that this node is, in this run of its process. */
export class Self {
  readonly did: Did;
  readonly name: string;
  /** The names of its release's features. */
  readonly features: string[];
  readonly trustList: Did[] | undefined;
  /** Tells this run of the process from earlier ones. */
  readonly boot: string;
  readonly bootedAt: number;
  readonly twins: Twins;
  #beats = 0;

  constructor(
    readonly identity: Identity,
    readonly settings: Settings,
    time: Time,
    entropy: Entropy,
    readonly release: Release = RELEASE,
  ) {
    this.features = Object.keys(release.features);
    this.did = identity.did;
    this.name = settings.name ?? `agent-${this.did.slice(-6)}`;
    this.trustList = Array.isArray(settings.trust) ? settings.trust : undefined;
    this.boot = randomHex(entropy, 6);
    this.bootedAt = Math.floor(time.now());
    this.twins = new Twins(time, this.boot);
  }

  trusts(other: Did): boolean {
    return trusts(this.did, this.trustList, other);
  }

  /** For the header of what this node creates. */
  get trustedCircle(): Did[] | undefined {
    return this.trustList && [...new Set([this.did, ...this.trustList])];
  }

  /** Beats count up across rooms, since a room can be left and joined again within one run. */
  nextBeatCounter(): number {
    return ++this.#beats;
  }
}
