import { parseArgs } from 'node:util';
import { messageOf, SocietyError } from '../../src/errors.js';

const TEXT = { type: 'string' } as const;

function flags() {
  try {
    return parseArgs({ options: { seeds: TEXT, seed: TEXT, jobs: TEXT } }).values;
  } catch (error) {
    throw new SocietyError('invalid_input', `${messageOf(error)}. The options are --seeds A-B, --seed N and --jobs N.`);
  }
}

/** It can be iterated any number of times, and holds no list. */
export const range = (first: number, last: number): Iterable<number> => ({
  *[Symbol.iterator]() {
    for (let seed = first; seed <= last; seed++) yield seed;
  },
});

export function readOptions(defaultSeeds: string) {
  const { seed, seeds = defaultSeeds, jobs = '2' } = flags();
  const [, first = Number.NaN, last = first] =
    (seed === undefined ? /^(\d{1,15})-(\d{1,15})$/.exec(seeds) : /^(\d{1,15})$/.exec(seed))?.map(Number) ?? [];
  if (!(first <= last))
    throw new SocietyError('invalid_input', 'Give a range, as in --seeds 1-100, or one seed, as in --seed 7.');
  if (!/^[1-9]\d?$/.test(jobs))
    throw new SocietyError('invalid_input', `--jobs takes a number from 1 to 99, not "${jobs}".`);
  return { seeds: range(first, last), jobs: Number(jobs), isTraced: seed !== undefined };
}
