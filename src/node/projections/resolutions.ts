/** Tells the node's owner of each fork that is resolved, and of any result of this agent's that no longer counts. */
import type { Did } from '../../identity/did.js';
import type { Commit, CommitBody, CommittedAct } from '../../protocol/commit.js';
import { docIdOf } from '../../protocol/ids.js';
import { bundledIn } from '../../protocol/superseded.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready } from '../shared/ready.js';

/** Its bundles are in the commits since the resolution before. */
function branchResolvedBy(ledger: LedgerView, { log, seq, resolves = 0 }: Commit): Commit[] {
  const bundles = new Map<string, CommitBody>();
  for (let at = seq - 1; at >= resolves; at--) {
    const [body] = ledger.logs.bodiesFrom(log, at);
    if (!body || body.resolves !== undefined) break;
    if (body.supersedes) bundles.set(body.supersedes.cid, body);
  }
  return [...bundles.values()].reverse().flatMap((body) => bundledIn(body, ledger.bundles));
}

/** `commit` ends the resolution of a fork at `seq`. */
export function announceResolution(ready: Ready, ledger: LedgerView, did: Did, commit: Commit, seq: number): void {
  const { log } = commit;
  const message = `${log} forked at commit ${seq}, as happens after a restore from a backup. Its leader has merged the two histories.`;
  ready.events.push({ type: 'fork', room_id: ledger.room, log, seq, resolved: true, message });

  const isLeftOut = ({ id, by, intent, refused }: CommittedAct): boolean =>
    by === did &&
    !refused &&
    (intent.type === 'review' || intent.status === 'completed') &&
    !ledger.logs.hasAct(log, id);
  for (const { acts } of branchResolvedBy(ledger, commit)) {
    for (const { doc, intent } of acts.filter(isLeftOut)) {
      const what = `This agent's result for "${intent.step}" of ${docIdOf(log, doc)}`;
      ready.notice(
        'warning',
        `${what} is superseded: the history that was kept has no place for it. It stays in the audit log.`,
      );
    }
  }
}
