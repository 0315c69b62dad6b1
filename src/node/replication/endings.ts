/** Tells a member that missed the end of a chain or mission how it ended, when the commits themselves are pruned. */
import type { Did } from '../../identity/did.js';
import type { Head } from '../../protocol/commit.js';
import { type EndingProof, openEnding } from '../../protocol/ending.js';
import { kindOf, type LogId } from '../../protocol/ids.js';
import { ENDINGS_PER_QUERY, type QueryOf } from '../../protocol/messages.js';
import { runsOf, sizeOf } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { bucketOf } from '../../state/digests.js';
import type { LedgerView } from '../log/ledger.js';
import type { Loop } from './inputs.js';

const sizeOfProof = ({ signed, lineage }: EndingProof): number =>
  lineage.reduce((sum, commit) => sum + sizeOf(commit), sizeOf(signed));

/** As many as fit a frame. */
export function endingsFor({ logs }: LedgerView, query: QueryOf<'endings'>): EndingProof[] {
  const proofs = query.logs.flatMap((log) => logs.pruned(log)?.ending ?? logs.missed.get(log)?.proof ?? []);
  return runsOf(proofs, sizeOfProof).next().value ?? [];
}

/**
 * Asks about the unfinished logs in `buckets` of which the peer, by its `heads`, has no commit to give. It may have
 * pruned them, or have been told their ending itself. Returns whether it answered.
 */
export async function askForEndings(
  { ledger, signer, loop }: { ledger: LedgerView; signer: Signer; loop: Loop },
  peer: Did,
  buckets: readonly number[],
  heads: readonly Head[],
): Promise<boolean> {
  const [among, theirs] = [new Set(buckets), new Map(heads.map(({ log, hash }) => [log, hash]))];
  const active = [...ledger.liveDocs()].flatMap(({ id, log, state }) =>
    id === log && kindOf(log) !== 'agent' && !state.finished && among.has(bucketOf(log)) ? log : [],
  );
  const isInDoubt = (log: LogId): boolean => !theirs.has(log) || theirs.get(log) === ledger.logs.head(log)?.hash;
  let logs = [...active, ...buckets.flatMap((bucket) => [...ledger.parked.inBucket(bucket)])].filter(isInDoubt);
  while (logs.length > 0) {
    const proofs = await loop.ask(peer, { type: 'endings', logs: logs.slice(0, ENDINGS_PER_QUERY) });
    if (!proofs) return false;
    const endings = proofs.flatMap((proof) => openEnding(signer, proof, ledger.logs) ?? []);
    for (const ending of endings) await loop.submit('missedEnding', ending);
    // An answer that was cut short to fit its frame has left out some of those that follow its last.
    const last = logs.indexOf(endings.at(-1)?.log as LogId);
    logs = logs.slice(last < 0 ? ENDINGS_PER_QUERY : last + 1);
  }
  return true;
}
