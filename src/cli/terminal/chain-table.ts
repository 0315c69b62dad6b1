import type { FoundChain } from '../../operations/search.js';
import { outcomeOf, progressText } from '../../views/outcome.js';
import { spentText } from '../../views/spent-text.js';
import { shortId } from '../ids.js';
import { table } from './table.js';
import { oneLine, timestamp } from './text.js';

export function chainTable(chains: readonly FoundChain[]): string[] {
  const rows = chains.map((chain) => [
    shortId(chain.chain_id),
    oneLine(`${outcomeOf(chain)}${chain.stuck ? ` (${chain.stuck.reason.replaceAll('_', ' ')})` : ''}`),
    progressText(chain.progress, (done, total) => `${done}/${total}`),
    spentText(chain) ?? '-',
    timestamp(chain.created_at),
    oneLine(chain.goal, 60),
  ]);
  return table(rows, ['ID', 'STATUS', 'STEPS', 'SPENT', 'CREATED', 'GOAL']);
}
