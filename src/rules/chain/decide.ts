/** The leader's answer to an act on a chain. */

import { type Did, shortDid } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import { cycleOf } from '../../protocol/ids.js';
import type { Intent, IntentOf } from '../../protocol/intents.js';
import { answerTo } from '../budget/hold.js';
import { countLateUsage } from '../budget/late-usage.js';
import { renewal } from '../budget/limits.js';
import { keepSignal } from '../flow/signals.js';
import { type Decision, orRefusal, Refused } from '../refusal.js';
import { chooseStep, type Swarm } from '../swarm/assignment.js';
import { ONLY } from '../tables.js';
import { grant, isLive, isOfAnotherBranch, judge, regain, release, submit } from './attempts.js';
import { chainAccount } from './budget.js';
import { Draft, type Moment } from './draft.js';
import { endChain, skip } from './endings.js';
import { ask, isRequestToRetry, objectionToAnswer, requestOf } from './gates.js';
import { costsNothing, type StepNode } from './graph.js';
import { askQuestion, awaitedQuestionOf, keepAnswer, objectionToReply } from './questions.js';
import { type ApprovalRecord, type ChainChange, grantKey, isStuck } from './records.js';
import { revive, startAfresh } from './retries.js';
import type { ChainState } from './state.js';
import { keepTranscript } from './transcripts.js';

export interface Proposal<I extends Intent = Intent> {
  readonly id: Hash;
  readonly by: Did;
  readonly intent: I;
}

type HolderIntent = IntentOf<'start' | 'submit' | 'review' | 'release' | 'ask' | 'question'>;
type OwnerIntent = IntentOf<'cancel' | 'retry' | 'skip'>;

function stepNamed(chain: ChainState, id: string): StepNode {
  const node = chain.graph.get(id);
  if (!node) throw new Refused('not_found', `${chain.id} has no step "${id}".`);
  return node;
}

function requireUnfinished({ id, finished, progress }: ChainState): void {
  if (finished) throw new Refused('invalid_state', `${id} has already ended: it is ${progress.status}.`);
}

function decideClaim(draft: Draft, { id, by, intent }: Proposal<IntentOf<'claim'>>, swarm: Swarm): ChainChange[] {
  const { chain, moment } = draft;
  const { capabilities, boot, standing } = intent;
  if (standing)
    throw new Refused('not_eligible', 'A standing claim is made to a leader, not in a chain. Upgrade this node.');
  const wanted = intent.step === undefined ? undefined : stepNamed(chain, intent.step);
  if (!wanted || chain.step(wanted).status === 'pending') requireUnfinished(chain);
  const exclusion = swarm.exclusionOf(by);
  if (exclusion) throw new Refused('not_eligible', exclusion);
  const hold = moment.hold?.(wanted !== undefined && costsNothing(wanted));
  if (hold) throw new Refused('not_ready', hold);

  const node = chooseStep(chain, { did: by, capabilities }, swarm, moment, { wanted, except: intent.except });
  grant(draft, node, { agent: by, boot, claim: id, standing });
  return draft.changes();
}

function decideForHolder(draft: Draft, { id, by, intent }: Proposal<HolderIntent>): Decision<ChainChange> {
  const { chain } = draft;
  const node = stepNamed(chain, intent.step);
  const key = grantKey(node.id, intent.grant);
  const attempt = chain.attempts.get(key);
  if (attempt?.agent !== by)
    throw new Refused('not_holder', `${shortDid(by)} does not hold "${node.id}". Claim it first.`);
  if (isOfAnotherBranch(intent, attempt))
    throw new Refused('not_holder', `This attempt at "${node.id}" no longer counts: its grant was dropped in a fork.`);

  if (!isLive(chain, node, intent.grant, attempt)) {
    const why = chain.finished && attempt.outcome !== 'lost' ? `the chain is ${chain.progress.status}` : attempt.detail;
    const message = `This attempt at "${node.id}" no longer counts: ${why ?? `it is ${attempt.outcome}`}.`;
    const isLateResult = intent.type === 'submit' || intent.type === 'review';
    if (isLateResult && attempt.outcome === 'lost' && chain.step(node).grant > intent.grant) {
      draft.setAttempt(key, { ...attempt, outcome: 'superseded' });
    }
    return { changes: draft.changes(), refusal: { code: 'not_holder', message } };
  }

  const isLost = attempt.outcome === 'lost';
  switch (intent.type) {
    case 'submit':
      submit(draft, node, by, id, intent);
      break;
    case 'review':
      judge(draft, node, by, id, intent);
      break;
    case 'release':
      if (!isLost) release(draft, node, intent.cause);
      break;
    case 'start':
    case 'ask':
    case 'question':
      if (isLost) regain(draft, node, by);
      draft.updateStep(node, { status: 'executing' });
      if (intent.type === 'ask')
        ask(draft, node, requestOf(chain, node, intent.action, intent.details, intent.occurrence), by);
      if (intent.type === 'question') askQuestion(draft, node, intent.asks, by, false);
      break;
  }
  return { changes: draft.changes() };
}

function decideApproval(draft: Draft, { id, by, intent }: Proposal<IntentOf<'approve' | 'deny'>>, swarm: Swarm): void {
  const { chain } = draft;
  const objection = objectionToAnswer(
    chain,
    swarm.holdersOf(chain.charter.approvers),
    by,
    intent.approval,
    chain.approvals,
  );
  if (objection) throw objection;

  const approval = chain.approvals.get(intent.approval) as ApprovalRecord;
  const answered = { ...approval, decided_by: by, act: id };
  if (intent.type === 'approve') {
    draft.setApproval(intent.approval, { ...answered, status: 'approved' });
    if (isRequestToRetry(approval)) startAfresh(draft, chain.node(approval.step));
  } else {
    draft.setApproval(intent.approval, { ...answered, status: 'denied', reason: intent.reason });
    const reason = `${approval.action} was denied by ${shortDid(by)}${intent.reason ? `: ${intent.reason}` : ''}`;
    skip(draft, chain.node(approval.step), reason, true);
  }
}

/** For a request to go past the chain's budget. */
function decideRenewal(draft: Draft, proposal: Proposal<IntentOf<'approve' | 'deny'>>, swarm: Swarm): ChainChange[] {
  const { chain } = draft;
  const approvers = swarm.holdersOf(chain.charter.approvers);
  const objection = objectionToAnswer(chain, approvers, proposal.by, proposal.intent.approval, chain.requests);
  if (objection) throw objection;
  const { answered, denial } = answerTo(chain, proposal);
  if (!denial)
    return [answered, { table: 'account', key: ONLY, value: { ...chain.account, ...renewal(chainAccount(chain)) } }];
  endChain(draft, 'cancelled', denial);
  return [...draft.changes().filter(({ table }) => table !== 'requests'), answered];
}

function requireOwner({ chain, moment }: Draft, { by, intent }: Proposal, swarm: Swarm): void {
  if (by === moment.leader || swarm.holdersOf(chain.charter.approvers).includes(by)) return;
  const ask = `Ask its leader, ${shortDid(moment.leader)}.`;
  throw new Refused('not_authorized', `Only the leader or an approver of ${chain.id} may ${intent.type}. ${ask}`);
}

function decideForOwner(draft: Draft, { by, intent }: Proposal<OwnerIntent>): void {
  const { chain } = draft;
  if (intent.type === 'cancel' || chain.progress.status === 'cancelled') requireUnfinished(chain);
  if (intent.type === 'cancel') {
    endChain(draft, 'cancelled', intent.reason || `cancelled by ${shortDid(by)}`);
    return;
  }

  const node = stepNamed(chain, intent.step);
  const { status, grant, reason } = chain.step(node);
  if (intent.type === 'skip' && grant === intent.grant && awaitedQuestionOf(chain, node)) {
    skip(draft, node, `skipped by ${shortDid(by)}, with its question unanswered`, false);
    return;
  }
  if (!isStuck(status) || grant !== intent.grant) {
    throw new Refused(
      'invalid_state',
      `"${node.id}" is ${status}. Only a step that has just failed can be retried or skipped.`,
    );
  }
  if (intent.type === 'skip') {
    skip(draft, node, `skipped by ${shortDid(by)}; it ${reason}`, false);
  } else {
    startAfresh(draft, node);
  }
  revive(draft);
}

export function decide(chain: ChainState, proposal: Proposal, swarm: Swarm, moment: Moment): Decision<ChainChange> {
  const draft = new Draft(chain, moment);
  const { intent } = proposal;
  return orRefusal(() => {
    switch (intent.type) {
      case 'claim':
        return { changes: decideClaim(draft, { ...proposal, intent }, swarm) };
      case 'approve':
      case 'deny':
        if (chain.requests.has(intent.approval))
          return { changes: decideRenewal(draft, { ...proposal, intent }, swarm) };
        decideApproval(draft, { ...proposal, intent }, swarm);
        return { changes: draft.changes() };
      case 'answer': {
        const objection = objectionToReply(chain, swarm.holdersOf(chain.charter.approvers), proposal.by, intent);
        if (objection) throw objection;
        keepAnswer(draft, proposal.by, proposal.id, intent);
        return { changes: draft.changes() };
      }
      case 'cancel':
      case 'retry':
      case 'skip':
        requireOwner(draft, proposal, swarm);
        decideForOwner(draft, { ...proposal, intent });
        return { changes: draft.changes() };
      case 'usage':
        if (cycleOf(chain.id) || intent.cycle !== undefined)
          throw new Refused('invalid_input', "What was used in a cycle is reported to the cycle's mission.");
        return { changes: [countLateUsage(chain.late, chain, { ...proposal, intent })] };
      case 'signal':
        requireOwner(draft, proposal, swarm);
        if (!chain.hasSignal(intent.name, intent.key)) requireUnfinished(chain);
        return { changes: keepSignal(chain, proposal.id, proposal.by, intent) };
      case 'transcript':
        return { changes: keepTranscript(chain, proposal.by, intent) };
      case 'start':
      case 'submit':
      case 'review':
      case 'release':
      case 'ask':
      case 'question':
        return decideForHolder(draft, { ...proposal, intent });
      default:
        throw new Refused('invalid_input', `A ${intent.type} is for a mission, and ${chain.id} is a chain.`);
    }
  });
}
