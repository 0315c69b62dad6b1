/** Gated: a chain or mission goes past its budget only on an approver's signature. */
import { shortDid } from '../identity/did.js';
import { hashOfParts } from '../protocol/codec.js';
import type { Charter } from '../protocol/commit.js';
import { idOf } from '../protocol/ids.js';
import { MEASURES, type Usage } from '../protocol/intents.js';
import type { ChainDoc } from './doc.js';
import { quote, type Report } from './problems.js';
import { isCharged, type RecordOf } from './records.js';
import type { Successors } from './successors.js';
import type { TableView } from './tables.js';
import type { AnyDeed, Grant } from './turn.js';

const LIMIT_OF = { cost: 'maxCost', tokens: 'maxTokens' } as const;

/** One commit, as it bears on the main doc of a log. */
export interface BudgetTurn {
  readonly charter: Charter;
  readonly successors: Successors;
  readonly header: Pick<RecordOf<'header'>, 'budget'>;
  readonly doc: { readonly requests: TableView<RecordOf<'requests'>>; readonly usage: TableView<RecordOf<'usage'>> };
  readonly deeds: readonly AnyDeed[];
  readonly report: Report;
}

export class Budget {
  readonly #open = new Set<string>();
  #requestCount = 0;
  /** Counted from the grants, since what the doc says was spent is only the leader's word. */
  #stepsSinceRenewal = 0;
  /** In the commits after the last approval and before this one, which the leader knew of when it granted. */
  #reported = { cost: 0, tokens: 0 };
  #inCommit: Usage[] = [];
  #hasApproval = false;

  constructor(private readonly spender: 'chain' | 'mission') {}

  get openRequests(): ReadonlySet<string> {
    return this.#open;
  }

  /** After a snapshot, what was asked and spent before it is the leader's word. */
  resume({ doc }: BudgetTurn, stepsSinceRenewal: number): void {
    this.#stepsSinceRenewal = Math.max(0, stepsSinceRenewal);
    this.#requestCount = doc.requests.changes.size;
    for (const [id, { after }] of doc.requests.changes) if (after.status === 'open') this.#open.add(id);
  }

  /** Call for every commit, and before `checkSpending`. */
  checkRequests(turn: BudgetTurn, log: string, mayWithdraw: boolean): void {
    const { doc, deeds, report } = turn;
    const answered = new Set(deeds.flatMap(({ intent }) => ('approval' in intent ? intent.approval : [])));
    for (const [id, { before, after }] of doc.requests.changes) {
      const name = `the request ${quote(id)}`;
      if (!before && id !== idOf('approval', hashOfParts(log, after.details, this.#requestCount++))) {
        report('Gated', `${name} shows something other than its ID stands for`);
      } else if (before && (before.status !== 'open' || before.details !== after.details)) {
        report('Final', `${name} was ${before.status}, and has been changed`);
      } else if (after.status === 'withdrawn') {
        if (!mayWithdraw) report('Gated', `${name} was withdrawn, though the ${this.spender} goes on`);
      } else if (after.status !== 'open' && !answered.has(id)) {
        report('Gated', `${name} is ${after.status}, but nobody signed that`);
      }
      if (after.status === 'open') this.#open.add(id);
      else this.#open.delete(id);
    }
    for (const usage of this.#hasApproval ? [] : this.#inCommit)
      for (const measure of MEASURES) this.#reported[measure] += usage[measure] ?? 0;
    this.#inCommit = [...doc.usage.changes.values()].map(({ after }) => after);
    this.#hasApproval = false;
    this.#checkAnswers(turn);
  }

  /** `chain` is the doc that made the grants, just after the commit. */
  checkSpending({ header: { budget }, report }: BudgetTurn, chain: ChainDoc, grants: readonly Grant[]): void {
    for (const { before, after } of chain.attempts.changes.values()) {
      this.#stepsSinceRenewal += Number(isCharged(after)) - Number(isCharged(before));
    }
    this.#stepsSinceRenewal -= grants.filter(({ isKept }) => isKept).length;
    for (const { after } of chain.results.changes.values()) this.#inCommit.push(after);

    const granted = grants.filter(({ isCarried, isKept }) => !isCarried && !isKept);
    const maxSteps = budget?.maxSteps ?? Number.POSITIVE_INFINITY;
    if (granted.length > 0 && this.#stepsSinceRenewal > maxSteps) {
      report(
        'Gated',
        `${this.#stepsSinceRenewal} steps were granted on a budget of ${maxSteps}, with no signed renewal`,
      );
    }
    const reached = MEASURES.find((measure) => this.#reported[measure] >= (budget?.[LIMIT_OF[measure]] ?? Infinity));
    const paid = reached && granted.find(({ step }) => step.spec.run === undefined);
    if (paid)
      report('Gated', `it was granted after ${LIMIT_OF[reached]} was spent, with no signed renewal`, paid.step.id);
  }

  #checkAnswers({ charter, successors, header, doc, deeds, report }: BudgetTurn): void {
    for (const { id, by, intent } of deeds) {
      if (intent.type !== 'approve' && intent.type !== 'deny') continue;
      const request = doc.requests.get(intent.approval);
      const status = intent.type === 'approve' ? 'approved' : 'denied';
      if (!successors.isAmong(by, charter.approvers)) {
        report('Gated', `an answer by ${shortDid(by)}, who is not an approver, was accepted`);
      } else if (request?.act !== id || request.decided_by !== by || request.status !== status) {
        report('Attributable', `the doc does not hold the answer that ${shortDid(by)} signed`);
      } else if (status === 'approved') {
        this.#reported = { cost: 0, tokens: 0 };
        this.#hasApproval = true;
        // An approval renews only the limits that were reached.
        if (this.#stepsSinceRenewal >= (header.budget?.maxSteps ?? 0)) this.#stepsSinceRenewal = 0;
      }
    }
  }
}
