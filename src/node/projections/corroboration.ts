/** Whether an agent's own signed acts bear out what a leader wrote about it. */
import QuickLRU from 'quick-lru';
import type { Act } from '../../protocol/act.js';
import type { Hash } from '../../protocol/codec.js';
import { docIdOf, type LogId } from '../../protocol/ids.js';
import { type AttemptRecord, grantKey } from '../../rules/chain/records.js';
import type { ChainDoc } from '../../state/doc.js';
import type { Logs } from '../../state/logs.js';

/** As many as the steps of the widest chain, each claimed by hand. */
const ACTS_REMEMBERED = 25_000;

/** All that matters here about an act, as one string to compare. */
function gistOf({ by, log, doc, intent }: Act): string {
  const { type, step, grant, status } = intent;
  const isResult = type === 'submit' && typeof step === 'string' && typeof grant === 'number';
  const deed = isResult ? `${status === 'failed' ? 'failed' : 'delivered'} ${grantKey(step, grant)}` : '';
  return `${by} ${docIdOf(log, doc)} ${type === 'claim' ? 'claimed' : deed}`;
}

export class Corroboration {
  readonly #gists = new QuickLRU<Hash, string>({ maxSize: ACTS_REMEMBERED });

  /** For an act that will be asked about, to save reading its commit again. */
  remember(act: Act): void {
    this.#gists.set(act.id, gistOf(act));
  }

  bearsOut(logs: Logs, doc: ChainDoc, key: string, { agent, claim, outcome }: AttemptRecord): boolean {
    const did = (act: Hash | undefined, deed: string): boolean =>
      act !== undefined && this.#gistOf(logs, doc.log, act) === `${agent} ${doc.id} ${deed}`;
    if (!did(claim, 'claimed')) return false;
    if (outcome !== 'failed' && outcome !== 'rejected') return true;
    return did(doc.state.results.get(key)?.act, `${outcome === 'failed' ? 'failed' : 'delivered'} ${key}`);
  }

  #gistOf(logs: Logs, log: LogId, id: Hash): string | undefined {
    if (!this.#gists.has(id)) {
      const act = logs.act(log, id);
      if (act) this.remember(act);
    }
    return this.#gists.get(id);
  }
}
