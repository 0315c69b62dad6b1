import { parseArgs } from 'node:util';
import { messageOf, SocietyError } from '../../src/errors.js';
import { SCALE_BENCHMARKS } from './scale/index.js';

const DEFAULT_ROUNDS = 5;

export const USAGE = `npm run bench -- [--peers] [--rounds COUNT] [--verbose] [--json]
npm run bench -- --scale [NAME…] [--size FACTOR] [--json]
NAME is any of ${Object.keys(SCALE_BENCHMARKS).join(', ')}; with none, all run.`;

const invalid = (message: string) => new SocietyError('invalid_input', `${message}\n${USAGE}`);

function parse(args: string[]) {
  const flag = { type: 'boolean', default: false } as const;
  const text = { type: 'string' } as const;
  try {
    const options = { peers: flag, scale: flag, json: flag, verbose: flag, help: flag, rounds: text, size: text };
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw invalid(messageOf(error));
  }
}

export function readOptions(args: string[]) {
  const { values, positionals: names } = parse(args);
  if (values.scale && (values.peers || values.rounds)) throw invalid('--peers and --rounds do not go with --scale.');
  if (!values.scale && (names.length > 0 || values.size)) throw invalid('A name or --size needs --scale.');
  const unknown = names.find((name) => !Object.hasOwn(SCALE_BENCHMARKS, name));
  if (unknown !== undefined) throw invalid(`No scale benchmark is called "${unknown}".`);
  const rounds = Number(values.rounds ?? DEFAULT_ROUNDS);
  if (!Number.isInteger(rounds) || rounds < 1) throw invalid('--rounds takes a whole number, 1 or more.');
  const size = Number(values.size ?? 1);
  if (!Number.isFinite(size) || size <= 0) throw invalid('--size takes a number above 0, such as 0.1.');
  return { ...values, names, rounds, size };
}
