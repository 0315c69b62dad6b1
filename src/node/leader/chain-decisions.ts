/** Makes the leader's own decisions about steps as they fall due, by a change or by the clock, within a limit for each batch. */
import type { DocId } from '../../protocol/ids.js';
import type { Draft } from '../../rules/chain/draft.js';
import type { ChainChange } from '../../rules/chain/records.js';
import type { ChainState } from '../../rules/chain/state.js';
import { decideByTime, decideStep } from '../../rules/flow/decide.js';
import type { ChainDoc } from '../../state/doc.js';
import type { ParkedChain } from '../../state/parked-record.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready } from '../shared/ready.js';
import { SettledTime, type TimeRange } from '../shared/settled-time.js';
import type { Batch } from './batch.js';
import { Deadlines, type DueByTime, isOutside } from './deadlines.js';

/** What one batch may spend on the leader's own decisions, in the units of an expression's cost. The rest wait for the next. */
const COST_PER_BATCH = 1_000_000;
const COST_PER_DECISION = 200;
/** Thousands can fall due at once, as after a stop, and each chain may have to be loaded. */
const WAITS_PER_BATCH = 100;

interface LedChains {
  led(id: DocId): ChainDoc | undefined;
  /** Records what a rule changes, and makes no further decision. */
  record(batch: Batch, doc: ChainDoc, rule: (draft: Draft) => void): void;
}

export class ChainDecisions {
  /** Chains with decisions that an earlier batch had no time for. */
  readonly #withDueSteps = new Set<DocId>();
  #costLeft = COST_PER_BATCH;
  readonly #deadlines: Deadlines;
  readonly #dueByTime: DueByTime[] = [];

  constructor(
    ready: Ready,
    private readonly ledger: LedgerView,
    private readonly chains: LedChains,
  ) {
    this.#deadlines = new Deadlines(ready, () => new SettledTime(ready.time));
  }

  get hasDueSteps(): boolean {
    return this.#withDueSteps.size > 0 || this.#dueByTime.length > 0;
  }

  adopt(doc: ChainDoc): void {
    this.#followDeadlines(doc.draft);
    this.#withDueSteps.add(doc.id);
  }

  adoptParked({ head, quiet }: ParkedChain): void {
    this.#deadlines.drop(head.log);
    if (quiet) this.#deadlines.add(head.log, quiet);
  }

  /** Returns whether a wait has run out. */
  tick(): boolean {
    const due = this.#deadlines.takeDue();
    if (due) this.#dueByTime.push(due);
    return due !== undefined;
  }

  beginBatch(batch: Batch): void {
    this.#costLeft = COST_PER_BATCH;
    for (const id of [...this.#withDueSteps]) {
      const doc = this.chains.led(id);
      if (doc) this.decideDue(batch, doc);
      else this.#withDueSteps.delete(id);
    }
  }

  endDueWaits(batch: Batch): void {
    let left = WAITS_PER_BATCH;
    for (let due = this.#dueByTime[0]; due && left > 0; due = this.#dueByTime[0]) {
      for (const id of due.chains.splice(0, left)) {
        this.#endWaits(batch, id, due.time);
        left--;
      }
      if (due.chains.length === 0) this.#dueByTime.shift();
    }
  }

  /** Keeps the deadlines in step with changes that have been recorded. */
  follow({ id, draft: chain }: ChainDoc, changes: readonly ChainChange[], wasFinished: boolean): void {
    for (const change of changes) {
      const span = change.table === 'decisions' && chain.timed.get(chain.node(change.value.step));
      if (span) this.#deadlines.add(id, span);
    }
    if (chain.finished !== wasFinished) this.#followDeadlines(chain);
  }

  /** With `all`, it goes on past what the batch may spend. */
  decideDue(batch: Batch, doc: ChainDoc, all = false): void {
    const chain = doc.draft;
    this.#withDueSteps.delete(doc.id);
    // The room shows an abandoned chain as cancelled, so it must not complete by itself.
    if (chain.due.size === 0 || this.ledger.abandonments.of(doc.log)) return;
    while (chain.due.size > 0) {
      for (const node of [...chain.due]) {
        if (chain.finished) return;
        if (this.#costLeft <= 0 && !all) return void this.#withDueSteps.add(doc.id);
        if (!chain.due.has(node)) continue;
        this.chains.record(batch, doc, (draft) => {
          this.#costLeft -= COST_PER_DECISION + decideStep(draft, node, this.ledger.blobs);
        });
      }
    }
  }

  #followDeadlines({ id, finished, timed }: ChainState): void {
    this.#deadlines.drop(id);
    if (!finished) for (const span of timed.values()) this.#deadlines.add(id, span);
  }

  #endWaits(batch: Batch, id: DocId, time: TimeRange): void {
    const doc = this.chains.led(id);
    if (!doc || this.ledger.abandonments.of(doc.log)) return;
    const chain = doc.draft;
    for (const [node, span] of [...chain.timed]) {
      if (isOutside(span, time) && !chain.finished && chain.timed.has(node)) {
        this.chains.record(batch, doc, (draft) => decideByTime(draft, node));
        this.decideDue(batch, doc);
      }
    }
    this.#followDeadlines(chain);
  }
}
