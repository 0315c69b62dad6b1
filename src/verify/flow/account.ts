/** A decision in words, with the expression that it rests on. It tells what the leader recorded, right or wrong. */
import { formatDuration } from '../../duration.js';
import { counted } from '../../protocol/counted.js';
import type { Decided, Step } from '../plan.js';
import { isOffTheBranch } from './derive.js';

/** A fan-out leaves its condition to its items. */
function conditionOf({ form, spec: { when } }: Step, outcome: boolean): string | undefined {
  return when === undefined || form === 'fan_out' ? undefined : `when is ${outcome}: ${when}`;
}

function startOf({ step, signal, value }: Decided): string {
  const { form, spec, children } = step;
  if (form === 'sleep') return `it sleeps for ${formatDuration(spec.sleep ?? 0)}`;
  if (form === 'signal') return `it waits for signal ${signal} of "${spec.wait_for}"`;
  if (form === 'repeat') return 'its first round';
  if (form === 'agent') return `its result adds ${counted(children.length, 'step')}`;
  if (form === 'group')
    return `a group of ${counted(children.length, 'step')}${typeof value === 'string' ? `, with ${value}` : ''}`;
  const source = typeof spec.for_each === 'string' ? `: ${spec.for_each}` : '';
  return `for_each gives ${counted(children.length, 'item')}${source}`;
}

function finishOf({ step: { form, spec }, signal }: Decided): string {
  if (form === 'signal') return `it takes signal ${signal} of "${spec.wait_for}"`;
  if (form === 'repeat') return `until is true: ${spec.repeat?.until}`;
  return form === 'sleep' ? 'its sleep is over' : 'all of its steps have ended';
}

function reasonsFor(decided: Decided): (string | undefined)[] {
  const { step, type, cause } = decided;
  switch (type) {
    case 'pass':
      return [conditionOf(step, true) ?? 'it has no earlier result to keep'];
    case 'skip':
      if (isOffTheBranch(step)) return ['all that it depends on was skipped'];
      return [conditionOf(step, false) ?? 'all that it reviews was skipped'];
    case 'keep':
      return ['its result is that of the earlier chain', conditionOf(step, true)];
    case 'start':
      return [startOf(decided), step.form === 'agent' ? undefined : conditionOf(step, true)];
    case 'round':
      return [`until is false: ${step.spec.repeat?.until}`];
    case 'finish':
      return [finishOf(decided)];
    case 'stop':
      return [`one of its steps was ${cause}`];
    case 'fail':
      return [];
  }
}

/** `reason` is the one that the step shows. Only that says why it failed. */
export function accountOf(decided: Decided, reason: string | undefined): string {
  const failure = decided.type === 'fail' && decided === decided.step.last ? reason : undefined;
  const reasons = [failure, ...reasonsFor(decided)].filter(Boolean).join('; ');
  return reasons ? `${decided.type}: ${reasons}` : decided.type;
}
