import type { Did } from '../../identity/did.js';
import { type Hash, hashOfParts } from '../../protocol/codec.js';
import type { Charter } from '../../protocol/commit.js';
import type { DocId } from '../../protocol/ids.js';
import type { Abandonment } from '../abandonment.js';
import type { Graph, Need, StepNode } from './graph.js';
import { addUsage, type Meter } from './meter.js';
import {
  type ApprovalRecord,
  type AttemptRecord,
  type ChainChange,
  type ChainHeader,
  type ChainProgress,
  grantKey,
  hasEnded,
  isDone,
  isUnderReview,
  parseGrantKey,
  type ResultRecord,
  type StandingClaim,
  type StepRecord,
  type StepStatus,
  type SupersededRecord,
  UNTOUCHED,
} from './records.js';

const satisfies = (status: StepStatus, { until }: Need): boolean =>
  isDone(status) || (until === 'submitted' && isUnderReview(status));

export const authorsOf = ({ agent, coauthors = [] }: StepRecord): Did[] => (agent ? [agent, ...coauthors] : coauthors);

function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = create();
    map.set(key, value);
  }
  return value;
}

/**
 * A chain's records, with the indexes that keep each decision's cost independent of the chain's size. Only `apply`
 * changes it, and the rules never call that.
 */
export class ChainState implements Meter {
  /** From outside the log, and never set on a draft. It ends the chain unless the log itself does. */
  abandonment: Abandonment | undefined;
  readonly claims = new Map<string, StandingClaim>();
  readonly attempts = new Map<string, AttemptRecord>();
  readonly results = new Map<string, ResultRecord>();
  readonly approvals = new Map<string, ApprovalRecord>();
  /** By step ID, and then by act ID. */
  readonly superseded = new Map<string, Map<string, SupersededRecord>>();

  /** Pending steps whose needs are met, by profile, longest waiting first. */
  readonly ready = new Map<string, Set<StepNode>>();
  /** The keys of running attempts. */
  readonly running = new Set<string>();
  readonly openApprovals = new Set<string>();
  doneCount = 0;
  /** Whether any result has ever come with cards, hypotheses or the like. */
  hasHadFindings = false;
  /** By every attempt, whether or not it stood. `cost` and `tokens` are unset until one is reported. */
  readonly spent: { steps: number; cost?: number; tokens?: number } = { steps: 0 };
  readonly reports = { cost: 0, tokens: 0 };

  #progress: ChainProgress = { status: 'open' };
  readonly #steps = new Map<StepNode, StepRecord>();
  readonly #unmetNeeds = new Map<StepNode, number>();
  readonly #approvalIds = new Map<StepNode, Set<string>>();
  /** For each review, how many of its subjects each agent has a hand in. */
  readonly #authorship = new Map<StepNode, Map<Did, number>>();

  constructor(
    readonly id: DocId,
    readonly charter: Pick<Charter, 'approvers' | 'gates' | 'requires'>,
    readonly header: ChainHeader,
    readonly graph: Graph,
  ) {
    for (const node of graph.values()) {
      this.#unmetNeeds.set(node, node.needs.length);
      this.#refreshReadiness(node);
    }
  }

  get progress(): ChainProgress {
    if (!this.abandonment || !this.isAbandoned) return this.#progress;
    return { status: 'cancelled', reason: this.abandonment.reason, ended_at: this.abandonment.at };
  }

  /** Whether only an abandonment ends it. */
  get isAbandoned(): boolean {
    return this.abandonment !== undefined && !hasEnded(this.#progress);
  }

  get finished(): boolean {
    return hasEnded(this.progress);
  }

  node(id: string): StepNode {
    const node = this.graph.get(id);
    if (!node) throw new Error(`the plan has no step "${id}"`);
    return node;
  }

  step(node: StepNode): StepRecord {
    return this.#steps.get(node) ?? UNTOUCHED;
  }

  isReady(node: StepNode): boolean {
    return this.step(node).status === 'pending' && this.#unmetNeeds.get(node) === 0;
  }

  *readySteps(): Generator<StepNode> {
    for (const steps of this.ready.values()) yield* steps;
  }

  unmetNeeds(node: StepNode): StepNode[] {
    return node.needs.filter((need) => !satisfies(this.step(need.on).status, need)).map(({ on }) => on);
  }

  /** Newest first, without the grants that were handed back. */
  *attemptsAt(node: StepNode): Generator<[key: string, attempt: AttemptRecord]> {
    // Bounded by what is there, whatever number a leader wrote.
    for (let grant = Math.min(this.step(node).grant, this.attempts.size); grant > 0; grant--) {
      const key = grantKey(node.id, grant);
      const attempt = this.attempts.get(key);
      if (attempt && attempt.outcome !== 'handed_back') yield [key, attempt];
    }
  }

  lastAttempt(node: StepNode): AttemptRecord | undefined {
    for (const [, attempt] of this.attemptsAt(node)) return attempt;
    return undefined;
  }

  /** The result that stands, or that is under review. */
  resultOf(node: StepNode): ResultRecord | undefined {
    const { status, grant } = this.step(node);
    return status === 'completed' || isUnderReview(status) ? this.results.get(grantKey(node.id, grant)) : undefined;
  }

  /** The results that a step is given: those of its dependencies, and of what the reviews among them approved. */
  inputResults(node: StepNode): ResultRecord[] {
    const inputs = new Set(node.needs.flatMap(({ on }) => [on, ...on.subjects]));
    return [...inputs].flatMap((input) => this.resultOf(input) ?? []);
  }

  /** Names the exact results that a step is given, by the signed acts that delivered them. */
  inputsDigest(node: StepNode): Hash {
    return hashOfParts(
      this.id,
      node.id,
      this.inputResults(node)
        .map(({ act }) => act)
        .sort(),
    );
  }

  approvalIdsOf(node: StepNode): Iterable<string> {
    return this.#approvalIds.get(node) ?? [];
  }

  isAuthorUnder(review: StepNode, agent: Did): boolean {
    return (this.#authorship.get(review)?.get(agent) ?? 0) > 0;
  }

  /** Returns the steps that became ready. Throws if a record does not fit the plan. */
  apply(changes: readonly ChainChange[]): StepNode[] {
    const touched = new Set<StepNode>();
    for (const change of changes) {
      switch (change.table) {
        case 'header':
          if (change.value !== this.header) throw new Error('the header was rewritten');
          break;
        case 'progress':
          if (this.finished) for (const node of this.readySteps()) touched.add(node);
          this.#progress = change.value;
          break;
        case 'claims':
          this.claims.set(change.key, change.value);
          break;
        case 'steps':
          this.#setStep(this.node(change.key), change.value, touched);
          break;
        case 'attempts':
          this.node(parseGrantKey(change.key).step);
          this.attempts.set(change.key, change.value);
          this.running[change.value.outcome === 'running' ? 'add' : 'delete'](change.key);
          break;
        case 'results':
          if (!this.results.has(change.key)) addUsage(this, change.value);
          this.results.set(change.key, change.value);
          this.hasHadFindings ||= change.value.findings !== undefined;
          break;
        case 'superseded':
          entryOf(this.superseded, change.value.step, () => new Map()).set(change.key, change.value);
          break;
        case 'approvals':
          entryOf(this.#approvalIds, this.node(change.value.step), () => new Set()).add(change.key);
          this.approvals.set(change.key, change.value);
          this.openApprovals[change.value.status === 'open' ? 'add' : 'delete'](change.key);
          break;
      }
    }
    return [...touched].filter((node) => this.#refreshReadiness(node));
  }

  #setStep(node: StepNode, next: StepRecord, touched: Set<StepNode>): void {
    const previous = this.step(node);
    this.#steps.set(node, next);
    touched.add(node);
    this.spent.steps += next.attempts - previous.attempts;
    this.doneCount += Number(isDone(next.status)) - Number(isDone(previous.status));

    for (const need of node.neededBy) {
      const met = Number(satisfies(next.status, need)) - Number(satisfies(previous.status, need));
      if (met === 0) continue;
      this.#unmetNeeds.set(need.step, (this.#unmetNeeds.get(need.step) ?? 0) - met);
      touched.add(need.step);
    }
    for (const review of node.reviews) {
      const counts = entryOf(this.#authorship, review, () => new Map<Did, number>());
      for (const author of authorsOf(previous)) counts.set(author, (counts.get(author) ?? 0) - 1);
      for (const author of authorsOf(next)) counts.set(author, (counts.get(author) ?? 0) + 1);
    }
  }

  #refreshReadiness(node: StepNode): boolean {
    const isReady = this.isReady(node);
    if (isReady) entryOf(this.ready, node.profile, () => new Set()).add(node);
    else if (this.ready.get(node.profile)?.delete(node) && this.ready.get(node.profile)?.size === 0) {
      this.ready.delete(node.profile);
    }
    return isReady;
  }
}
