/** Which attempts and chains a commit ends, found by comparing the chain before and after it. */
import { type ChainChange, grantKey, hasEnded, parseGrantKey } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';

export interface Endings {
  /** By the keys of their grants. */
  readonly attempts: readonly string[];
  readonly isChainEnded: boolean;
}

/** An abandonment is no part of the log, and is traced only if the leader returns to commit it. */
const isEndedInLog = (chain: ChainState): boolean => chain.finished && !chain.isAbandoned;

/** A lost attempt can still be taken up again or deliver, until its step is granted again or its chain ends. */
function isOver(chain: ChainState, key: string): boolean {
  const outcome = chain.attempts.get(key)?.outcome;
  if (outcome !== 'lost') return outcome !== undefined && outcome !== 'running' && outcome !== 'handed_back';
  const { step, grant } = parseGrantKey(key);
  return grant < chain.step(chain.node(step)).grant || isEndedInLog(chain);
}

function* mayBeEndedBy(chain: ChainState, changes: readonly ChainChange[]): Generator<string> {
  for (const change of changes) {
    if (change.table === 'attempts') {
      const { step, grant } = parseGrantKey(change.key);
      yield* [grantKey(step, grant - 1), change.key];
    } else if (change.table === 'progress' && hasEnded(change.value)) {
      for (const [key, { outcome }] of chain.attempts) if (outcome === 'lost') yield key;
    }
  }
}

/** Call before the changes are applied to the chain, and call the result after. */
export function watchEndings(chain: ChainState, changes: readonly ChainChange[]): () => Endings {
  // A new chain is built from its first changes, and so has them already.
  const isNew = changes.some(({ table }) => table === 'header');
  const open = [...new Set(mayBeEndedBy(chain, changes))].filter((key) => isNew || !isOver(chain, key));
  const wasOpen = isNew || !isEndedInLog(chain);
  return () => ({ attempts: open.filter((key) => isOver(chain, key)), isChainEnded: wasOpen && isEndedInLog(chain) });
}
