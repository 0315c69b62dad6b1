/** What a hook is sent. Programs outside this repository read it, so fields are only ever added. */

import type { MissionInfo } from '../../operations/missions.js';
import type { Question } from '../../operations/questions.js';
import type { Approval } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { withoutInvites } from '../../protocol/invite-text.js';
import { outcomeOf, progressText } from '../../views/outcome.js';
import { shortId } from '../ids.js';
import { oneLine } from '../terminal/text.js';

export const NOTIFICATION_KINDS = ['approval', 'question', 'cycle', 'stalled', 'failed', 'completed'] as const;
export type NotificationKind = (typeof NOTIFICATION_KINDS)[number];

export interface Notification {
  id: string;
  kind: NotificationKind;
  text: string;
  time: number;
  room_id: string;
  goal: string;
  mission_id?: string;
  mission_name?: string;
  chain_id?: string;
  step_id?: string;
  approval_id?: string;
  question_id?: string;
  choices?: string[];
  action?: string;
  /** The named command that does the step. */
  run?: string;
  approvers?: string[];
  /** In a fan-out: how many items wait for the same approval, or have a question. */
  count?: number;
  cycle?: number;
  status?: string;
  reason?: string;
  detail?: string;
}

export interface Hook {
  /** Names the hook in the log and in the file of sent notifications. It holds nothing secret. */
  readonly name: 'url' | 'exec';
  readonly timeoutMs: number;
  send(notification: Notification, signal: AbortSignal): Promise<void>;
}

/** A failure that trying again would not mend. */
export class HookRefusal extends Error {}

const TITLE_CHARS = 80;
const FIELD_CHARS = 300;

const brief = (text: string, maxChars = FIELD_CHARS): string =>
  oneLine(withoutInvites(text).replace(/[\u2028\u2029]/g, ' '), maxChars);

/** Slack pings and links with `<…>`. Others do with `@name` or `[…](…)`, and all of them link a bare address. */
function inertInChat(text: string): string {
  return text
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;')
    .replaceAll('@', '＠')
    .replaceAll('#', '＃')
    .replaceAll('](', '] (')
    .replaceAll('://', '[:]//')
    .replace(/(?<=\S)\.(?=\p{L})/gu, '[.]');
}

const titleOf = (id: string, name: string): string => `"${brief(name, TITLE_CHARS)}" (${shortId(id)})`;

type Facts = Omit<Notification, 'text' | 'room_id' | 'goal'>;

function ofMission({ id, name, goal, room }: MissionInfo, news: string, facts: Facts): Notification {
  const detail = facts.detail && brief(facts.detail);
  const text = inertInChat(`Mission ${titleOf(id, name ?? goal)} ${news}${detail ? `: ${detail}` : '.'}`);
  return {
    ...facts,
    text,
    room_id: room,
    goal: brief(goal),
    mission_id: id,
    mission_name: name && brief(name),
    detail,
  };
}

export function cycleEnded(mission: MissionInfo, ended: MissionInfo['cycles'][number], time: number): Notification {
  const { cycle, chain_id, status, progress, reason: detail } = ended;
  const facts = { id: `${chain_id}:cycle`, time, chain_id, cycle, status, detail };
  const outcome = `${outcomeOf(ended)}${progress ? ` (${progressText(progress)})` : ''}`;
  return ofMission(mission, `ended cycle ${cycle} as ${outcome}`, { ...facts, kind: 'cycle' });
}

export function missionEnded(mission: MissionInfo, time: number): Notification {
  const kind = mission.status === 'failed' ? 'failed' : 'completed';
  return ofMission(mission, kind, { id: `${mission.id}:${kind}`, kind, time, detail: mission.reason });
}

export function missionStalled(mission: MissionInfo, time: number): Notification {
  const id = `${mission.id}:stalled:${time}`;
  return ofMission(mission, 'has stalled', { id, kind: 'stalled', time, ...mission.waiting });
}

function ofRequest(request: Approval | Question, missionName: string | undefined) {
  const { asked_at, room_id, goal, mission_id, chain_id, step_id } = request;
  return {
    time: asked_at,
    room_id,
    goal: brief(goal),
    mission_id,
    mission_name: missionName && brief(missionName),
    chain_id,
    step_id,
  };
}

export function approvalNeeded(approval: Approval, missionName: string | undefined, count?: number): Notification {
  const { id, mission_id, chain_id, step_id, action, goal, approvers, asked_at, description } = approval;
  const title = titleOf(mission_id ?? chain_id ?? '', missionName ?? goal);
  const request = `${brief(action)}${step_id === undefined ? '' : ` in step "${brief(step_id)}"`}`;
  const command = approval.run === undefined ? '' : ` with the command "${brief(approval.run)}"`;
  const others = count && count > 1 ? ` and for ${counted(count - 1, 'more item')}` : '';
  const remedy = others
    ? 'To list them: society-node approvals'
    : `To read it: society-node approvals ${shortId(brief(id))}`;
  return {
    id: `${id}:${asked_at}`,
    kind: 'approval',
    text: inertInChat(
      `${mission_id ? 'Mission' : 'Chain'} ${title} needs approval to ${request}${command}${others}. ${remedy}`,
    ),
    ...ofRequest(approval, missionName),
    approval_id: id,
    action,
    run: approval.run,
    approvers,
    count,
    detail: brief(description),
  };
}

export function answerNeeded(asked: Question, missionName: string | undefined, count?: number): Notification {
  const { id, mission_id, chain_id, step_id, question, choices, goal, approvers, asked_at } = asked;
  const title = titleOf(mission_id ?? chain_id, missionName ?? goal);
  const others = count && count > 1 ? ` and ${counted(count - 1, 'more item')}` : '';
  const news = `${mission_id ? 'Mission' : 'Chain'} ${title} has a question in step "${brief(step_id)}"${others}`;
  return {
    id: `${id}:${asked_at}`,
    kind: 'question',
    text: inertInChat(`${news}: "${brief(question)}" To read and answer: society-node questions`),
    ...ofRequest(asked, missionName),
    question_id: id,
    choices: choices?.map((choice) => brief(choice)),
    approvers,
    count,
    detail: brief(question),
  };
}
