/** `chain search` and `mission search`. */
import { type Command, Option } from 'commander';
import { CHAIN_OUTCOMES, SORTS } from '../../operations/search.js';
import type { InputOf } from '../../operations/table.js';
import { MISSION_STATUSES } from '../../rules/mission/records.js';
import { examples, wholeNumber } from '../flags.js';
import type { Invocation } from '../invocation.js';
import { positiveNumber } from '../paging-flags.js';
import { chainTable } from '../terminal/chain-table.js';
import { missionTable } from '../terminal/mission-view.js';
import { tell } from '../terminal/streams.js';

interface Found {
  items: unknown[];
  total: number;
  totals: Record<string, number>;
}

function searchCommand(parent: Command, statuses: readonly string[]): Command {
  return parent
    .command('search [words...]')
    .option('--room <room>', 'only those in this room')
    .addOption(new Option('--status <status>', 'only those with this status').choices(statuses))
    .addOption(new Option('--sort <sort>', 'which come first (default: newest)').choices(SORTS))
    .option('--limit <n>', 'list at most this many (default: 25)', positiveNumber)
    .option('--offset <n>', 'pass over this many first', wholeNumber(0, Number.MAX_SAFE_INTEGER));
}

function tellTotals({ items, total, totals }: Found, offset = 0): void {
  const counts = Object.entries(totals).map(([status, count]) => `${count.toLocaleString('en')} ${status}`);
  const end = offset + items.length;
  tell(counts.length > 0 ? `Found ${counts.join(', ')}.` : 'Nothing matches.');
  if (end < total) tell(`For the next page, add: --offset ${end}`);
}

export function addChainSearch(chain: Command, cli: Invocation): void {
  searchCommand(chain, CHAIN_OUTCOMES)
    .description('find chains by the words of their goal or by ID, and say which are stuck')
    .addHelpText('after', examples('chain search login bug', 'chain search --status incomplete'))
    .action((words: string[], flags: InputOf<'searchChains'>) =>
      cli.withDaemon(async (client) => {
        const found = await client.searchChains({ ...flags, text: words.join(' ') });
        cli.print(found, ({ items }) => chainTable(items));
        tellTotals(found, flags.offset);
      }),
    );
}

export function addMissionSearch(mission: Command, cli: Invocation): void {
  searchCommand(mission, MISSION_STATUSES)
    .description('find missions by the words of their name or goal, or by ID')
    .addHelpText('after', examples('mission search flaky tests'))
    .action((words: string[], flags: InputOf<'searchMissions'>) =>
      cli.withDaemon(async (client) => {
        const found = await client.searchMissions({ ...flags, text: words.join(' ') });
        cli.print(found, ({ items }) => missionTable(items));
        tellTotals(found, flags.offset);
      }),
    );
}
