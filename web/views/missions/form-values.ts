/** From what was typed in the form to what `createMission` takes. The daemon judges the rest. */
import { DURATION_FORMS, parseDuration } from '../../../src/duration.js';
import type { MissionInfo } from '../../../src/operations/missions.js';
import type { Input } from '../../api/client.js';
import { WEEK } from './wording.js';

type Spec = Input<'createMission'>;

export const browserZone = (): string => Intl.DateTimeFormat().resolvedOptions().timeZone;

const textOf = (form: FormData, field: string): string => String(form.get(field) ?? '').trim();

function numberOf(form: FormData, field: string): number | undefined {
  const text = textOf(form, field);
  return text === '' ? undefined : Number(text);
}

function listOf(form: FormData, field: string, separator: RegExp): string[] | undefined {
  const items = textOf(form, field)
    .split(separator)
    .flatMap((item) => item.trim() || []);
  return items.length > 0 ? items : undefined;
}

function cadenceOf(form: FormData): Spec['cadence'] {
  if (form.has('cron')) return { cron: textOf(form, 'cron'), timeZone: browserZone() };
  const intervalMs = parseDuration(textOf(form, 'interval'));
  if (!intervalMs) throw new Error(`Interval: give a length of time ${DURATION_FORMS}.`);
  return { intervalMs };
}

function windowOf(form: FormData): Spec['window'] {
  if (!form.has('startTime')) return undefined;
  const daysOfWeek = form.getAll('day').map(Number);
  if (daysOfWeek.length === 0) throw new Error('Days: tick at least one.');
  const hours = { startTime: textOf(form, 'startTime'), endTime: textOf(form, 'endTime') };
  return {
    recurrence:
      daysOfWeek.length === WEEK.length ? { type: 'daily', ...hours } : { type: 'weekly', daysOfWeek, ...hours },
    timeZone: browserZone(),
  };
}

function budgetOf(form: FormData): Spec['budget'] {
  const budget = {
    maxSteps: numberOf(form, 'maxSteps'),
    maxCost: numberOf(form, 'maxCost'),
    maxTokens: numberOf(form, 'maxTokens'),
  };
  return Object.values(budget).some((limit) => limit !== undefined) ? budget : undefined;
}

export function specOf(form: FormData): Spec {
  return {
    goal: textOf(form, 'goal'),
    name: textOf(form, 'name') || undefined,
    policy: textOf(form, 'policy') as MissionInfo['policy'],
    cadence: cadenceOf(form),
    window: windowOf(form),
    maxCycles: numberOf(form, 'maxCycles'),
    budget: budgetOf(form),
    hypotheses: listOf(form, 'hypotheses', /\n/),
    approvalGates: listOf(form, 'approvalGates', /,/),
    approvers: listOf(form, 'approvers', /[\s,]/),
    allowSelfReview: form.has('allowSelfReview'),
  };
}
