/** Attributable: a late report of usage is signed by the agent that made the attempt, and counts once. */
import { shortDid } from '../identity/did.js';
import { MAIN_DOC } from '../protocol/ids.js';
import type { BudgetTurn } from './budget.js';
import type { ChainDoc } from './doc.js';
import { quote } from './problems.js';
import { keyOf } from './records.js';

export class LateUsage {
  /** The attempts of earlier cycles were pruned, so a report for one can be checked only against its signature. */
  firstCycle = 1;
  /** The agent of each attempt that has neither a result nor a report, by the key that its report would have. */
  readonly #unreported = new Map<string, string>();

  /** `chain` is the doc of the attempts, just after the commit. */
  follow({ doc }: BudgetTurn, chain: ChainDoc): void {
    for (const [attempt, { after }] of chain.attempts.changes) {
      const key = chain.name === MAIN_DOC ? attempt : `${chain.name}:${attempt}`;
      // A report in this very commit may have come before the attempt's end.
      const isSettled = doc.usage.changes.has(key)
        ? chain.results.before(attempt)
        : after.outcome === 'handed_back' || chain.results.get(attempt);
      if (isSettled) this.#unreported.delete(key);
      else if (!doc.usage.before(key)) this.#unreported.set(key, after.agent);
    }
  }

  check({ doc, deeds, report }: BudgetTurn): void {
    const signed = new Set<string>();
    for (const { id, by, intent } of deeds) {
      if (intent.type !== 'usage') continue;
      const { cycle } = intent;
      const key = cycle === undefined ? keyOf(intent) : `${cycle}:${keyOf(intent)}`;
      const { act, cost, tokens } = doc.usage.get(key) ?? {};
      const isPruned = cycle !== undefined && cycle < this.firstCycle && !doc.usage.before(key);
      if (!isPruned && this.#unreported.get(key) !== by) {
        report(
          'Attributable',
          `usage by ${shortDid(by)} was counted for no unreported attempt of its own`,
          intent.step,
        );
      } else if (act !== id || cost !== intent.cost || tokens !== intent.tokens) {
        report('Attributable', `the doc does not hold the usage that ${shortDid(by)} signed`, intent.step);
      }
      this.#unreported.delete(key);
      signed.add(key);
    }
    for (const [key, { before }] of doc.usage.changes) {
      if (before) report('Final', `the usage ${quote(key)} was rewritten`);
      else if (!signed.has(key)) report('Attributable', `it has the usage ${quote(key)}, which nobody signed`);
    }
  }
}
