import type { MissionState, TrackedStep } from './state.js';

const STEPS_SHOWN = 50;
const CHARS_SHOWN = 200;
/** Control characters, and the marks that reorder text. Errors and plans are other people's words. */
const UNSAFE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

function oneLine(text: string): string {
  const kept = text.length > CHARS_SHOWN ? `${text.slice(0, CHARS_SHOWN).toWellFormed()}…` : text;
  return kept.replace(/\s+/g, ' ').replace(UNSAFE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function stepLine({ spec, progress: { status, error, waiting } }: TrackedStep): string {
  const note = waiting?.detail ?? error;
  const text = `${oneLine(spec.step_id)}: ${oneLine(spec.description)}${note ? ` (${oneLine(note)})` : ''}`;
  return `    ${status.padEnd(8)} ${text}`;
}

export function describeMission({ id, goal, status, reason, steps }: MissionState): string {
  const done = steps.filter(({ progress }) => progress.status === 'done').length;
  return [
    `Mission ${oneLine(id)}`,
    `  Goal:   ${oneLine(goal)}`,
    `  Status: ${status}${reason ? ` (${oneLine(reason)})` : ''}`,
    `  Steps:  ${steps.length === 0 ? 'not planned yet' : `${done} of ${steps.length} done`}`,
    ...steps.slice(0, STEPS_SHOWN).map(stepLine),
    ...(steps.length > STEPS_SHOWN ? [`    and ${steps.length - STEPS_SHOWN} more`] : []),
  ].join('\n');
}
