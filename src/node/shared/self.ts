import type { Did } from '../../identity/did.js';
import type { Identity } from '../../identity/identity.js';
import { RELEASE, type Release } from '../../protocol/features.js';
import { Standing } from '../../rules/members/standing.js';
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
  trustList: Did[] | undefined;
  /** What one room's statements say. See `inRoom`. */
  standing = new Standing();
  /** Tells this run of the process from earlier ones. */
  readonly boot: string;
  readonly bootedAt: number;
  readonly twins: Twins;
  private readonly beats = { count: 0 };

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

  /** The same agent, with a standing and a trust list of its own, so that one room's admins have no say in another. */
  inRoom(): Self {
    return Object.create(this);
  }

  /** A key that replaces a trusted one is trusted. */
  follow(standing: Standing): void {
    const { trust } = this.settings;
    this.standing = standing;
    if (Array.isArray(trust)) this.trustList = [...new Set([...trust, ...standing.holdersOf(trust)])];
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
    return ++this.beats.count;
  }
}
