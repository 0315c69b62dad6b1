/** Moves the chains that this node leads: applies the rules, keeps leases in step with attempts, and grants what is ready. */

import TinyQueue from 'tinyqueue';
import type { Did } from '../../identity/did.js';
import { attachmentsOf } from '../../protocol/content.js';
import type { DocId, LogId } from '../../protocol/ids.js';
import { attachmentsOfResult } from '../../protocol/intents.js';
import type { Beat, GrantRef } from '../../protocol/messages.js';
import { expire, grant, isLive, regain, timeOut, timeoutOf } from '../../rules/chain/attempts.js';
import { holdOnChain } from '../../rules/chain/budget.js';
import { Draft, type Moment } from '../../rules/chain/draft.js';
import { askAtGates } from '../../rules/chain/gates.js';
import { costsNothing, type StepNode } from '../../rules/chain/graph.js';
import { waitsForPerson } from '../../rules/chain/questions.js';
import { type AttemptRecord, type ChainChange, grantKey, parseGrantKey } from '../../rules/chain/records.js';
import { backoffLeftMs } from '../../rules/chain/retries.js';
import type { ChainState } from '../../rules/chain/state.js';
import { areHoursStale } from '../../rules/mission/advance.js';
import { holdOn } from '../../rules/mission/hold.js';
import { assignments } from '../../rules/swarm/assignment.js';
import { capabilitiesInBoth } from '../../rules/swarm/commands.js';
import { swarmFor } from '../../rules/swarm/team.js';
import type { ChainDoc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Entropy } from '../ports/index.js';
import { randomShare } from '../shared/random.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import { AgentSlots } from './agent-slots.js';
import type { Batch, Cause } from './batch.js';
import { ChainBudgets } from './chain-budgets.js';
import { ChainDecisions } from './chain-decisions.js';
import { Leases } from './leases.js';

function blobsOf(changes: readonly ChainChange[]): Cause['blobs'] {
  return changes.flatMap((change) => {
    if (change.table === 'decisions') return attachmentsOf(change.value.value);
    return change.table === 'results' ? attachmentsOfResult(change.value) : [];
  });
}

export class ChainScheduler {
  readonly #leases: Leases;
  readonly #slots: AgentSlots;
  readonly #decisions: ChainDecisions;
  readonly #budgets: ChainBudgets;
  /** Chains whose leases and gates must be worked out from their records. */
  readonly #toAdopt = new Set<DocId>();
  /** Chains with ready steps, in the order in which they get to grant. */
  readonly #withReadySteps = new Set<DocId>();
  /** Attempts that an agent says it still holds, though it has no lease on them. */
  #unleased: { agent: Did; ref: GrantRef }[] = [];
  #areLeasesDue = false;
  /** Steps that wait out a backoff, by when it should be over on the monotonic clock. */
  readonly #backoffs = new TinyQueue<{ at: number; node: StepNode; notBefore: number }>([], (a, b) => a.at - b.at);
  readonly #backoffTimer: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly did: Did,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly entropy: Entropy,
  ) {
    this.#leases = new Leases(ready);
    this.#slots = new AgentSlots(this.#leases);
    this.#backoffTimer = ready.timer();
    this.#budgets = new ChainBudgets(ready, (id) => this.#led(id));
    this.#decisions = new ChainDecisions(ready, ledger, {
      led: (id) => this.#led(id),
      record: (batch, doc, rule) => this.#recordDraft(batch, doc, rule),
    });
  }

  get hasReadySteps(): boolean {
    return this.#withReadySteps.size > 0;
  }

  get hasDueSteps(): boolean {
    return this.#decisions.hasDueSteps;
  }

  get attemptsRunning(): number {
    return this.#leases.count;
  }

  /** For a chain that is new, or that changed other than through `apply`. Every lease gets a fresh period. */
  adopt(chain: DocId): void {
    this.#toAdopt.add(chain);
  }

  /** Stops timing a log's attempts, which then count against nobody's slots. */
  resign(log: LogId): void {
    this.#leases.closeAll(log);
  }

  heard(beat: Beat): void {
    const queued = new Set(beat.queued?.map(String));
    for (const ref of beat.holding) {
      const [chain, step, grant] = ref;
      if (this.#leases.renew(chain, grantKey(step, grant), beat.by, queued.has(String(ref)))) continue;
      if (this.#withReadySteps.has(chain as DocId)) this.#unleased.push({ agent: beat.by, ref });
    }
    this.#slots.heard(beat);
  }

  /** Returns whether a lease, a backoff or a wait has run out. */
  tick(): boolean {
    const areLeasesDue = this.#leases.tick();
    this.#areLeasesDue ||= areLeasesDue;
    const areWaitsDue = [this.#decisions.tick(), this.#budgets.tick()].includes(true);
    if (!this.#backoffTimer.fires()) return areLeasesDue || areWaitsDue;
    const now = this.ready.time.monotonic();
    for (let next = this.#backoffs.peek(); next && next.at <= now; next = this.#backoffs.peek()) {
      this.#backoffs.pop();
      // Looked at again, because the timer and the wall clock need not agree.
      this.#awaitBackoff(next.node, next.notBefore);
    }
    this.#backoffTimer.within((this.#backoffs.peek()?.at ?? Number.POSITIVE_INFINITY) - now);
    return true;
  }

  momentOf({ now }: Batch, doc: ChainDoc): Moment {
    return {
      leader: this.did,
      now,
      hold: (isFree) => this.#holdOn(doc, now, isFree),
      jitter: randomShare(this.entropy),
    };
  }

  beforeActs(batch: Batch): void {
    for (const id of this.#toAdopt) {
      this.#leases.closeAll(id);
      const doc = this.#led(id);
      if (!doc) continue;
      for (const key of doc.draft.running)
        this.#followAttempt(doc.draft, key, doc.draft.attempts.get(key) as AttemptRecord);
      this.#followReady(batch, doc, [...doc.draft.readySteps()]);
      this.#decisions.adopt(doc);
      this.#budgets.changed(doc);
    }
    this.#toAdopt.clear();
    this.#decisions.beginBatch(batch);
  }

  /** So that a result beats the expiry and the new grant that it raced with. Returns the agents whose leases ran out. */
  afterActs(batch: Batch): Did[] {
    for (const { agent, ref } of this.#unleased.splice(0)) this.#regain(batch, agent, ref);
    const silent = this.#areLeasesDue ? this.#endDueLeases(batch) : [];
    this.#decisions.endDueWaits(batch);

    for (const id of [...this.#withReadySteps]) {
      if (![...this.roster.members()].some((beat) => this.#slots.hasRoom(beat))) break;
      const doc = this.#led(id);
      if (doc && !doc.draft.finished && doc.draft.ready.size > 0) this.#grantReady(batch, doc);
      else this.#withReadySteps.delete(id);
    }
    this.#budgets.check(batch);
    return silent;
  }

  /** Makes the changes, and then the decisions that they call for. */
  apply(batch: Batch, doc: ChainDoc, changes: readonly ChainChange[], cause?: Cause): void {
    this.#record(batch, doc, changes, cause);
    this.decideDue(batch, doc);
  }

  decide(batch: Batch, doc: ChainDoc, rule: (draft: Draft) => void): void {
    this.#recordDraft(batch, doc, rule);
    this.decideDue(batch, doc);
  }

  /** With `all`, it goes on past what the batch may spend. */
  decideDue(batch: Batch, doc: ChainDoc, all = false): void {
    this.#decisions.decideDue(batch, doc, all);
  }

  #recordDraft(batch: Batch, doc: ChainDoc, rule: (draft: Draft) => void): void {
    const draft = new Draft(doc.draft, this.momentOf(batch, doc));
    rule(draft);
    const changes = draft.changes();
    this.#record(batch, doc, changes, { blobs: blobsOf(changes) });
  }

  #record(batch: Batch, doc: ChainDoc, changes: readonly ChainChange[], cause?: Cause): void {
    const wasFinished = doc.draft.finished;
    const ready = batch.record(doc, changes, cause);
    const chain = doc.draft;
    for (const change of changes) {
      if (change.table === 'attempts') this.#followAttempt(chain, change.key, change.value);
      if (change.table === 'approvals' || change.table === 'questions')
        this.#followRequests(chain, chain.node(change.value.step));
    }
    this.#decisions.follow(doc, changes, wasFinished);
    this.#budgets.changed(doc);
    if (chain.finished || chain.ready.size === 0) this.#withReadySteps.delete(doc.id);
    else this.#followReady(batch, doc, ready);
  }

  #holdOn(doc: ChainDoc, now: number, isFree: boolean): string | undefined {
    const mission = this.ledger.mission(doc.log)?.draft;
    if (!mission) return holdOnChain(doc.draft, isFree)?.detail;
    if (mission.course.ending) return `The mission is ending: ${mission.course.ending.reason}`;
    if (areHoursStale(mission.course.hours, now)) return "The mission's time window is being looked at. Try again.";
    return holdOn(mission, doc.draft, isFree)?.detail;
  }

  #led(id: string): ChainDoc | undefined {
    const doc = this.ledger.chain(id);
    return doc && this.ledger.stateOf(doc.log) === 'leading' ? doc : undefined;
  }

  #followAttempt(chain: ChainState, key: string, { outcome, agent, standing }: AttemptRecord): void {
    const { step, grant } = parseGrantKey(key);
    const node = chain.node(step);
    // Another leader may have left an earlier grant running. No rule ends that, so its lease would expire for ever.
    if (outcome === 'running' && grant === chain.step(node).grant) {
      this.#leases.open({
        chain: chain.id,
        key,
        agent,
        standing,
        leaseMs: chain.header.lease_ms,
        timeoutMs: timeoutOf(node),
      });
      this.#followRequests(chain, node);
      return;
    }
    this.#leases.close(chain.id, key);
    if (standing && (outcome === 'handed_back' || outcome === 'released')) this.#slots.handedBack(agent);
  }

  #followRequests(chain: ChainState, node: StepNode): void {
    this.#leases.setAsking(chain.id, grantKey(node.id, chain.step(node).grant), waitsForPerson(chain, node));
  }

  #followReady(batch: Batch, doc: ChainDoc, ready: readonly StepNode[]): void {
    if (ready.length === 0 || doc.draft.finished) return;
    this.#withReadySteps.add(doc.id);
    for (const node of ready) this.#awaitBackoff(node, doc.draft.step(node).not_before);
    this.#recordDraft(batch, doc, (draft) => askAtGates(draft, ready));
  }

  #awaitBackoff(node: StepNode, notBefore: number | undefined): void {
    const leftMs = backoffLeftMs(node, notBefore, Math.floor(this.ready.time.now()));
    if (notBefore === undefined || leftMs <= 0) return;
    this.#backoffs.push({ at: this.ready.time.monotonic() + leftMs, node, notBefore });
    this.#backoffTimer.within(leftMs);
  }

  #regain(batch: Batch, agent: Did, [id, step, grant]: GrantRef): void {
    const doc = this.#led(id);
    const node = doc?.draft.graph.get(step);
    const attempt = doc?.draft.attempts.get(grantKey(step, grant));
    if (!doc || !node || attempt?.agent !== agent || attempt.outcome !== 'lost') return;
    if (isLive(doc.draft, node, grant, attempt)) this.decide(batch, doc, (draft) => regain(draft, node, agent));
  }

  #endDueLeases(batch: Batch): Did[] {
    const silent: Did[] = [];
    this.#areLeasesDue = false;
    for (const { lease, cause } of this.#leases.due()) {
      const doc = this.#led(lease.chain);
      // One expiry can end a chain, and the other attempts with it.
      if (!doc?.draft.running.has(lease.key)) {
        this.#leases.close(lease.chain, lease.key);
        continue;
      }
      if (cause === 'expired') silent.push(lease.agent);
      const node = doc.draft.node(parseGrantKey(lease.key).step);
      this.decide(batch, doc, (draft) =>
        cause === 'expired' ? expire(draft, node, lease.agent) : timeOut(draft, node),
      );
    }
    return silent;
  }

  #grantReady(batch: Batch, doc: ChainDoc): void {
    const chain = doc.draft;
    const swarm = swarmFor(this.roster, chain, this.did);
    const admitted = new Set(swarm.members.map(({ did }) => did));
    const candidates = () =>
      [...this.roster.members()].flatMap((beat) => {
        const claim = chain.claims.get(beat.by);
        if (!claim || !this.#slots.hasRoom(beat) || !admitted.has(beat.by)) return [];
        const capabilities = capabilitiesInBoth(claim.capabilities, beat.capabilities);
        return { did: beat.by, capabilities, load: this.#slots.loadOf(beat), boot: beat.boot, claim: claim.act };
      });

    const isHeldBack = (node: StepNode): boolean => this.#holdOn(doc, batch.now, costsNothing(node)) !== undefined;
    for (const { node, agent } of assignments(chain, candidates, swarm, batch.now, isHeldBack)) {
      this.decide(batch, doc, (draft) =>
        grant(draft, node, { agent: agent.did, boot: agent.boot, claim: agent.claim, standing: true }),
      );
      // To the back of the queue, so that one wide chain does not starve the rest.
      if (this.#withReadySteps.delete(doc.id)) this.#withReadySteps.add(doc.id);
    }
  }
}
