import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { messageOf, SocietyError } from '../../src/errors.js';
import { USER_CWD } from '../support/script.js';
import { SCALE_BENCHMARKS } from './scale/index.js';
import { WORKLOADS } from './workloads.js';

const DEFAULT_ROUNDS = 5;
/** V8 keeps optimising for about this many rounds. */
const DEFAULT_WARM_UP = 5;

const WORKLOAD_IDS: string[] = WORKLOADS.map(({ id }) => id);
const SCALE_NAMES = Object.keys(SCALE_BENCHMARKS);

/** Beside `--json` and `--help`. */
const OPTIONS_OF = {
  timed: ['peers', 'rounds', 'warm-up', 'profile', 'verbose'],
  simulated: ['simulated'],
  scale: ['scale', 'size'],
};

export const USAGE = `npm run bench -- [WORKLOAD…] [--peers] [--rounds COUNT] [--warm-up COUNT] [--profile FOLDER] [--verbose] [--json]
npm run bench -- [WORKLOAD…] --simulated [--json]
npm run bench -- --scale [NAME…] [--size FACTOR] [--json]
WORKLOAD is any of ${WORKLOAD_IDS.join(', ')}. NAME is any of ${SCALE_NAMES.join(', ')}. With none, all run.`;

const invalid = (message: string) => new SocietyError('invalid_input', `${message}\n${USAGE}`);

function parse(args: string[]) {
  const flag = { type: 'boolean', default: false } as const;
  const text = { type: 'string' } as const;
  try {
    const flags = { peers: flag, scale: flag, simulated: flag, json: flag, verbose: flag, help: flag };
    const options = { ...flags, rounds: text, 'warm-up': text, profile: text, size: text };
    return parseArgs({ args, options, allowPositionals: true });
  } catch (error) {
    throw invalid(messageOf(error));
  }
}

function wholeNumber(option: string, given: string | number, least: number): number {
  if (!/^\d+$/.test(String(given)) || Number(given) < least)
    throw invalid(`--${option} takes a whole number, ${least} or more.`);
  return Number(given);
}

export function readOptions(args: string[]) {
  const { values, positionals: names } = parse(args);
  const mode = values.scale ? 'scale' : values.simulated ? 'simulated' : 'timed';
  const allowed = ['json', 'help', ...OPTIONS_OF[mode]];
  const [stray] = Object.entries(values).find(([name, value]) => value !== false && !allowed.includes(name)) ?? [];
  if (stray) throw invalid(mode === 'timed' ? `--${stray} needs --scale.` : `--${stray} does not go with --${mode}.`);
  const unknown = names.find((name) => !(values.scale ? SCALE_NAMES : WORKLOAD_IDS).includes(name));
  if (unknown !== undefined)
    throw invalid(`No ${values.scale ? 'scale benchmark' : 'workload'} is called "${unknown}".`);
  const size = Number(values.size ?? 1);
  if (!Number.isFinite(size) || size <= 0) throw invalid('--size takes a number above 0, such as 0.1.');
  return {
    ...values,
    names,
    size,
    workloads: WORKLOADS.filter(({ id }) => names.length === 0 || names.includes(id)),
    rounds: wholeNumber('rounds', values.rounds ?? DEFAULT_ROUNDS, 1),
    warmUp: wholeNumber('warm-up', values['warm-up'] ?? DEFAULT_WARM_UP, 0),
    profile: values.profile === undefined ? undefined : resolve(USER_CWD, values.profile),
  };
}
