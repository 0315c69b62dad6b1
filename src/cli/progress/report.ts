import type { Chain, Warning } from '../../operations/shapes.js';
import { spentText } from '../../views/spent-text.js';
import type { Invocation } from '../invocation.js';
import { headlineOf } from '../terminal/chain-view.js';
import { finalResultLines } from '../terminal/results-view.js';
import { tell } from '../terminal/streams.js';

export function tellWarnings(warnings: Warning[]): void {
  for (const { message, remedy } of warnings) tell(`warning: ${message} ${remedy}`);
}

/** Prints a followed chain's final status to stderr, and its results to stdout. */
export function reportChain(cli: Invocation, chain: Chain): void {
  cli.hasFailed = chain.status !== 'completed';
  const spent = spentText(chain);
  tell(`${headlineOf(chain)}${spent ? ` (${spent})` : ''}${chain.reason ? `: ${chain.reason}` : '.'}`);
  cli.print(chain, cli.hasFailed ? () => [] : finalResultLines);
}
