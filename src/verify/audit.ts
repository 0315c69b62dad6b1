/** Who signed what, in order. It tells what a history says; whether that is sound is for `verifyHistory`. */
import type { Commit, CommittedAct } from '../protocol/commit.js';
import type { Content } from '../protocol/content.js';
import { docIdOf, kindOf, MAIN_DOC } from '../protocol/ids.js';
import { type Intent, intentSchema } from '../protocol/intents.js';
import { formatBytes } from '../protocol/limits.js';
import { Blobs } from './blobs.js';
import { type Decision, decisionsOf } from './decisions.js';
import { ChainDoc } from './doc.js';
import type { History } from './history.js';
import { linkedCommits } from './links.js';
import { brief, Problems } from './problems.js';

export interface AuditEntry {
  /** The commit that holds it. */
  seq: number;
  time: number;
  /** An act's type, or a decision of the leader's. */
  type: string;
  by: string;
  chain_id?: string;
  step_id?: string;
  detail?: string;
  act?: string;
  commit: string;
}

const gistOf = (content: Content): string => (typeof content === 'string' ? content : formatBytes(content.size));
const joined = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join(': ');

function detailOf(intent: Intent, doc: ChainDoc | undefined): string | undefined {
  switch (intent.type) {
    case 'claim':
      return joined(intent.standing ? 'standing' : undefined, intent.capabilities.join(', '));
    case 'submit':
      return joined(intent.status, gistOf(intent.memo));
    case 'review':
      return joined(intent.decision, gistOf(intent.feedback));
    case 'release':
      return intent.cause;
    case 'ask':
      return joined(intent.action, gistOf(intent.details));
    case 'approve':
      return doc?.approvals.get(intent.approval)?.action;
    case 'deny':
      return joined(doc?.approvals.get(intent.approval)?.action, intent.reason);
    case 'cancel':
      return intent.reason;
    default:
      return undefined;
  }
}

type Line = Decision & { act?: CommittedAct };

function lineOf(act: CommittedAct, position: number, doc: ChainDoc | undefined): Line {
  const intent = intentSchema.safeParse(act.intent).data;
  const line = { position, act, type: brief(act.intent.type) };
  if (!intent) return line;
  const step =
    'approval' in intent ? doc?.approvals.get(intent.approval)?.step : 'step' in intent ? intent.step : undefined;
  return { ...line, step, detail: act.refused ? joined('refused', act.refused.message) : detailOf(intent, doc) };
}

function entriesOf(commit: Commit, doc: ChainDoc | undefined): AuditEntry[] {
  const { log, seq, time, by, hash } = commit;
  const lines: Line[] = [
    ...commit.acts.map((act, at) => lineOf(act, at, doc)),
    ...(doc ? decisionsOf(commit, doc) : []),
  ];
  return lines
    .sort((a, b) => a.position - b.position)
    .map(({ type, step, detail, act }) => ({
      seq,
      time,
      type,
      by: act?.by ?? by,
      ...(kindOf(log) === 'chain' && { chain_id: docIdOf(log, act?.doc ?? MAIN_DOC) }),
      ...(step !== undefined && { step_id: step }),
      ...(detail && { detail: brief(detail) }),
      ...(act && { act: act.id }),
      commit: hash,
    }));
}

/** It stops at a forged commit or a broken link, and lists only acts once the doc cannot be read. */
export function auditTrail(history: History): AuditEntry[] {
  const unheeded = new Problems();
  let doc = kindOf(history.log) === 'chain' ? new ChainDoc(MAIN_DOC, new Blobs(history)) : undefined;
  return linkedCommits(history, unheeded).flatMap((commit) => {
    if (!doc?.advance(commit, unheeded.at(commit.seq))) doc = undefined;
    return entriesOf(commit, doc);
  });
}
