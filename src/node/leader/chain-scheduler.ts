/** Moves the chains that this node leads: applies the rules, keeps leases in step with attempts, and grants what is ready. */

import type { Did } from '../../identity/did.js';
import { attachmentsOf } from '../../protocol/content.js';
import type { DocId, LogId } from '../../protocol/ids.js';
import { attachmentsOfResult } from '../../protocol/intents.js';
import type { Beat, GrantRef } from '../../protocol/messages.js';
import type { Signer } from '../../protocol/signer.js';
import { expire, isLive, miss, regain, timeOut, timeoutOf } from '../../rules/chain/attempts.js';
import { holdOnChain } from '../../rules/chain/budget.js';
import { Draft, type Moment } from '../../rules/chain/draft.js';
import { askAtGates, gateOf } from '../../rules/chain/gates.js';
import type { StepNode } from '../../rules/chain/graph.js';
import { waitsForPerson } from '../../rules/chain/questions.js';
import { type AttemptRecord, type ChainChange, grantKey, parseGrantKey } from '../../rules/chain/records.js';
import type { ChainState } from '../../rules/chain/state.js';
import { areHoursStale } from '../../rules/mission/advance.js';
import { holdOn } from '../../rules/mission/hold.js';
import type { ChainDoc } from '../../state/doc.js';
import type { ParkedChain } from '../../state/parked-record.js';
import type { LedgerView } from '../log/ledger.js';
import type { Entropy } from '../ports/index.js';
import { randomShare } from '../shared/random.js';
import type { Ready } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import { AgentSlots } from './agent-slots.js';
import type { Batch, Cause } from './batch.js';
import { ChainBudgets } from './chain-budgets.js';
import { ChainDecisions } from './chain-decisions.js';
import { ChainGrants } from './chain-grants.js';
import { Leases } from './leases.js';

const LEASE_ENDINGS = { expired: expire, missed: miss, timed_out: timeOut };

function blobsOf(changes: readonly ChainChange[]): Cause['blobs'] {
  return changes.flatMap((change) => {
    if (change.table === 'decisions') return attachmentsOf(change.value.value);
    return change.table === 'results' ? attachmentsOfResult(change.value) : [];
  });
}

export class ChainScheduler {
  readonly grants: ChainGrants;
  readonly #leases: Leases;
  readonly #slots: AgentSlots;
  readonly #decisions: ChainDecisions;
  readonly #budgets: ChainBudgets;
  /** Chains whose leases and gates must be worked out from their records. */
  readonly #toAdopt = new Set<DocId>();
  /** Chains with a ready step whose last holder may yet be heard from again. */
  readonly #withLostAttempts = new Set<DocId>();
  /** Attempts that an agent says it still holds, though it has no lease on them. */
  #unleased: { agent: Did; ref: GrantRef }[] = [];
  #areLeasesDue = false;

  constructor(
    ready: Ready,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    roster: Roster,
    private readonly entropy: Entropy,
  ) {
    this.#leases = new Leases(ready);
    this.#slots = new AgentSlots(this.#leases);
    this.grants = new ChainGrants(ready, signer, ledger, roster, this.#slots, {
      led: (id) => this.#led(id),
      decide: (batch, doc, rule, cause) => this.decide(batch, doc, rule, cause),
      isHeldBack: (doc, now, isFree) => this.#holdOn(doc, now, isFree) !== undefined,
    });
    this.#budgets = new ChainBudgets(ready, (id) => this.#led(id));
    this.#decisions = new ChainDecisions(ready, ledger, {
      led: (id) => this.#led(id),
      record: (batch, doc, rule) => this.#recordDraft(batch, doc, rule),
    });
  }

  /** Whether there is anything for a batch to do, other than by an act or by the clock. */
  get isDue(): boolean {
    return this.#decisions.hasDueSteps || this.#unleased.length > 0 || this.grants.isDue;
  }

  get attemptsRunning(): number {
    return this.#leases.count;
  }

  /** For a chain that is new, or that changed other than through `apply`. Every lease gets a fresh period. */
  adopt(chain: DocId): void {
    this.#toAdopt.add(chain);
  }

  adoptParked(chain: ParkedChain): void {
    this.#decisions.adoptParked(chain);
    this.grants.adoptParked(chain);
  }

  /** Stops timing a log's attempts, which then count against nobody's slots. */
  resign(log: LogId): void {
    this.#leases.closeAll(log);
    this.grants.resign(log);
  }

  heard(beat: Beat): void {
    const queued = new Set(beat.queued?.map(String));
    for (const ref of beat.holding) {
      const [chain, step, grant] = ref;
      if (this.#leases.renew(chain, grantKey(step, grant), beat.by, queued.has(String(ref)))) continue;
      const mayBeLost = this.#withLostAttempts.has(chain as DocId) || this.ledger.parked.get(chain);
      if (mayBeLost) this.#unleased.push({ agent: beat.by, ref });
    }
    this.#leases.heard(beat.by, beat.boot);
    this.#slots.heard(beat);
    this.grants.heard(beat);
  }

  /** Returns whether a lease, a backoff or a wait has run out. */
  tick(): boolean {
    const areLeasesDue = this.#leases.tick();
    this.#areLeasesDue ||= areLeasesDue;
    return [areLeasesDue, this.#decisions.tick(), this.#budgets.tick(), this.grants.tick()].includes(true);
  }

  momentOf({ now }: Batch, doc: ChainDoc): Moment {
    return {
      leader: this.signer.did,
      now,
      hold: (isFree) => this.#holdOn(doc, now, isFree),
      jitter: randomShare(this.entropy),
    };
  }

  beforeActs(batch: Batch): void {
    for (const id of this.#toAdopt) {
      this.#leases.closeAll(id);
      this.#withLostAttempts.delete(id);
      this.grants.changed(id);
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
    this.grants.grant(batch);
    this.#budgets.check(batch);
    return silent;
  }

  /** Makes the changes, and then the decisions that they call for. */
  apply(batch: Batch, doc: ChainDoc, changes: readonly ChainChange[], cause?: Cause): void {
    this.#record(batch, doc, changes, cause);
    if (cause?.act && changes.some(({ table }) => table === 'results')) this.grants.delivered(doc.id, cause.act.by);
    this.decideDue(batch, doc);
  }

  decide(batch: Batch, doc: ChainDoc, rule: (draft: Draft) => void, cause?: Cause): void {
    this.#recordDraft(batch, doc, rule, cause);
    this.decideDue(batch, doc);
  }

  /** With `all`, it goes on past what the batch may spend. */
  decideDue(batch: Batch, doc: ChainDoc, all = false): void {
    this.#decisions.decideDue(batch, doc, all);
  }

  #recordDraft(batch: Batch, doc: ChainDoc, rule: (draft: Draft) => void, cause?: Cause): void {
    const draft = new Draft(doc.draft, this.momentOf(batch, doc));
    rule(draft);
    const changes = draft.changes();
    this.#record(batch, doc, changes, { blobs: blobsOf(changes), ...cause });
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
    this.grants.changed(doc.id);
    if (chain.finished || chain.ready.size === 0) this.#withLostAttempts.delete(doc.id);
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

  #followAttempt(chain: ChainState, key: string, { outcome, agent, boot, standing }: AttemptRecord): void {
    const { step, grant } = parseGrantKey(key);
    const node = chain.node(step);
    // Another leader may have left an earlier grant running. No rule ends that, so its lease would expire for ever.
    if (outcome === 'running' && grant === chain.step(node).grant) {
      this.#leases.open({
        chain: chain.id,
        key,
        agent,
        boot,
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
    if (ready.some((node) => doc.draft.lastAttempt(node)?.outcome === 'lost')) this.#withLostAttempts.add(doc.id);
    if (ready.some((node) => gateOf(doc.draft, node)))
      this.#recordDraft(batch, doc, (draft) => askAtGates(draft, ready));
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
    for (const { lease, cause, isRenewed } of this.#leases.due()) {
      const doc = this.#led(lease.chain);
      // One expiry can end a chain, and the other attempts with it.
      if (!doc?.draft.running.has(lease.key)) {
        this.#leases.close(lease.chain, lease.key);
        continue;
      }
      if (cause === 'expired') silent.push(lease.agent);
      if (cause !== 'timed_out' && lease.standing && !isRenewed) this.grants.missedGrant(lease.agent, doc.log);
      const node = doc.draft.node(parseGrantKey(lease.key).step);
      this.decide(batch, doc, (draft) => LEASE_ENDINGS[cause](draft, node, lease.agent));
    }
    return silent;
  }
}
