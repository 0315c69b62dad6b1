import { formatDuration } from '../../duration.js';
import { formatDays } from '../../input/calendar.js';
import type { MissionInfo } from '../../operations/missions.js';
import { counted } from '../../protocol/counted.js';
import { describeLimits, describeSpending } from '../../views/spent-text.js';
import { shortId } from '../ids.js';
import { learntLines } from './checkpoint-view.js';
import { cycleTable } from './cycle-view.js';
import type { NameOf } from './status.js';
import { table } from './table.js';
import { listed, oneLine, timestamp, withLocalTimes } from './text.js';

const CYCLES_SHOWN = 10;
const NOTE_CHARS = 300;

function describeCadence(cadence: MissionInfo['cadence']): string {
  if (cadence === 'manual') return cadence;
  return 'intervalMs' in cadence
    ? `every ${formatDuration(cadence.intervalMs)}`
    : `cron "${cadence.cron}" (${cadence.timeZone})`;
}

/** A window's hours are shown in its own zone, and its dates in local time like all other dates. */
export function describeWindow(window: MissionInfo['window']): string {
  if (!window) return 'at any time';
  const { recurrence, timeZone, startAt, endAt } = window;
  const { daysOfWeek, startTime, endTime } = recurrence;
  const hours = startTime === '00:00' && endTime === startTime ? 'all day' : `${startTime}-${endTime}`;
  const from = startAt === undefined ? '' : `, from ${timestamp(startAt)}`;
  const until = endAt === undefined ? '' : `, until ${timestamp(endAt)}`;
  return oneLine(`${daysOfWeek ? formatDays(daysOfWeek) : 'daily'} ${hours} (${timeZone})${from}${until}`);
}

function describeGates({ policy, approvalGates }: MissionInfo): string {
  if (policy === 'advisory') return 'every step needs approval';
  if (!approvalGates) return 'every action needs approval';
  return approvalGates.length > 0 ? `approval is needed to ${approvalGates.join(', ')}` : 'no action needs approval';
}

function describeResearch(policy: NonNullable<MissionInfo['researchPolicy']>): string[] {
  const { sources, since, queries = [], dualReview, extractCitations, scanContradictions } = policy;
  return [
    sources.join(', ') + (since === undefined ? '' : `, since ${timestamp(since)}`),
    [
      dualReview ? 'two reviews' : 'one review',
      `citations ${extractCitations ? 'checked' : 'not checked'}`,
      `contradictions ${scanContradictions ? 'sought' : 'not sought'}`,
    ].join(', '),
    ...queries.map((query) => oneLine(`query: ${query}`, NOTE_CHARS)),
  ];
}

const cycleCount = ({ cycles, maxCycles }: MissionInfo): string =>
  `${cycles.at(-1)?.cycle ?? 0}${maxCycles ? ` of ${maxCycles}` : ''}`;

/** Its status, and why it ended or waits. */
export function standingLines({ id, name, status, reason, waiting, endedAt }: MissionInfo): string[] {
  const standing = reason !== undefined && endedAt === undefined ? 'is ending' : status;
  return [
    oneLine(`${id}${name ? ` (${name})` : ''} ${standing}${reason ? `: ${reason}` : ''}`),
    ...(waiting && reason === undefined ? [oneLine(withLocalTimes(waiting.detail))] : []),
  ];
}

function cycleLines({ cycles }: MissionInfo, showsAll: boolean): string[] {
  const shown = showsAll ? cycles : cycles.slice(-CYCLES_SHOWN);
  const hidden = cycles.length - shown.length;
  return [
    ...(shown.length > 0 ? ['', ...cycleTable(shown)] : []),
    ...(hidden > 0 ? [`--all lists ${counted(hidden, 'earlier cycle')} too.`] : []),
  ];
}

export function missionLines(mission: MissionInfo, nameOf: NameOf, showsAll: boolean): string[] {
  const { goal, leader, policy, approvers, team, cadence, window, template, from, limits, spent, nextCycleAt } =
    mission;
  const { waitingRuns = [] } = mission;
  const next = nextCycleAt === undefined ? '' : `; the next is due at ${timestamp(nextCycleAt)}`;
  return [
    oneLine(goal, NOTE_CHARS),
    ...standingLines(mission),
    '',
    ...table([
      ['Leader', nameOf(leader)],
      ['Policy', `${policy}: ${describeGates(mission)}`],
      ['Approvers', approvers.map(nameOf).join(', ')],
      ...listed('Team', team ? [team.map(nameOf).join(', ')] : []),
      ...listed('Template', template ? [template] : []),
      ...listed('Research', mission.researchPolicy ? describeResearch(mission.researchPolicy) : []),
      ...listed('Began from', from ? [shortId(from)] : []),
      ['Cadence', describeCadence(cadence)],
      ['Works', describeWindow(window)],
      ['Cycles', cycleCount(mission) + next],
      ...listed(
        'Waiting runs',
        waitingRuns.map(({ cycle, key }) => `cycle ${cycle}: ${oneLine(key, NOTE_CHARS)}`),
      ),
      ['Spent', describeSpending(spent)],
      ...listed('Budget', describeLimits(limits)),
      ['Cards', String(mission.knowledgeCards)],
    ]),
    ...cycleLines(mission, showsAll),
    ...learntLines(mission),
  ];
}

export function missionTable(missions: MissionInfo[]): string[] {
  const rows = missions.map((mission) => {
    const { id, name = '', status, waiting, nextCycleAt, goal } = mission;
    const isHeldUp = waiting && waiting.reason !== 'cadence' && waiting.reason !== status;
    return [
      shortId(id),
      name,
      isHeldUp ? `${status} (${waiting.reason.replaceAll('_', ' ')})` : status,
      cycleCount(mission),
      nextCycleAt === undefined ? '' : timestamp(nextCycleAt),
      oneLine(goal, 50),
    ];
  });
  return table(rows, ['ID', 'NAME', 'STATUS', 'CYCLES', 'NEXT', 'GOAL']);
}
