import type { Did } from '../../identity/did.js';
import type { DocId } from '../../protocol/ids.js';
import type { StepNode } from '../../rules/chain/graph.js';
import { RUN_ONLY } from '../../rules/swarm/commands.js';
import { missingCapabilities } from '../../rules/swarm/eligibility.js';
import type { ChainDoc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import type { Outbox } from './outbox.js';
import type { Slots } from './slots.js';

const CLAIM_AGAIN_MS = 5_000;

/** One standing claim serves a node's workers for the whole of a chain. Beats say how many steps to grant under it. */
export class StandingClaims {
  isLeaving = false;
  /** Chains in which a claim is on its way, or was refused by this run of the leader. */
  readonly #claiming = new Set<DocId>();
  readonly #again: Timer;
  #capabilities = '';

  constructor(
    ready: Ready,
    private readonly self: Self,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly outbox: Outbox,
    private readonly slots: Slots,
  ) {
    this.#again = ready.timer();
  }

  /** In every chain, or in those of one leader who has just come or restarted. */
  claimAll(leader?: Did): void {
    // A chain that had nothing for the named commands may have steps for a handler that has come since.
    const capabilities = JSON.stringify(this.slots.capabilitiesWith([]));
    if (capabilities !== this.#capabilities) this.#claiming.clear();
    this.#capabilities = capabilities;
    for (const doc of this.ledger.unfinishedChains()) {
      if (leader && this.ledger.leaderOf(doc.log) !== leader) continue;
      if (leader) this.#claiming.delete(doc.id);
      this.claim(doc);
    }
  }

  claim(doc: ChainDoc): void {
    const { did, boot, settings } = this.self;
    const chain = doc.state;
    if (chain.finished) this.#claiming.delete(doc.id);
    if (chain.finished || this.isLeaving || this.slots.pools.size === 0 || this.#claiming.has(doc.id)) return;
    const capabilities = this.slots.capabilitiesWith(settings.capabilities);
    const claimed = chain.claims.get(did)?.capabilities;
    const isCovered = claimed && capabilities.every((capability) => claimed.includes(capability));
    if (isCovered && claimed.includes(RUN_ONLY) === capabilities.includes(RUN_ONLY)) return;

    const leader = this.ledger.leaderOf(doc.log) as Did;
    if (!this.roster.isLive(leader) || !this.self.trusts(leader)) return;
    this.#claiming.add(doc.id);
    const suits = (node: StepNode): boolean =>
      Boolean(node.spec.steps ?? node.spec.expands) || missingCapabilities(node, capabilities).length === 0;
    if (![...chain.plan.values()].some(suits)) return;

    this.outbox.send(
      doc,
      { type: 'claim', capabilities, boot, standing: true },
      {
        resolve: () => this.#claiming.delete(doc.id),
        reject: ({ code }) => {
          // `not_found` comes from a leader that has pruned the chain, whose end this node missed.
          // A leader may not have heard yet that this key has replaced another.
          if (code === 'not_found' || (code === 'not_eligible' && !this.self.standing.isSuccessor(did))) return;
          this.#claiming.delete(doc.id);
          this.#again.within(CLAIM_AGAIN_MS);
        },
      },
    );
  }

  tick(): void {
    if (this.#again.fires()) this.claimAll();
  }
}
