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

/** One run of the node's process. */
export class Run {
  /** Tells it from earlier ones. */
  readonly boot: string;
  readonly bootedAt: number;
  readonly twins: Twins;
  #beats = 0;

  constructor(time: Time, entropy: Entropy) {
    this.boot = randomHex(entropy, 6);
    this.bootedAt = Math.floor(time.now());
    this.twins = new Twins(time, this.boot);
  }

  /** Beats count up across rooms, since a room can be left and joined again within one run. */
  nextBeatCounter(): number {
    return ++this.#beats;
  }
}

/** The agent that this node is. Each room has its own, so that one room's admins have no say in whom it trusts in another. */
export class Self {
  readonly did: Did;
  readonly name: string;
  /** The names of its release's features. */
  readonly features: string[];
  readonly boot: string;
  readonly bootedAt: number;
  readonly twins: Twins;
  trustList: Did[] | undefined;
  /** What its room's statements say. The node's own `Self`, which is in no room, has none. */
  standing = new Standing();

  constructor(
    readonly identity: Identity,
    readonly settings: Settings,
    readonly run: Run,
    readonly release: Release = RELEASE,
  ) {
    this.features = Object.keys(release.features);
    this.did = identity.did;
    this.name = settings.name ?? `agent-${this.did.slice(-6)}`;
    this.trustList = Array.isArray(settings.trust) ? settings.trust : undefined;
    this.boot = run.boot;
    this.bootedAt = run.bootedAt;
    this.twins = run.twins;
  }

  inRoom(): Self {
    return new Self(this.identity, this.settings, this.run, this.release);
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
}
