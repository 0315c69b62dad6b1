/** Between a mission's terms and what its form holds. The daemon judges the terms. */
import { DURATION_FORMS, formatDuration, parseDuration } from '../../../src/duration.js';
import type { MissionInfo } from '../../../src/operations/missions.js';
import type { Input } from '../../api/client.js';
import { WEEK } from './wording.js';

type Spec = Input<'createMission'>;
type Changes = Omit<Input<'updateMission'>, 'id'>;

export type Values = ReturnType<typeof newValues>;

export function newValues() {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return {
    goal: '',
    name: '',
    room: '',
    template: '',
    /** A pasted plan. */
    plan: '',
    /** Text for the plan's parameters, by name. */
    args: {} as Record<string, string>,
    repo: '',
    base: '',
    cadence: 'interval',
    interval: '1h',
    cron: '0 9 * * mon-fri',
    cronZone: timeZone,
    hasWindow: false,
    days: WEEK,
    startTime: '09:00',
    endTime: '17:00',
    windowZone: timeZone,
    startAt: '',
    endAt: '',
    policy: 'semiautonomous' as MissionInfo['policy'],
    maxCycles: '',
    maxSteps: '',
    maxCost: '',
    maxTokens: '',
    /** New ones, one on each line. */
    hypotheses: '',
    /** New statements, by the ID of the hypothesis. */
    reworded: {} as Record<string, string>,
    approvalGates: '',
    hasNoGates: false,
    approvers: '',
    team: '',
    allowSelfReview: false,
  };
}

/** In the browser's zone, as a `datetime-local` input takes it. */
const localMoment = (epochMs?: number): string =>
  epochMs === undefined ? '' : new Date(epochMs).toLocaleString('sv').replace(' ', 'T');

/** A `time` input takes neither `9:00` nor `24:00`. */
const clockTime = (time: string): string => time.padStart(5, '0').replace('24:00', '00:00');

function cadenceValues(cadence: MissionInfo['cadence']): Partial<Values> {
  if (cadence === 'manual') return { cadence };
  if ('intervalMs' in cadence) return { cadence: 'interval', interval: formatDuration(cadence.intervalMs) };
  return { cadence: 'cron', cron: cadence.cron, cronZone: cadence.timeZone ?? 'UTC' };
}

function windowValues({ recurrence, timeZone, startAt, endAt }: NonNullable<MissionInfo['window']>): Partial<Values> {
  const { daysOfWeek = WEEK, startTime, endTime } = recurrence;
  return {
    hasWindow: true,
    days: WEEK.filter((day) => daysOfWeek.some((given) => given % 7 === day)),
    startTime: clockTime(startTime),
    endTime: clockTime(endTime),
    windowZone: timeZone ?? 'UTC',
    startAt: localMoment(startAt),
    endAt: localMoment(endAt),
  };
}

export function valuesOf(mission: MissionInfo): Values {
  const { goal, policy, budget, approvalGates, window, workspace } = mission;
  return {
    ...newValues(),
    ...cadenceValues(mission.cadence),
    ...(window && windowValues(window)),
    ...workspace,
    goal,
    policy,
    maxCycles: String(mission.maxCycles ?? ''),
    maxSteps: String(budget?.maxSteps ?? ''),
    maxCost: String(budget?.maxCost ?? ''),
    maxTokens: String(budget?.maxTokens ?? ''),
    approvalGates: approvalGates?.join(', ') ?? '',
    hasNoGates: policy === 'semiautonomous' && approvalGates?.length === 0,
    approvers: mission.approvers.join('\n'),
    team: mission.team?.join('\n') ?? '',
  };
}

const numberOf = (text: string): number | null => (text.trim() === '' ? null : Number(text));
const momentOf = (text: string): number | undefined => (text === '' ? undefined : new Date(text).getTime());

function listOf(text: string, separator: RegExp): string[] | null {
  const items = text.split(separator).flatMap((item) => item.trim() || []);
  return items.length > 0 ? items : null;
}

function cadenceOf({ cadence, cron, cronZone, interval }: Values): Spec['cadence'] {
  if (cadence === 'manual') return cadence;
  if (cadence === 'cron') return { cron: cron.trim(), timeZone: cronZone.trim() };
  const intervalMs = parseDuration(interval);
  if (!intervalMs) throw new Error(`cadence.intervalMs: give a length of time, ${DURATION_FORMS}.`);
  return { intervalMs };
}

function windowOf({ hasWindow, days, startTime, endTime, windowZone, startAt, endAt }: Values): Changes['window'] {
  if (!hasWindow) return null;
  const hours = { startTime, endTime };
  return {
    recurrence:
      days.length === WEEK.length ? { type: 'daily', ...hours } : { type: 'weekly', daysOfWeek: days, ...hours },
    timeZone: windowZone.trim(),
    startAt: momentOf(startAt),
    endAt: momentOf(endAt),
  };
}

const limitsOf = ({ maxSteps, maxCost, maxTokens }: Values) => ({
  maxSteps: numberOf(maxSteps),
  maxCost: numberOf(maxCost),
  maxTokens: numberOf(maxTokens),
});

/** What a new mission and an update have in common, apart from the budget. An empty field is null. */
function termsOf(values: Values) {
  const { repo, base } = values;
  return {
    goal: values.goal.trim(),
    template: values.template || null,
    workspace: repo.trim() === '' ? null : { repo: repo.trim(), base: base.trim() || undefined },
    policy: values.policy,
    cadence: cadenceOf(values),
    window: windowOf(values),
    maxCycles: numberOf(values.maxCycles),
    hypotheses: listOf(values.hypotheses, /\n/),
    approvalGates: listOf(values.approvalGates, /,/) ?? (values.hasNoGates ? [] : null),
    approvers: listOf(values.approvers, /[\s,]/),
    team: listOf(values.team, /[\s,]/),
  };
}

export const isSame = (one: unknown, other: unknown): boolean => JSON.stringify(one) === JSON.stringify(other);

type Filled<Fields> = { [Name in keyof Fields]?: NonNullable<Fields[Name]> };

function filled<Fields extends object>(fields: Fields): Filled<Fields> {
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)) as Filled<Fields>;
}

function differing<Fields extends object>(after: Fields, before: Fields): Partial<Fields> {
  const entries = Object.entries(after).filter(([name, value]) => !isSame(value, before[name as keyof Fields]));
  return Object.fromEntries(entries) as Partial<Fields>;
}

export const unlessEmpty = <Fields extends object>(fields: Fields): Fields | undefined =>
  Object.values(fields).some((value) => value !== undefined) ? fields : undefined;

export function specOf(values: Values): Spec {
  const { goal, ...terms } = termsOf(values);
  return {
    goal,
    ...filled(terms),
    name: values.name.trim() || undefined,
    budget: unlessEmpty(filled(limitsOf(values))),
    allowSelfReview: values.allowSelfReview,
  };
}

/** Only what differs from `before`, so that an update leaves alone what someone else has changed meanwhile. */
export function changesOf(values: Values, before: Values): Changes {
  const { template, hypotheses, approvers, ...terms } = differing(termsOf(values), termsOf(before));
  const reworded = Object.entries(values.reworded).map(([id, statement]) => ({ id, statement: statement.trim() }));
  return {
    ...terms,
    template: template ?? undefined,
    approvers: approvers === null ? [] : approvers,
    budget: unlessEmpty(differing(limitsOf(values), limitsOf(before))),
    hypotheses: unlessEmpty([...reworded.filter(({ statement }) => statement), ...(hypotheses ?? [])]),
  };
}
