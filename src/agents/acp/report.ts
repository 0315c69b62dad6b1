/** What came of one run of an agent: why it failed, if it did, and what it used. */
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import { usageIn } from '../../operations/engine.js';
import type { Usage } from '../../protocol/intents.js';
import { failureOf, tailOf, wordsIn } from '../commands/failure.js';
import type { Finished } from '../commands/run-process.js';
import { cut } from '../cutting.js';
import type { Client } from './client.js';
import type { Program } from './program.js';

const QUOTED_CHARS = 600;

export function failureIn({ fault, turn, stray }: Client, finished: Finished, program: Program): string | undefined {
  if (!fault) return undefined;
  const { title, preset } = program;
  const message = cut(knownSecrets().mask(fault.message), QUOTED_CHARS);
  if (fault.kind === 'login') {
    const remedy = preset?.login ?? 'run it by itself, or pass its key with --env NAME';
    return `${title} is not logged in (${message}). To log in, ${remedy}.`;
  }
  if (fault.kind === 'gone') {
    const printed = tailOf(wordsIn(stray + finished.stderr), QUOTED_CHARS);
    const exit = failureOf({ ...finished, stdout: stray }) ?? `It exited with code 0${printed ? `: ${printed}` : '.'}`;
    return `${title} ended before it had answered. ${exit}`;
  }
  const said = tailOf(wordsIn(knownSecrets().mask(turn.answer || stray)), QUOTED_CHARS);
  return `${title} failed. ${message}${said ? `\nIt said: ${said}` : ''}`;
}

/** `costBefore` is the conversation's cost when this run took it up. A total below that has started again from zero. */
export function usageOf({ turn, tokens, isContinued }: Client, costBefore = 0): Usage {
  const { totalCost, largestRequest } = turn;
  const counted = isContinued && totalCost !== undefined && totalCost >= costBefore ? costBefore : 0;
  const used = Math.max(tokens ?? 0, largestRequest ?? 0);
  return {
    ...(totalCost !== undefined && usageIn({ cost: Number((totalCost - counted).toFixed(10)) })),
    ...((tokens ?? largestRequest) !== undefined && usageIn({ tokens: used })),
  };
}
