import { SocietyError } from '../../errors.js';
import type { Chain, Step } from '../../operations/shapes.js';
import { hasEnded, isHeld } from '../../rules/chain/records.js';
import type { Supervisor } from './supervisor.js';

/** Seen this many times running, a standstill is not just news that has yet to arrive. */
const LOOKS_TO_BE_SURE = 2;

function isAboutToMove({ status, waiting }: Step): boolean {
  if (!waiting) return isHeld(status) || status === 'pending';
  return ['backoff', 'no_free_agent', 'leader_offline'].includes(waiting.reason);
}

function errorOf({ step_id, kind, action, requirements, waiting }: Step, lost: string[]): SocietyError | undefined {
  const stopped = `Step "${step_id}" cannot go on`;
  switch (waiting?.reason) {
    case 'approval':
      return new SocietyError(
        'not_authorized',
        `${stopped}: its action "${action}" needs approval. Run it on a terminal or with --dashboard, or approve all actions with --yes.`,
      );
    case 'escalated':
      return new SocietyError('invalid_state', `${stopped}. ${waiting.detail}`);
    case 'no_eligible_agent': {
      if (lost.length > 0)
        return new SocietyError('unavailable', `${stopped} without ${lost.join(', ')}. ${waiting.detail}`);
      const isForReviewers = kind === 'review' && requirements?.min_reputation === undefined;
      const remedy = isForReviewers
        ? 'Raise --agents, or set allow_self_review in the plan.'
        : 'Lower its min_reputation in the plan: the agents of a run are newcomers, with 0.5.';
      return new SocietyError('not_eligible', `${stopped}. ${waiting.detail} ${remedy}`);
    }
    default:
      return undefined;
  }
}

/** Nobody else can join a run's mesh, so a chain that waits for somebody would wait for ever. Throws when it does. */
export function standstillCheck(canApprove: boolean, supervisor: Supervisor): (chain: Chain) => void {
  let looks = 0;
  return ({ status, steps }) => {
    const isMoving =
      hasEnded(status) ||
      supervisor.isRestarting ||
      steps.some((step) => isAboutToMove(step) || (canApprove && step.waiting?.reason === 'approval'));
    looks = isMoving ? 0 : looks + 1;
    const error =
      looks >= LOOKS_TO_BE_SURE ? steps.map((step) => errorOf(step, supervisor.lost)).find(Boolean) : undefined;
    if (error) throw error;
  };
}
