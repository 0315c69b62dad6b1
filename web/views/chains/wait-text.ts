import { withLocalTimes } from '../missions/wording.js';

/** The daemon's own words for these give a command to type, which a row has no room for. */
const WAITS: Record<string, string> = {
  approval: 'Needs approval',
  question: 'Needs an answer',
  signal: 'Waits for a signal',
  budget_renewal: 'Its budget is spent, and needs renewing',
};

/** Why a chain or mission waits, for its row in a list. */
export function waitText({ reason, detail }: { reason: string; detail: string }): string {
  return Object.hasOwn(WAITS, reason) ? (WAITS[reason] as string) : withLocalTimes(detail);
}
