/** Parsers for the values of flags, and the examples that end each `--help`. */
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { DURATION_FORMS, parseDuration } from '../duration.js';

export function examples(...commands: string[]): string {
  const lines = commands.map((command) => `  society-node ${command}`);
  return `\n${commands.length > 1 ? 'Examples' : 'Example'}:\n${lines.join('\n')}`;
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(min: number, max: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= min && Number(value) <= max) return Number(value);
    throw new InvalidArgumentError(
      `Give a whole number from ${min}${max === Number.MAX_SAFE_INTEGER ? ' up' : ` to ${max}`}.`,
    );
  };
}

export function durationMs(value: string): number {
  const ms = /^\d+$/.test(value) ? Number(value) : parseDuration(value);
  if (ms === undefined) throw new InvalidArgumentError(`Give milliseconds, or a time ${DURATION_FORMS}.`);
  return ms;
}

const DECIMAL = /^(\d+(\.\d+)?|\.\d+)$/;

const BYTE_UNITS = {
  '': 1,
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  tb: 1e12,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
  tib: 2 ** 40,
};

export function byteCount(value: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/.exec(value.toLowerCase()) ?? [];
  const bytes = Math.round(Number(amount) * (Object.entries(BYTE_UNITS).find(([name]) => name === unit)?.[1] ?? 0));
  if (Number.isSafeInteger(bytes) && bytes >= 1) return bytes;
  throw new InvalidArgumentError('Give a number of bytes, or a size such as 500MB or 2GiB.');
}

export function dollars(value: string): number {
  const amount = value.replace(/^\$/, '');
  if (!DECIMAL.test(amount)) throw new InvalidArgumentError('Give US dollars, such as 2.50.');
  return Number(amount);
}

export function fraction(value: string): number {
  if (!DECIMAL.test(value) || Number(value) > 1) throw new InvalidArgumentError('Give a number from 0 to 1.');
  return Number(value);
}

/** For a flag that may be repeated, and whose values never hold a comma. */
export function commaSeparated(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(',').map((item) => item.trim())];
}

export function folder(value: string): string {
  if (!statSync(value, { throwIfNoEntry: false })?.isDirectory()) throw new InvalidArgumentError('No such folder.');
  return resolve(value);
}

/** An empty path is most likely an unset variable, and would otherwise mean the current folder. */
export function absolutePath(value: string): string {
  if (value === '') throw new InvalidArgumentError('Give a path.');
  return resolve(value);
}

export function shellCommand(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('Give a command, such as "claude -p".');
  return value;
}

/** How old something must be to be removed. A bare 30 is refused: as milliseconds, it would remove everything. */
export function age(value: string): number {
  const ms = value === '0' ? 0 : parseDuration(value);
  if (ms === undefined) throw new InvalidArgumentError(`Give a time with its unit, ${DURATION_FORMS}.`);
  return ms;
}
