import { type Command, Option } from 'commander';
import { ORDERS, type Paging } from '../operations/paging.js';
import { wholeNumber } from './flags.js';
import { tell } from './terminal/streams.js';

export const positiveNumber = wholeNumber(1, Number.MAX_SAFE_INTEGER);

export function withPagingFlags(command: Command, key: 'id' | 'cycle'): Command {
  const after = new Option(`--after <${key}>`, 'start after this one, the last of the page before');
  return command
    .option('--text <text>', 'only those that hold this text, in any case')
    .addOption(new Option('--order <order>', 'which come first (default: oldest)').choices(ORDERS))
    .option('--limit <n>', 'list at most this many', positiveNumber)
    .addOption(key === 'cycle' ? after.argParser(positiveNumber) : after);
}

/** Says that there is nothing, or how to go on from a full page. `none` is for a list that has no entries at all. */
export function tellOfPage(
  keys: (string | number)[],
  { order, limit, ...filters }: Paging<unknown>,
  none: string,
): void {
  const isFiltered = Object.values(filters).some((value) => value !== undefined);
  if (keys.length === 0) tell(isFiltered ? 'Nothing matches.' : none);
  else if (keys.length === limit) tell(`For the next page, add: --after ${keys.at(-1)}`);
}
