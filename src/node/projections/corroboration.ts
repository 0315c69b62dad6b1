/** Whether an agent's own signed acts bear out what a leader wrote about it. */
import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import type { Act } from '../../protocol/act.js';
import { openClaim, type StandingClaim } from '../../protocol/claim.js';
import type { Hash } from '../../protocol/codec.js';
import { docIdOf, type LogId } from '../../protocol/ids.js';
import { type AttemptRecord, grantKey } from '../../rules/chain/records.js';
import type { ChainDoc } from '../../state/doc.js';
import type { Logs } from '../../state/logs.js';
import type { LedgerView } from '../log/ledger.js';

/** As many as the steps of the widest chain, each claimed by hand. */
const ACTS_REMEMBERED = 25_000;
const CLAIMS_REMEMBERED = 4_096;

/** All that matters here about an act, as one string to compare. */
function gistOf({ by, log, doc, intent }: Act): string {
  const { type, step, grant, status } = intent;
  const isResult = type === 'submit' && typeof step === 'string' && typeof grant === 'number';
  const deed = isResult ? `${status === 'failed' ? 'failed' : 'delivered'} ${grantKey(step, grant)}` : '';
  return `${by} ${docIdOf(log, doc)} ${type === 'claim' ? 'claimed' : deed}`;
}

export class Corroboration {
  readonly #gists = new QuickLRU<Hash, string>({ maxSize: ACTS_REMEMBERED });
  readonly #claims = new QuickLRU<Hash, StandingClaim>({ maxSize: CLAIMS_REMEMBERED });

  /** For an act that will be asked about, to save reading its commit again. */
  remember(act: Act): void {
    this.#gists.set(act.id, gistOf(act));
  }

  bearsOut(ledger: LedgerView, doc: ChainDoc, key: string, { agent, claim, outcome }: AttemptRecord): boolean {
    const did = (act: Hash | undefined, deed: string): boolean =>
      act !== undefined && this.#gistOf(ledger.logs, doc.log, act) === `${agent} ${doc.id} ${deed}`;
    if (!this.#holdsStandingClaim(ledger, doc, agent, claim) && !did(claim, 'claimed')) return false;
    if (outcome !== 'failed' && outcome !== 'rejected') return true;
    return did(doc.state.results.get(key)?.act, `${outcome === 'failed' ? 'failed' : 'delivered'} ${key}`);
  }

  /** It must have been made to the chain's leader or creator, or any member could copy one from another's chain. */
  #holdsStandingClaim(ledger: LedgerView, { log, state }: ChainDoc, agent: Did, id: Hash): boolean {
    const signed = state.standingClaims.get(id);
    const claim = signed && (this.#claims.get(id) ?? openClaim(signed, ledger.room));
    if (claim?.id !== id) return false;
    this.#claims.set(id, claim);
    const isToItsLeader = claim.leader === ledger.leaderOf(log) || claim.leader === ledger.logs.voters(log)[0];
    return claim.by === agent && claim.room === ledger.room && isToItsLeader;
  }

  #gistOf(logs: Logs, log: LogId, id: Hash): string | undefined {
    if (!this.#gists.has(id)) {
      const act = logs.act(log, id);
      if (act) this.remember(act);
    }
    return this.#gists.get(id);
  }
}
