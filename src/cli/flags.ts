/** Parsers for the values of flags, and the examples that end each `--help`. */
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';

const UNIT_MS: Record<string, number> = { ms: 1, s: 1_000, m: 60_000, h: 3_600_000 };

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
    throw new InvalidArgumentError(`Give a whole number from ${min} to ${max}.`);
  };
}

export function durationMs(value: string): number {
  const [, amount, unit = 'ms'] = /^(\d+(?:\.\d+)?)(ms|s|m|h)?$/.exec(value) ?? [];
  if (amount === undefined) throw new InvalidArgumentError('Give milliseconds, or a time such as 15s, 2m or 1h.');
  return Math.round(Number(amount) * (UNIT_MS[unit] ?? 1));
}

export function folder(value: string): string {
  if (!statSync(value, { throwIfNoEntry: false })?.isDirectory()) throw new InvalidArgumentError('No such folder.');
  return resolve(value);
}

export function shellCommand(value: string): string {
  if (value.trim() === '') throw new InvalidArgumentError('Give a command, such as "claude -p".');
  return value;
}
