/** A leader that finds its chain or mission abandoned commits the end, so that the log itself says so. */
import type { Did } from '../../identity/did.js';
import type { LogId } from '../../protocol/ids.js';
import { majorityOf } from '../../protocol/succession.js';
import type { LedgerView } from '../log/ledger.js';
import type { Roster } from '../shared/roster.js';
import type { Outbox } from './outbox.js';

export class AbandonedLogs {
  /** Those that need nothing for now: the act is on its way, or the log had ended at this commit. */
  readonly #settled = new Map<LogId, 'sent' | number>();

  constructor(
    private readonly did: Did,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly outbox: Outbox,
  ) {}

  tick(): void {
    const { ledger } = this;
    for (const log of ledger.abandonments.own) {
      const head = ledger.logs.head(log);
      const settled = this.#settled.get(log);
      if (head?.leader !== this.did || settled === 'sent' || settled === head.seq || !this.#canCommit(log)) continue;
      const mission = ledger.mission(log);
      const doc = mission ?? ledger.chain(log);
      const done = (): void => void this.#settled.set(log, head.seq);
      if (!doc?.state.isAbandoned) {
        done();
        continue;
      }
      this.#settled.set(log, 'sent');
      this.outbox.send(
        doc,
        { type: mission ? 'complete' : 'cancel', reason: doc.state.abandonment?.reason },
        {
          resolve: done,
          reject: ({ code }) => (['leader_offline', 'unavailable'].includes(code) ? this.#settled.delete(log) : done()),
        },
      );
    }
  }

  /** Raft is stopped for a log that shows as ended. The act starts it again, which is of use only with a majority. */
  #canCommit(log: LogId): boolean {
    const state = this.ledger.stateOf(log);
    if (state !== 'candidate') return state === 'leading';
    const voters = this.ledger.logs.voters(log);
    return voters.filter((voter) => this.roster.isLive(voter)).length >= majorityOf(voters.length);
  }
}
