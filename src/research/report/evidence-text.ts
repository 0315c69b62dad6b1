/** Verdicts and withdrawals in words, the same in a report and in the dashboard. */
import type { Withdrawal } from '../../rules/knowledge/citations.js';
import type { ReportEvidence, ReportHypothesis } from './data.js';

export const WHY_WITHDRAWN: Record<Withdrawal, string> = {
  retracted: 'its paper was retracted',
  changed: 'its file has changed, and no longer says this',
  deleted: 'its file was deleted',
};

const countOn = (side: ReportEvidence['stance'], { evidence }: ReportHypothesis): number =>
  evidence.filter(({ stance, isCounted }) => isCounted && stance === side).length;

/** Such as "supported on balance (3 for, 1 against)". */
export function verdictText(hypothesis: ReportHypothesis): string {
  const { verdict, evidence } = hypothesis;
  const [pro, contra] = [countOn('for', hypothesis), countOn('against', hypothesis)];
  const tally = `(${pro} for, ${contra} against)`;
  if (verdict === 'none') return `no verdict ${tally}`;
  if (verdict === 'mixed') return `undecided ${tally}`;
  const possibly = evidence.some(({ isCounted, isByWording }) => isCounted && isByWording) ? 'possibly ' : '';
  const extent = pro + contra === 1 ? ', but by one source only' : pro > 0 && contra > 0 ? ' on balance' : '';
  return `${possibly}${verdict}${extent} ${tally}`;
}
