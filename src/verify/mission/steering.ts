/** Attributable: only the leader or an approver steers a mission, and the doc shows what they signed. */

import { isDeepStrictEqual } from 'node:util';
import { shortDid } from '../../identity/did.js';
import { safeParse } from '../../protocol/codec.js';
import { ONLY } from '../records.js';
import { type Window, windowSchema } from './doc.js';
import type { MissionTurn } from './turn.js';

const STEERING: readonly string[] = ['pause', 'resume', 'complete', 'window', 'run', 'update'];

function checkSigners({ commit, charter, approversBefore, successors, doc, deeds, report }: MissionTurn): void {
  let hasEnding = doc.courseBefore.ending !== undefined;
  for (const { by, intent } of deeds) {
    // Usage is no steering, and is checked in `../usage.ts`.
    if (intent.type === 'usage') continue;
    const deed = `a ${intent.type} by ${shortDid(by)}`;
    // A repeated run changes nothing, and is checked in `runs.ts`.
    if (hasEnding && intent.type !== 'run') report('Final', `${deed} was accepted after the mission ended`);
    hasEnding ||= intent.type === 'complete' || intent.type === 'deny';
    if (intent.type === 'approve' || intent.type === 'deny') continue;
    if (!STEERING.includes(intent.type)) report('Intact', `${deed} was accepted, which means nothing to a mission`);
    else if (
      by !== commit.by &&
      !successors.isAmong(by, intent.type === 'update' ? approversBefore : charter.approvers)
    ) {
      report('Attributable', `${deed}, who is neither leader nor approver, was accepted`);
    }
  }
}

function checkPause({ doc, deeds, report }: MissionTurn): void {
  const last = deeds.findLast(({ intent }) => intent.type === 'pause' || intent.type === 'resume');
  const { paused_by } = doc.course;
  if (last && paused_by !== (last.intent.type === 'pause' ? last.by : undefined)) {
    report('Attributable', `a ${last.intent.type} by ${shortDid(last.by)} was left without its effect`);
  } else if (!last && paused_by !== doc.courseBefore.paused_by) {
    report('Attributable', `the mission was ${paused_by ? 'paused' : 'resumed'}, but nobody signed that`);
  }
}

function checkCompletion({ doc, deeds, report }: MissionTurn): void {
  const { ending } = doc.course;
  for (const { by, intent } of deeds) {
    if (intent.type !== 'complete' && intent.type !== 'deny') continue;
    if (ending?.status !== 'completed') {
      report('Attributable', `a ${intent.type} by ${shortDid(by)} was left without its effect`);
    } else if (intent.type === 'complete' && intent.reason && intent.reason !== ending.reason) {
      report('Attributable', `the reason for the ending is not the one that ${shortDid(by)} signed`);
    }
  }
}

function isCopyOf(held: Window, signed: Window): boolean {
  if (!held || !signed) return held === signed;
  const hoursOf = ({ recurrence: { type, daysOfWeek, startTime, endTime }, timeZone }: NonNullable<Window>) => [
    type,
    daysOfWeek,
    startTime,
    endTime,
    timeZone,
  ];
  const isSameBound = (bound: 'startAt' | 'endAt'): boolean =>
    typeof signed[bound] === 'string' ? held[bound] !== undefined : held[bound] === signed[bound];
  return isDeepStrictEqual(hoursOf(held), hoursOf(signed)) && isSameBound('startAt') && isSameBound('endAt');
}

function checkWindow({ commit, doc, deeds, report }: MissionTurn): void {
  const last = deeds.findLast(({ intent }) => intent.type === 'window');
  if (last?.intent.type === 'window') {
    const signed = safeParse(windowSchema, last.intent.window);
    if (signed.success && isCopyOf(doc.window.get(ONLY), signed.data)) return;
    report('Attributable', `the doc does not hold the time window that ${shortDid(last.by)} signed`);
  } else if (commit.seq > 0 && doc.window.changes.size > 0) {
    report('Attributable', 'the time window changed, but nobody signed that');
  }
}

export function checkSteering(turn: MissionTurn): void {
  checkSigners(turn);
  checkPause(turn);
  checkCompletion(turn);
  checkWindow(turn);
}
