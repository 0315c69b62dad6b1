import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import type { Act, Refusal } from '../../protocol/act.js';
import { encode, type Hash } from '../../protocol/codec.js';
import type { Head } from '../../protocol/commit.js';
import { BOUNDS } from '../../protocol/limits.js';
import { inFrames } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready } from '../shared/ready.js';

export interface Refused {
  readonly act: Act;
  readonly refusal: Refusal;
}

/** A refusal is sent only once the commits that it rests on are committed, and is dropped if one of them is replaced. */
export class Refusals {
  /** So that resending an act gets its first answer. Refusals are not stored, or anyone could fill the disk. */
  readonly #sent = new QuickLRU<Hash, Refusal>({ maxSize: 4096 });
  /** `basis` is the last commit that was stored once the refusal's batch had been. */
  #waiting: (Refused & { basis?: Head })[] = [];

  constructor(
    private readonly ready: Ready,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
  ) {}

  earlier(act: Hash): Refusal | undefined {
    return this.#sent.get(act);
  }

  /** After a fork, since an act that one branch refused may suit the other. */
  forget(): void {
    this.#sent.clear();
  }

  add(act: Act, refusal: Refusal): void {
    if (this.#waiting.length < BOUNDS.unconfirmedRefusals) this.#waiting.push({ act, refusal });
  }

  /** Call at the end of each iteration. Sends those that now stand, and returns the ones of this node's own acts. */
  release(): Refused[] {
    if (this.#waiting.length === 0) return [];
    const { ledger, signer } = this;
    const standing: Refused[] = [];
    this.#waiting = this.#waiting.filter((waiting) => {
      const { log, id } = waiting.act;
      waiting.basis ??= ledger.logs.tip(log);
      const { basis } = waiting;
      if (basis && (ledger.logs.lastKnown(log)?.seq ?? -1) < basis.seq) return true;
      // An act that was sent again while its refusal waited may have been accepted since.
      if ((!basis || ledger.logs.hashAt(log, basis.seq) === basis.hash) && !ledger.hasStored(log, id))
        standing.push(waiting);
      return false;
    });

    const notes = new Map<Did, Uint8Array[]>();
    for (const { act, refusal } of standing) {
      this.#sent.set(act.id, refusal);
      if (act.by === signer.did) continue;
      const bodies = notes.get(act.by) ?? [];
      notes.set(act.by, bodies);
      bodies.push(encode({ ...refusal, by: signer.did, act: act.id }));
    }
    for (const [agent, bodies] of notes) {
      for (const refusals of inFrames(signer.signAll('refusal', bodies)))
        this.ready.send(agent, { type: 'refusals', refusals });
    }
    return standing.filter(({ act }) => act.by === signer.did);
  }
}
