/** Says why a node hears nobody: it was removed, or the others have a secret that none gives to it. */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import type { Warning } from '../../operations/shapes.js';
import { GONE_AFTER_MS } from '../../rules/swarm/health.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import type { Keyring } from './keyring.js';
import type { Members } from './members.js';

/** Long enough for a key note to come, and for members under another secret to count as gone. */
const SHUT_OUT_AFTER_MS = GONE_AFTER_MS + 1_000;

export class ShutOut {
  /** Connected peers that bring frames which claim a later epoch. Anyone can claim one, so this serves only to explain. */
  readonly ahead = new QuickLRU<Did, true>({ maxSize: 256 });
  readonly #check: Timer;
  #hasTold = false;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly keyring: Keyring,
    private readonly members: Members,
    private readonly roster: Roster,
  ) {
    this.#check = ready.timer();
  }

  get warning(): Warning | undefined {
    const { did, standing } = this.self;
    const { name } = this.keyring.key;
    const warn = (message: string, remedy: string): Warning => ({ code: 'shut_out', message, remedy });
    if (standing.isRevoked(did))
      return warn(
        `This node's key is revoked, so it was removed from "${name}".`,
        'Start with a new home, which has a new key.',
      );
    if (this.members.isOut(did))
      return warn(
        `This node hears nobody in "${name}": it was removed.`,
        `An admin can let it back: society-node room admit ${did}`,
      );

    // Ignore non-members unless no member is connected.
    const counts = (peer: Did): boolean => this.roster.neighbours.size === 0 || this.members.all().has(peer);
    if (![...this.ahead.keys()].some((peer) => !this.roster.isLive(peer) && counts(peer))) return undefined;
    return warn(
      `The peers in "${name}" use a newer secret, and none has given it to this node: it was removed, or its invite is old.`,
      'Ask a member for a new invite.',
    );
  }

  noteAhead(peer: Did): void {
    this.ahead.set(peer, true);
    if (!this.#hasTold) this.#check.within(SHUT_OUT_AFTER_MS);
  }

  /** Gives the notice, once. */
  tick(): void {
    const isDue = this.#check.fires() || this.members.isOut(this.self.did);
    const warning = isDue && !this.#hasTold && this.warning;
    if (!warning) return;
    this.#hasTold = true;
    this.ready.notice('warning', `${warning.message} ${warning.remedy}`);
  }
}
