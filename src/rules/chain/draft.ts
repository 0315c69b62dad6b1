import type { Did } from '../../identity/did.js';
import type { StandingClaim } from '../../protocol/claim.js';
import type { Transcript } from '../../protocol/output.js';
import { ONLY } from '../tables.js';
import type { StepNode } from './graph.js';
import {
  type ApprovalRecord,
  type AttemptRecord,
  type ChainChange,
  type ChainProgress,
  type DecisionRecord,
  grantKey,
  hasEnded,
  isSettled,
  type QuestionRecord,
  type ResultRecord,
  type StepRecord,
} from './records.js';
import type { ChainState } from './state.js';

/** What the rules know of the world beyond the chain. */
export interface Moment {
  readonly leader: Did;
  /** The leader's wall clock. */
  readonly now: number;
  /** In [0, 1). */
  readonly jitter: number;
  /** Why the chain's budget or mission grants no steps just now, if it does not. */
  hold?(isFree: boolean): string | undefined;
}

/** On Node 20, a spread that is followed by new fields takes ten times as long. */
const patched = <Fields extends object>(record: Fields, patch: Partial<Fields>): Fields =>
  Object.assign({}, record, patch);

/** Changes to a chain that have not been made yet. Reading through it sees them; the chain itself does not. */
export class Draft {
  readonly #steps = new Map<StepNode, StepRecord>();
  readonly #attempts = new Map<string, AttemptRecord>();
  readonly #approvals = new Map<string, ApprovalRecord>();
  readonly #draftedApprovalIds = new Map<string, string[]>();
  readonly #questions = new Map<string, QuestionRecord>();
  /** New records that no rule reads back. */
  readonly #additions: ChainChange[] = [];
  readonly #decisions: ChainChange[] = [];
  progress: ChainProgress;

  constructor(
    readonly chain: ChainState,
    readonly moment: Moment,
  ) {
    this.progress = chain.progress;
  }

  step(node: StepNode): StepRecord {
    return this.#steps.get(node) ?? this.chain.step(node);
  }

  updateStep(node: StepNode, patch: Partial<StepRecord>): void {
    this.#steps.set(node, patched(this.step(node), patch));
  }

  latestKey(node: StepNode): string {
    return grantKey(node.id, this.step(node).grant);
  }

  attempt(key: string): AttemptRecord | undefined {
    return this.#attempts.get(key) ?? this.chain.attempts.get(key);
  }

  setAttempt(key: string, attempt: AttemptRecord): void {
    this.#attempts.set(key, attempt);
  }

  /** Patches the attempt under a step's latest grant. */
  updateAttempt(node: StepNode, patch: Partial<AttemptRecord>): void {
    const key = this.latestKey(node);
    const attempt = this.attempt(key);
    if (attempt) this.setAttempt(key, patched(attempt, patch));
  }

  endAttempt(node: StepNode, outcome: AttemptRecord['outcome'], detail?: string): void {
    const attempt = this.attempt(this.latestKey(node));
    // The agent stopped when it delivered, however long a reviewer then took to send the work back.
    const ended_at = attempt?.outcome === 'submitted' ? attempt.ended_at : this.moment.now;
    this.updateAttempt(node, { outcome, detail, ended_at });
  }

  setResult(node: StepNode, value: ResultRecord): void {
    this.#additions.push({ table: 'results', key: this.latestKey(node), value });
  }

  /** An attempt keeps its first. */
  setTranscript(node: StepNode, value: Transcript | undefined): void {
    if (value && !this.chain.transcripts.has(this.latestKey(node)))
      this.#additions.push({ table: 'transcripts', key: this.latestKey(node), value });
  }

  /** A chain holds each standing claim once, from the first grant under it. */
  keepClaim({ id, signed }: StandingClaim): void {
    if (!this.chain.standingClaims.has(id)) this.#additions.push({ table: 'standing_claims', key: id, value: signed });
  }

  decide(node: StepNode, fields: Omit<DecisionRecord, 'step' | 'at'>): void {
    const key = String(this.chain.decisionCount + this.#decisions.length + 1);
    this.#decisions.push({ table: 'decisions', key, value: { step: node.id, at: this.moment.now, ...fields } });
    if (this.progress.status === 'open') this.progress = { status: 'running' };
  }

  approval(id: string): ApprovalRecord | undefined {
    return this.#approvals.get(id) ?? this.chain.approvals.get(id);
  }

  /** Those of one step, drafted ones included. */
  approvalIdsOf(node: StepNode): string[] {
    const drafted = this.#draftedApprovalIds.get(node.id) ?? [];
    return [...this.chain.approvalIdsOf(node), ...drafted];
  }

  setApproval(id: string, approval: ApprovalRecord): void {
    if (!this.approval(id))
      this.#draftedApprovalIds.set(approval.step, [...(this.#draftedApprovalIds.get(approval.step) ?? []), id]);
    this.#approvals.set(id, approval);
  }

  question(id: string): QuestionRecord | undefined {
    return this.#questions.get(id) ?? this.chain.questions.get(id);
  }

  setQuestion(id: string, question: QuestionRecord): void {
    this.#questions.set(id, question);
  }

  /** Everything drafted, and the chain's completion if that follows. */
  changes(): ChainChange[] {
    const changes = [...this.#decisions, ...this.#additions];
    let done = this.chain.doneCount;
    for (const [key, value] of this.#attempts) changes.push({ table: 'attempts', key, value });
    for (const [key, value] of this.#approvals) changes.push({ table: 'approvals', key, value });
    for (const [key, value] of this.#questions) changes.push({ table: 'questions', key, value });
    for (const [node, value] of this.#steps) {
      changes.push({ table: 'steps', key: node.id, value });
      done += Number(isSettled(value)) - Number(isSettled(this.chain.step(node)));
    }
    const isComplete = done === this.chain.graph.size && !hasEnded(this.progress);
    const value: ChainProgress = isComplete ? { status: 'completed', ended_at: this.moment.now } : this.progress;
    if (value !== this.chain.progress) changes.push({ table: 'progress', key: ONLY, value });
    const { openRequest: key, requests } = this.chain;
    const moot = key !== undefined && hasEnded(value) && requests.get(key);
    if (moot) changes.push({ table: 'requests', key, value: { ...moot, status: 'withdrawn' } });
    return changes;
  }
}
