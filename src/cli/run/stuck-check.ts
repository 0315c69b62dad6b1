import { SocietyError } from '../../errors.js';
import type { Chain, Step } from '../../operations/shapes.js';
import { hasEnded, isHeld } from '../../rules/chain/records.js';
import { commandFlagFor } from '../../rules/swarm/commands.js';
import { spentText } from '../../views/spent-text.js';
import { ADD_AN_AGENT, hasAgent, type Staffing } from './staffing.js';
import type { Supervisor } from './supervisor.js';

/** A chain counts as stuck after this many polls in a row, since one poll may just precede an update. */
const POLLS_TO_CONFIRM = 2;
/** With no terminal a question can be answered from another shell, but an unattended run must end. */
const ANSWER_WAIT_MINUTES = 10;

function isAboutToMove({ status, waiting }: Step): boolean {
  if (!waiting) return isHeld(status) || status === 'pending';
  return ['backoff', 'budget', 'budget_renewal', 'deciding', 'no_free_agent', 'leader_offline'].includes(
    waiting.reason,
  );
}

function errorOf(
  { step_id, kind, run, action, requirements, waiting }: Step,
  { lost }: Supervisor,
  staffing: Staffing,
): SocietyError | undefined {
  const stopped = `Step "${step_id}" cannot go on`;
  switch (waiting?.reason) {
    case 'approval':
      return new SocietyError(
        'not_authorized',
        `${stopped}: its action "${action}" needs approval. Run it on a terminal or with --dashboard, or approve all actions with --yes.`,
      );
    case 'question':
      return new SocietyError(
        'timeout',
        `${stopped}: its question got no answer in ${ANSWER_WAIT_MINUTES} minutes. Run it on a terminal or with --dashboard.`,
      );
    case 'escalated':
      return new SocietyError('invalid_state', `${stopped}. ${waiting.detail}`);
    case 'no_eligible_agent': {
      if (lost.length > 0)
        return new SocietyError('unavailable', `${stopped} without ${lost.join(', ')}. ${waiting.detail}`);
      // A step that another step has added was not there to be checked before the run began.
      if (run !== undefined && !staffing.command?.some(([name]) => name === run))
        return new SocietyError('not_eligible', `${stopped}: it runs "${run}". Add ${commandFlagFor(run)}.`);
      if (run === undefined && !hasAgent(staffing))
        return new SocietyError('not_eligible', `${stopped}: it has no "run". ${ADD_AN_AGENT}`);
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

function errorAtBudget(chain: Chain): SocietyError {
  const waits = chain.steps.map(({ waiting }) => waiting?.detail ?? '');
  const why = waits.find((detail) => detail.endsWith(`${chain.budget_request}`))?.replace(/ To renew it: .*/, '');
  const spent = spentText(chain);
  return new SocietyError(
    'not_authorized',
    `${why ?? 'The chain has reached its budget.'} ${spent ? `Spent: ${spent}. ` : ''}Renewing it needs a person, on a terminal or with --dashboard.`,
  );
}

/** Returns a check that throws if a chain waits for an absent agent or approver. Nobody else can join a run's mesh. */
export function stuckCheck(
  { yes, canBeAsked }: { yes?: boolean; canBeAsked: boolean },
  supervisor: Supervisor,
  staffing: Staffing,
): (chain: Chain) => void {
  let idlePolls = 0;
  let busyAt = performance.now();
  const canApprove = yes || canBeAsked;
  return (chain) => {
    const { status, ended_at, steps, budget_request } = chain;
    if (budget_request !== undefined && !canBeAsked) throw errorAtBudget(chain);
    const asks = ({ waiting }: Step): boolean => waiting?.reason === 'question';
    if (!steps.some(asks) || steps.some(isAboutToMove)) busyAt = performance.now();
    const mayBeAnswered = canBeAsked || performance.now() - busyAt < ANSWER_WAIT_MINUTES * 60_000;
    const isMoving =
      hasEnded({ status, ended_at }) ||
      supervisor.isRestarting ||
      (mayBeAnswered && steps.some(asks)) ||
      steps.some((step) => isAboutToMove(step) || (canApprove && step.waiting?.reason === 'approval'));
    idlePolls = isMoving ? 0 : idlePolls + 1;
    const error =
      idlePolls >= POLLS_TO_CONFIRM
        ? steps.map((step) => errorOf(step, supervisor, staffing)).find(Boolean)
        : undefined;
    if (error) throw error;
  };
}
