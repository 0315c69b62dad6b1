/** Gated: a mission goes past its budget of steps only on an approver's signature. */

import { shortDid } from '../../identity/did.js';
import { hashOfParts } from '../../protocol/codec.js';
import { idOf } from '../../protocol/ids.js';
import type { ChainDoc } from '../doc.js';
import { quote } from '../problems.js';
import { isCharged } from '../records.js';
import type { MissionTurn } from './turn.js';

export class Budget {
  readonly #open = new Set<string>();
  #requestCount = 0;
  /** Counted from the grants, since what the doc says was spent is only the leader's word. */
  #stepsSinceRenewal = 0;

  get openRequests(): ReadonlySet<string> {
    return this.#open;
  }

  /** After a snapshot, what was asked and spent before it is the leader's word. */
  resume({ doc }: MissionTurn): void {
    const { spent, renewed_at } = doc.course;
    this.#stepsSinceRenewal = Math.max(0, (spent?.steps ?? 0) - (renewed_at?.steps ?? 0));
    this.#requestCount = doc.requests.changes.size;
    for (const [id, { after }] of doc.requests.changes) if (after.status === 'open') this.#open.add(id);
  }

  checkRequests(turn: MissionTurn): void {
    const { commit, doc, deeds, report } = turn;
    const answered = new Set(deeds.flatMap(({ intent }) => ('approval' in intent ? intent.approval : [])));
    for (const [id, { before, after }] of doc.requests.changes) {
      const name = `the request ${quote(id)}`;
      if (!before && id !== idOf('approval', hashOfParts(commit.log, after.details, this.#requestCount++))) {
        report('Gated', `${name} shows something other than its ID stands for`);
      } else if (before && (before.status !== 'open' || before.details !== after.details)) {
        report('Final', `${name} was ${before.status}, and has been changed`);
      } else if (after.status === 'withdrawn') {
        if (!doc.course.ending && !turn.hasNewLimits)
          report('Gated', `${name} was withdrawn, though the mission goes on`);
      } else if (after.status !== 'open' && !answered.has(id)) {
        report('Gated', `${name} is ${after.status}, but nobody signed that`);
      }
      if (after.status === 'open') this.#open.add(id);
      else this.#open.delete(id);
    }
    this.#checkAnswers(turn);
  }

  /** `chain` is a cycle's doc, just after the commit. */
  checkSpending({ header, report }: MissionTurn, chain: ChainDoc, hasGranted: boolean): void {
    for (const { before, after } of chain.attempts.changes.values()) {
      this.#stepsSinceRenewal += Number(isCharged(after)) - Number(isCharged(before));
    }
    const maxSteps = header.budget?.maxSteps ?? Number.POSITIVE_INFINITY;
    if (hasGranted && this.#stepsSinceRenewal > maxSteps) {
      report(
        'Gated',
        `${this.#stepsSinceRenewal} steps were granted on a budget of ${maxSteps}, with no signed renewal`,
      );
    }
  }

  #checkAnswers({ charter, successors, header, doc, deeds, report }: MissionTurn): void {
    for (const { id, by, intent } of deeds) {
      if (intent.type !== 'approve' && intent.type !== 'deny') continue;
      const request = doc.requests.get(intent.approval);
      const status = intent.type === 'approve' ? 'approved' : 'denied';
      if (!successors.isAmong(by, charter.approvers)) {
        report('Gated', `an answer by ${shortDid(by)}, who is not an approver, was accepted`);
      } else if (request?.act !== id || request.decided_by !== by || request.status !== status) {
        report('Attributable', `the doc does not hold the answer that ${shortDid(by)} signed`);
      } else if (status === 'approved' && this.#stepsSinceRenewal >= (header.budget?.maxSteps ?? 0)) {
        // An approval renews only the limits that were reached.
        this.#stepsSinceRenewal = 0;
      }
    }
  }
}
