/** Gated: a gated step is granted only on an approver's signature over that very action, inputs and round. */
import { shortDid } from '../../identity/did.js';
import { type Hash, hashOfParts } from '../../protocol/codec.js';
import type { Content } from '../../protocol/content.js';
import { idOf } from '../../protocol/ids.js';
import type { Inputs } from '../inputs.js';
import type { Step } from '../plan.js';
import { quote } from '../problems.js';
import { isGate, keyOf, type RecordOf } from '../records.js';
import type { Chain, Check, Grant, Turn } from '../turn.js';

type Request = RecordOf<'approvals'>;
type Question = Pick<Request, 'step' | 'action' | 'details' | 'occurrence'>;

interface Approved extends Request {
  readonly at: number;
}

const spell = (details: Content): string[] => (typeof details === 'string' ? ['text', details] : ['blob', details.cid]);

const hashOfQuestion = ({ step, action, details, occurrence }: Question): Hash =>
  hashOfParts(step, action, spell(details), occurrence);

function idOfRequest({ step, action, inputs, details, occurrence, round }: Request): string {
  return idOf('approval', hashOfParts(step, action, inputs, spell(details), occurrence, round));
}

function gatedActionOf({ charter: { gates } }: Chain, { spec: { action }, isProposed }: Step): string | undefined {
  if (gates === 'every_step') return action ?? 'run_step';
  return action !== undefined && (isProposed || gates === 'every_action' || gates.includes(action))
    ? action
    : undefined;
}

/** An approver signs only an ID, so the ID must be the hash of all that the request shows, and that must be true. */
function checkRequests({ doc, plan }: Chain, inputs: Inputs, turn: Turn): void {
  const asked = new Set(turn.all('ask').map(({ intent }) => hashOfQuestion(intent)));
  for (const [id, { before, after: request }] of doc.approvals.changes) {
    const step = plan.get(request.step);
    const name = `the request ${quote(id)}`;
    // One that was withdrawn in the commit that made it was never shown. It is checked if it is opened again.
    const isShown = request.status !== 'withdrawn' && (before?.status ?? 'withdrawn') === 'withdrawn';
    if (!step || idOfRequest(request) !== id) {
      turn.report('Gated', `${name} shows something other than its ID stands for`, request.step);
    } else if (isShown && !inputs.had(step, request.inputs, turn.start, turn.end)) {
      turn.report('Gated', `${name} is for other inputs than the step has`, step.id);
    } else if (!before && request.occurrence > 0 && !asked.has(hashOfQuestion(request))) {
      turn.report('Attributable', `${name} is not one that the step's holder signed`, step.id);
    }
  }
}

/** Returns the approvals that an approver signed. */
function checkAnswers({ doc, charter, successors }: Chain, turn: Turn): Approved[] {
  for (const [id, { after }] of doc.approvals.changes) {
    if (after.status !== 'approved' && after.status !== 'denied') continue;
    if (turn.find(after.act, 'approve', 'deny')?.intent.approval === id) continue;
    turn.report('Gated', `the request ${quote(id)} is ${after.status}, but nobody signed that`, after.step);
  }
  return turn.all('approve', 'deny').flatMap(({ id, by, intent, at }) => {
    if (doc.requests.get(intent.approval)) return [];
    const request = doc.approvals.get(intent.approval);
    const isRecorded =
      request?.act === id &&
      request.decided_by === by &&
      (intent.type === 'approve'
        ? request.status === 'approved'
        : request.status === 'denied' && request.reason === intent.reason);
    if (!successors.isAmong(by, charter.approvers)) {
      turn.report('Gated', `an answer by ${shortDid(by)}, who is not an approver, was accepted`, request?.step);
    } else if (!isRecorded) {
      turn.report('Attributable', `the doc does not hold the answer that ${shortDid(by)} signed`, request?.step);
    } else if (intent.type === 'approve' && idOfRequest(request) === intent.approval) {
      return { ...request, at };
    }
    return [];
  });
}

export function gated(chain: Chain, inputs: Inputs): Check {
  const { doc } = chain;
  const questions = new Set<Hash>();
  /** By step ID: approvals of the gate before the step that are not spent yet. */
  const unspent = new Map<string, Approved[]>();
  /** By grant key: the round of the approval that it used. */
  const roundUsed = new Map<string, number>();
  const spentUpTo = new Map<string, number>();

  /** Only the holder's own word that it failed, stopped to ask or never began shows that the action did not happen. */
  const spendIfActedOn = (step: string, key: string, outcome: RecordOf<'attempts'>['outcome'] | undefined): void => {
    const round = roundUsed.get(key);
    if (round !== undefined && outcome !== 'failed' && outcome !== 'needs_input' && outcome !== 'handed_back')
      spentUpTo.set(step, round);
  };

  const checkGrant = (turn: Turn, { step, number, key, earliest, latest }: Grant, action: string): void => {
    const previous = keyOf({ step: step.id, grant: number - 1 });
    spendIfActedOn(step.id, previous, doc.attempts.get(previous)?.outcome);
    const firstRound = Math.max(doc.stepBefore(step.id).round ?? 0, (spentUpTo.get(step.id) ?? -1) + 1);
    const usable = (unspent.get(step.id) ?? []).filter(({ round }) => round >= firstRound);
    unspent.set(step.id, usable);
    const approval = usable.find(
      (approval) =>
        approval.action === action &&
        approval.at < latest &&
        chain.successors.isAmong(approval.decided_by ?? '', chain.charter.approvers) &&
        approval.round <= (doc.step(step.id).round ?? 0) &&
        inputs.had(step, approval.inputs, Math.max(earliest, approval.at), latest),
    );
    if (approval) roundUsed.set(key, approval.round);
    else turn.report('Gated', `grant ${number} has no unspent approval of ${quote(action)} with these inputs`, step.id);
  };

  return (turn) => {
    checkRequests(chain, inputs, turn);
    for (const { after } of doc.approvals.changes.values()) questions.add(hashOfQuestion(after));
    for (const { by, intent } of turn.all('ask')) {
      if (questions.has(hashOfQuestion(intent))) continue;
      turn.report('Attributable', `the doc does not hold the request that ${shortDid(by)} signed`, intent.step);
    }
    for (const approval of checkAnswers(chain, turn)) {
      if (isGate(approval)) unspent.set(approval.step, [...(unspent.get(approval.step) ?? []), approval]);
    }
    for (const grant of turn.grants) {
      const action = gatedActionOf(chain, grant.step);
      if (action !== undefined && !grant.isCarried && !grant.isKept) checkGrant(turn, grant, action);
    }
  };
}
