import type { Did } from '../../identity/did.js';
import type { ClaimBody } from '../../protocol/claim.js';
import type { LogId } from '../../protocol/ids.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Signer } from '../../protocol/signer.js';
import type { LedgerView } from '../log/ledger.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import type { Slots } from './slots.js';

/** Gives each leader that asks a standing claim for this node's workers. Beats say how many steps to grant under it. */
export class StandingClaims {
  readonly #answers: RateLimiter;
  readonly #confirmations: RateLimiter;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly slots: Slots,
  ) {
    this.#answers = new RateLimiter(ready.time, BOUNDS.standingClaims);
    this.#confirmations = new RateLimiter(ready.time, BOUNDS.followingAnswers);
  }

  /** Anyone can ask in a leader's name, so the claim goes to that leader and not to the sender. */
  answer(leader: Did): void {
    const { self, signer, slots } = this;
    if (slots.pools.size === 0 || leader === self.did || !self.trusts(leader) || self.twins.mustHold) return;
    // A request may overtake its leader's first beat. Invented leaders look the same, so all of those share one limit.
    if (!this.#answers.take(this.roster.isLive(leader) ? leader : '')) return;
    const capabilities = slots.capabilitiesWith(self.settings.capabilities);
    const claim: ClaimBody = { by: self.did, room: signer.room, leader, capabilities };
    this.ready.send(leader, { type: 'claim', claim: signer.sign('claim', claim) });
  }

  /** Tells a leader in which of these logs a grant would reach this node, which must hold each up to its `seq`. */
  confirm(leader: Did, wanted: readonly (readonly [log: LogId, seq: number])[]): void {
    const { self, ledger } = this;
    if (leader === self.did || !this.roster.isLive(leader) || !this.#confirmations.take(leader)) return;
    const logs = wanted.flatMap(([log, seq]) => {
      const state = ledger.stateOf(log);
      const isUnfollowed = state === 'quarantined' || state === 'pruned' || ledger.abandonments.of(log);
      return !isUnfollowed && seq <= (ledger.logs.head(log)?.seq ?? -1) ? log : [];
    });
    if (logs.length > 0) this.ready.send(leader, { type: 'following', by: self.did, logs });
  }
}
