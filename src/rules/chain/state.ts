import type { Did } from '../../identity/did.js';
import type { Charter } from '../../protocol/commit.js';
import { cycleOf, type DocId } from '../../protocol/ids.js';
import type { Usage } from '../../protocol/intents.js';
import type { Transcript } from '../../protocol/output.js';
import type { Signed } from '../../protocol/signed.js';
import type { Abandonment } from '../abandonment.js';
import { addUsage, hasUsage, LateUsage, Meter, plus } from '../budget/meter.js';
import type { RequestRecord, Spending } from '../budget/records.js';
import { StepTable } from '../flow/step-table.js';
import type { Texts } from '../tables.js';
import { costsNothing, type Graph, type Need, type StepNode } from './graph.js';
import {
  type AccountRecord,
  type ApprovalRecord,
  type AttemptRecord,
  type ChainChange,
  type ChainHeader,
  type ChainProgress,
  grantKey,
  hasEnded,
  isFree,
  isSettled,
  isUnderReview,
  parseGrantKey,
  type QuestionRecord,
  type ResultRecord,
  type StepRecord,
  type SupersededRecord,
  UNTOUCHED,
} from './records.js';

/** By the leader's wall clock. */
export interface Span {
  readonly from: number;
  readonly until: number;
}

const satisfies = (step: StepRecord, { until }: Need): boolean =>
  isSettled(step) || (until === 'submitted' && isUnderReview(step.status));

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
export class ChainState extends StepTable {
  /** From outside the log, and never set on a draft. It ends the chain unless the log itself does. */
  abandonment: Abandonment | undefined;
  /** Both as its mission's updates have left them, on the leader's word. */
  charter: ChainState['firstCharter'];
  team: Did[] | undefined;
  readonly standingClaims = new Map<string, Signed>();
  readonly attempts = new Map<string, AttemptRecord>();
  readonly results = new Map<string, ResultRecord>();
  readonly transcripts = new Map<string, Transcript>();
  readonly approvals = new Map<string, ApprovalRecord>();
  readonly questions = new Map<string, QuestionRecord>();
  /** By step ID, and then by act ID. */
  readonly superseded = new Map<string, Map<string, SupersededRecord>>();

  /** The steps that an agent may take now, by profile, longest waiting first. */
  readonly ready = new Map<string, Set<StepNode>>();
  /** The steps about which the leader has a decision to make. */
  readonly due = new Set<StepNode>();
  /** The steps that sleep, or wait for a signal with a timeout. */
  readonly timed = new Map<StepNode, Span>();
  /** The keys of running attempts. */
  readonly running = new Set<string>();
  readonly openApprovals = new Set<string>();
  readonly openQuestions = new Set<string>();
  doneCount = 0;
  /** Whether any result has ever come with cards, hypotheses or the like. */
  hasHadFindings = false;
  /** The attempts that count toward `maxSteps`, and the usage in every result, whether or not it stood. */
  spent: Spending = { steps: 0 };
  /** That usage by step ID. */
  readonly spentAt = new Map<string, Usage>();
  /** These three leave out the steps that cost nothing. */
  paidAttempts = 0;
  readonly runningPaid = new Set<string>();
  readonly paidResults = new Meter();
  /** A cycle has these three in its mission's doc instead. */
  readonly late = new LateUsage();
  readonly requests = new Map<string, RequestRecord>();
  account: AccountRecord = {};
  #openRequest: string | undefined;

  #progress: ChainProgress = { status: 'open' };
  readonly #steps = new Map<StepNode, StepRecord>();
  readonly #metNeeds = new Map<StepNode, number>();
  readonly #settledChildren = new Map<StepNode, number>();
  /** The steps that have begun to wait, by the name of their signal. */
  readonly #listeners = new Map<string, StepNode[]>();
  /** By step: the reviews that wait for it on behalf of a skipped subject. */
  readonly #heldUp = new Map<StepNode, Set<StepNode>>();
  readonly #approvalIds = new Map<StepNode, Set<string>>();
  readonly #questionIds = new Map<StepNode, Set<string>>();
  /** For each review, how many of its subjects each agent has a hand in. */
  readonly #authorship = new Map<StepNode, Map<Did, number>>();

  constructor(
    readonly id: DocId,
    readonly firstCharter: Pick<Charter, 'approvers' | 'gates' | 'requires'>,
    readonly header: ChainHeader,
    plan: Graph,
    blobs: Pick<Texts, 'text'>,
  ) {
    super(plan, blobs);
    this.charter = firstCharter;
    this.team = header.team;
    for (const node of plan.values()) this.#refresh(node);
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

  /** The ID of the request to go past the budget that awaits an answer. */
  get openRequest(): string | undefined {
    return this.finished ? undefined : this.#openRequest;
  }

  step(node: StepNode): StepRecord {
    return this.#steps.get(node) ?? UNTOUCHED;
  }

  isReady(node: StepNode): boolean {
    return this.ready.get(node.profile)?.has(node) ?? false;
  }

  /** Items start in their order, each once enough of the others have ended to keep to `max_parallel`. */
  hasItsTurn({ parent, index = 0 }: StepNode): boolean {
    const limit = parent?.spec.max_parallel;
    return !parent || limit === undefined || index < limit + (this.#settledChildren.get(parent) ?? 0);
  }

  /** For a step whose needs are met: why the skips before it leave it nothing to do, if they do. */
  reasonToSkip({ needs, subjects }: StepNode): string | undefined {
    if (subjects.length > 0 && subjects.every((subject) => this.step(subject).status === 'skipped'))
      return 'all that it reviews was skipped';
    const isOffTheBranch = needs.length > 0 && needs.every(({ on }) => this.decisionAt(on, 'skip'));
    return isOffTheBranch ? 'all that it depends on was skipped' : undefined;
  }

  *readySteps(): Generator<StepNode> {
    for (const steps of this.ready.values()) yield* steps;
  }

  unmetNeeds(node: StepNode): StepNode[] {
    const unmet = node.needs.filter((need) => !satisfies(this.step(need.on), need)).map(({ on }) => on);
    return unmet.length > 0 ? unmet : [this.#openBeforeSubjects(node) ?? []].flat();
  }

  /**
   * A denial skips a step while its other dependencies may still run. A review that has other subjects goes on, and must
   * wait for those dependencies itself, since the steps after it may read their outputs.
   */
  #openBeforeSubjects({ subjects }: StepNode): StepNode | undefined {
    if (subjects.length < 2) return undefined;
    const skipped = new Set(subjects.filter((subject) => this.step(subject).status === 'skipped'));
    for (const { needs } of skipped) {
      for (const { on } of needs) {
        if (!isSettled(this.step(on))) return on;
        if (this.step(on).status === 'skipped') skipped.add(on);
      }
    }
    return undefined;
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

  approvalIdsOf(node: StepNode): Iterable<string> {
    return this.#approvalIds.get(node) ?? [];
  }

  questionIdsOf(node: StepNode): Iterable<string> {
    return this.#questionIds.get(node) ?? [];
  }

  isAuthorUnder(review: StepNode, agent: Did): boolean {
    return (this.#authorship.get(review)?.get(agent) ?? 0) > 0;
  }

  /** Returns the steps that became ready. Throws if a record does not fit the plan. */
  apply(changes: readonly ChainChange[]): StepNode[] {
    const touched = new Set<StepNode>();
    this.#applyNumbered(changes, touched);
    for (const change of changes) {
      switch (change.table) {
        case 'header':
          if (change.value !== this.header) throw new Error('the header was rewritten');
          break;
        case 'progress':
          if (this.finished) for (const node of this.readySteps()) touched.add(node);
          this.#progress = change.value;
          break;
        case 'terms':
          if (!cycleOf(this.id)) throw new Error('only a mission can be given new terms');
          this.charter = { ...this.charter, approvers: change.value.approvers, gates: change.value.gates };
          this.team = change.value.team;
          break;
        case 'standing_claims':
          this.standingClaims.set(change.key, change.value);
          break;
        case 'steps':
          this.#setStep(this.node(change.key), change.value, touched);
          break;
        case 'attempts':
          this.#setAttempt(change.key, change.value);
          break;
        case 'results':
          if (!this.results.has(change.key)) this.#countUsage(change.key, change.value);
          this.results.set(change.key, change.value);
          this.hasHadFindings ||= change.value.findings !== undefined;
          break;
        case 'account':
          this.account = change.value;
          break;
        case 'requests':
          this.requests.set(change.key, change.value);
          if (change.value.status === 'open') this.#openRequest = change.key;
          else if (this.#openRequest === change.key) this.#openRequest = undefined;
          break;
        case 'usage':
          this.late.addReport(change.key, change.value, parseGrantKey(change.key).step);
          break;
        case 'superseded_usage':
          this.late.addSuperseded(change.key, change.value);
          break;
        case 'transcripts':
          this.transcripts.set(change.key, change.value);
          break;
        case 'superseded':
          entryOf(this.superseded, change.value.step, () => new Map()).set(change.key, change.value);
          break;
        case 'approvals':
          entryOf(this.#approvalIds, this.node(change.value.step), () => new Set()).add(change.key);
          this.approvals.set(change.key, change.value);
          this.openApprovals[change.value.status === 'open' ? 'add' : 'delete'](change.key);
          break;
        case 'questions':
          entryOf(this.#questionIds, this.node(change.value.step), () => new Set()).add(change.key);
          this.questions.set(change.key, change.value);
          this.openQuestions[change.value.status === 'open' ? 'add' : 'delete'](change.key);
          break;
      }
    }
    return [...touched].filter((node) => this.#refresh(node));
  }

  /** First, since other records may be about the steps that these add, and in order, which a doc does not keep. */
  #applyNumbered(changes: readonly ChainChange[], touched: Set<StepNode>): void {
    const numbered = changes.filter(({ table }) => table === 'decisions' || table === 'signals');
    for (const change of numbered.sort((a, b) => Number(a.key) - Number(b.key))) {
      if (change.table === 'signals') {
        this.addSignal(Number(change.key), change.value);
        for (const node of this.#listeners.get(change.value.name) ?? []) touched.add(node);
      } else if (change.table === 'decisions') {
        for (const child of this.addDecision(Number(change.key), change.value)) touched.add(child);
        const node = this.node(change.value.step);
        touched.add(node);
        if (node.form === 'signal' && change.value.type === 'start')
          entryOf(this.#listeners, node.spec.wait_for as string, () => []).push(node);
      }
    }
  }

  #setAttempt(key: string, next: AttemptRecord): void {
    if (!costsNothing(this.node(parseGrantKey(key).step)))
      this.runningPaid[next.outcome === 'running' ? 'add' : 'delete'](key);
    const freed = Number(isFree(next)) - Number(isFree(this.attempts.get(key)));
    this.spent.steps -= freed;
    this.attempts.set(key, next);
    this.running[next.outcome === 'running' ? 'add' : 'delete'](key);
  }

  #countUsage(key: string, { cost, tokens }: Usage): void {
    const usage = { cost, tokens };
    const node = hasUsage(usage) && this.graph.get(parseGrantKey(key).step);
    if (!node) return;
    this.spent = plus(this.spent, usage);
    this.spentAt.set(node.id, addUsage(this.spentAt.get(node.id), usage));
    if (!costsNothing(node)) this.paidResults.add(usage);
  }

  #setStep(node: StepNode, next: StepRecord, touched: Set<StepNode>): void {
    const previous = this.step(node);
    this.#steps.set(node, next);
    touched.add(node);
    this.spent.steps += next.attempts - previous.attempts;
    if (!costsNothing(node)) this.paidAttempts += next.attempts - previous.attempts;
    const settled = Number(isSettled(next)) - Number(isSettled(previous));
    this.doneCount += settled;
    for (const review of this.#heldUp.get(node) ?? []) touched.add(review);
    if (node.parent && settled !== 0) this.#countSettled(node.parent, settled, touched);

    for (const need of node.neededBy) {
      const met = Number(satisfies(next, need)) - Number(satisfies(previous, need));
      if (met === 0) continue;
      this.#metNeeds.set(need.step, (this.#metNeeds.get(need.step) ?? 0) + met);
      touched.add(need.step);
    }
    for (const review of node.reviews) {
      const counts = entryOf(this.#authorship, review, () => new Map<Did, number>());
      for (const author of authorsOf(previous)) counts.set(author, (counts.get(author) ?? 0) - 1);
      for (const author of authorsOf(next)) counts.set(author, (counts.get(author) ?? 0) + 1);
    }
  }

  #countSettled(parent: StepNode, change: number, touched: Set<StepNode>): void {
    const before = this.#settledChildren.get(parent) ?? 0;
    this.#settledChildren.set(parent, before + change);
    touched.add(parent);
    const { max_parallel } = parent.spec;
    const next = max_parallel && this.childrenOf(parent)[max_parallel + Math.min(before, before + change)];
    if (next) touched.add(next);
  }

  /** Who can move a step on, if anybody can yet. */
  #awaited(node: StepNode): 'agent' | 'leader' | 'clock' | undefined {
    const { status, is_expanding } = this.step(node);
    if (is_expanding ? status !== 'completed' || node.form !== 'agent' : status !== 'pending') return undefined;
    if (this.hasStarted(node)) {
      if (node.form === 'sleep') return 'clock';
      if (node.form === 'signal') return this.signalAwaitedBy(node) ? 'leader' : 'clock';
      return (this.#settledChildren.get(node) ?? 0) === this.childrenOf(node).length ? 'leader' : undefined;
    }
    if (is_expanding) return 'leader';
    if ((this.#metNeeds.get(node) ?? 0) < node.needs.length || !this.hasItsTurn(node)) return undefined;
    const open = this.#openBeforeSubjects(node);
    if (open) return void entryOf(this.#heldUp, open, () => new Set()).add(node);
    if (node.form !== 'agent' || this.reasonToSkip(node)) return 'leader';
    const isConditional = node.spec.when !== undefined || this.header.rerun !== undefined;
    return isConditional && !this.decisionAt(node, 'pass') && !this.decisionAt(node, 'keep') ? 'leader' : 'agent';
  }

  /** Returns whether an agent may take the step. */
  #refresh(node: StepNode): boolean {
    const awaited = this.#awaited(node);
    this.due[awaited === 'leader' ? 'add' : 'delete'](node);
    const forMs = awaited === 'clock' ? (node.spec.sleep ?? node.spec.timeout_ms) : undefined;
    const from = this.decisionAt(node, 'start')?.at ?? 0;
    if (forMs === undefined) this.timed.delete(node);
    else this.timed.set(node, { from, until: from + forMs });

    if (awaited === 'agent') entryOf(this.ready, node.profile, () => new Set()).add(node);
    else if (this.ready.get(node.profile)?.delete(node) && this.ready.get(node.profile)?.size === 0) {
      this.ready.delete(node.profile);
    }
    return awaited === 'agent';
  }
}
