import { type ErrorCode, SocietyError } from '../../errors.js';
import { DURATION_FORMS, parseDuration } from '../../input/duration.js';
import { readProse } from '../read-text.js';
import type { Dialect } from './syntax.js';

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Reads JSON or YAML and hands it to `check`. Any fault is reported as `code`, with the file's name. */
export async function readDataFile<Checked>(
  path: string,
  code: ErrorCode,
  check: (data: unknown) => Checked,
  dialect?: Dialect,
): Promise<Checked> {
  const text = await readProse(path);
  // Loaded only now: the YAML parser would be a quarter of the time of a command that reads no file.
  const { parseJson, parseYaml } = await import('./syntax.js');
  try {
    return check(/\.jsonc?$/i.test(path) ? parseJson(text, dialect) : parseYaml(text, dialect));
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    throw new SocietyError(
      error.code === 'too_large' ? error.code : code,
      `${path === '-' ? 'stdin' : path}: ${error.message}`,
    );
  }
}

/** Steps whose times may be written as `10m`, with those in milliseconds. */
export function withStepTimes(steps: unknown): unknown {
  if (!Array.isArray(steps)) return steps;
  return steps.map((step: unknown) => {
    if (!isFields(step)) return step;
    const times = ['timeout_ms', 'retry_delay_ms'].flatMap((field) => {
      const written = step[field];
      if (typeof written !== 'string') return [];
      const ms = /^\d+$/.test(written) ? Number(written) : parseDuration(written);
      if (ms !== undefined) return [[field, ms]];
      const place = `step ${JSON.stringify(step.step_id)}: ${field}`;
      throw new SocietyError(
        'invalid_plan',
        `${place}: ${JSON.stringify(written)} is neither milliseconds nor a time ${DURATION_FORMS}.`,
      );
    });
    return { ...step, ...Object.fromEntries(times) };
  });
}
