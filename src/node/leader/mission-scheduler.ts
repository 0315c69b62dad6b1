/** Runs the cadence of the missions that this node leads. */

import { messageOf, SocietyError } from '../../errors.js';
import type { Act, Refusal } from '../../protocol/act.js';
import type { Charter, Head } from '../../protocol/commit.js';
import { attachmentsOf } from '../../protocol/content.js';
import type { LogId } from '../../protocol/ids.js';
import { attachmentsOfWorkspace } from '../../protocol/workspace.js';
import type { Proposal } from '../../rules/chain/decide.js';
import { endChain } from '../../rules/chain/endings.js';
import { advance, type Move } from '../../rules/mission/advance.js';
import { askAtNewGates, followTerms, termsForCycle } from '../../rules/mission/cycle-terms.js';
import { decideOnMission, type Roles } from '../../rules/mission/decide.js';
import { afterReflection, type Reflection } from '../../rules/mission/reflection.js';
import { ONLY } from '../../rules/tables.js';
import { CHAIN_DOC, type ChainDoc, type MissionDoc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import { SettledTime, WALL_CHECK_MS } from '../shared/settled-time.js';
import type { Batch, Cause } from './batch.js';
import type { ChainScheduler } from './chain-scheduler.js';

const NEVER = Number.POSITIVE_INFINITY;

export class MissionScheduler {
  /** Each unfinished mission, with the span of wall time in which it has nothing to do. */
  readonly #idle = new Map<LogId, { from: number; until: number }>();
  /** Missions that need their planner. After a crash it is simply asked again. */
  readonly #reflecting = new Map<LogId, 'asked' | 'uncommitted'>();
  readonly #wallCheck: Timer;
  readonly #settled: SettledTime;

  constructor(
    private readonly ready: Ready,
    private readonly ledger: LedgerView,
    private readonly chains: Pick<ChainScheduler, 'apply' | 'decide'>,
    private readonly roster: Pick<Roster, 'standing'>,
  ) {
    this.#wallCheck = ready.timer();
    this.#settled = new SettledTime(ready.time);
  }

  /** For a mission that is new, or whose log has changed other than in a batch. */
  adopt(log: LogId): void {
    this.#idle.set(log, { from: 0, until: 0 });
  }

  /** Returns whether a mission was waiting for a commit to this log. */
  applied(log: LogId): boolean {
    if (this.#reflecting.get(log) !== 'uncommitted') return false;
    this.#reflecting.delete(log);
    this.adopt(log);
    return true;
  }

  /** Returns whether some mission's time has come. */
  tick(): boolean {
    if (!this.#wallCheck.fires()) return false;
    const now = this.ready.time.now();
    this.#setTimer(now);
    return [...this.#idle.values()].some(({ from, until }) => now < from || now >= until);
  }

  /** Answers an act on a mission, whose blobs must be here. */
  decide(
    batch: Batch,
    doc: MissionDoc,
    proposal: Proposal,
    roles: Roles,
    cause: Cause & { act: Act },
  ): Refusal | undefined {
    const { intent } = proposal;
    const id = intent.type === 'usage' ? doc.draft.chainOf(intent.cycle ?? 0) : doc.draft.runningChain;
    const cycle = id && this.ledger.chain(id);
    const isUpdate = intent.type === 'update';
    // A cycle that has just started cannot be changed until it is committed. The act's sender tries again.
    if (isUpdate && id && !cycle) return undefined;
    const proof = { act: cause.act.signed, replacements: [...(cause.replacements ?? [])] };
    const occasion = { texts: this.ledger.blobs, proof, now: batch.now };
    const { changes, refusal } = decideOnMission(doc.draft, cycle?.draft, proposal, roles, occasion);
    // So that one set of terms holds for all that a commit does.
    if (isUpdate && !refusal) batch.startCommit(doc.log);
    if (!refusal) batch.record(doc, changes, cause);
    if (isUpdate && !refusal && cycle) this.#passOnTerms(batch, doc, cycle);
    // It showed as ended, and so may have left memory before this node led it again.
    if (doc.state.isAbandoned) this.adopt(doc.log);
    return refusal;
  }

  /** Moves each mission whose time has come, or whose log the batch has written to. Returns those that need their planner. */
  advance(batch: Batch): MissionDoc[] {
    const toReflect: MissionDoc[] = [];
    for (const [log, idle] of this.#idle) {
      if (batch.now >= idle.from && batch.now < idle.until && !batch.hasWrittenTo(log)) continue;
      const doc = this.#led(log);
      const last = doc && this.#moveOn(batch, doc);
      if (doc && last?.type === 'reflect' && this.#mayReflect(doc)) toReflect.push(doc);
      if (!doc || doc.draft.finished) this.#idle.delete(log);
      else this.#idle.set(log, { from: batch.now, until: last?.type === 'wait' ? (last.until ?? NEVER) : NEVER });
    }
    this.#setTimer(batch.now);
    return toReflect;
  }

  reflected(batch: Batch, log: LogId, cycle: number, reflection: Reflection): void {
    this.#reflecting.delete(log);
    this.adopt(log);
    const doc = this.#led(log);
    if (!doc?.draft.course.is_reflecting || doc.draft.course.cycle !== cycle || doc.draft.course.ending) return;
    const changes = afterReflection(doc.draft, reflection, this.ledger.blobs);
    batch.record(doc, changes, { blobs: changes.flatMap(doc.type.blobsIn) });
  }

  #passOnTerms(batch: Batch, { draft: mission }: MissionDoc, cycle: ChainDoc): void {
    const approvers = this.roster.standing.withSuccessors(mission.charter.approvers);
    this.chains.apply(batch, cycle, termsForCycle(mission));
    if (cycle.draft.finished) return;
    this.chains.decide(batch, cycle, (draft) => followTerms(draft, approvers));
    this.chains.decide(batch, cycle, askAtNewGates);
  }

  #led(log: LogId): MissionDoc | undefined {
    return this.ledger.stateOf(log) === 'leading' ? this.ledger.mission(log) : undefined;
  }

  /** The planner is shown only what is committed, so the end of the cycle must be committed first. */
  #mayReflect({ log, state, draft }: MissionDoc): boolean {
    if (this.#reflecting.has(log)) return false;
    const isCommitted = state.checkpoints.has(draft.course.cycle);
    this.#reflecting.set(log, isCommitted ? 'asked' : 'uncommitted');
    return isCommitted;
  }

  /** Makes moves until the mission must wait, and returns the move that says for what. */
  #moveOn(batch: Batch, doc: MissionDoc): Move | undefined {
    for (;;) {
      const id = doc.draft.runningChain;
      const cycle = id && this.ledger.chain(id);
      // A cycle that this batch started is looked at once it is committed.
      if (id && !cycle) return undefined;
      const move = this.#nextMove(doc, cycle, batch.now);
      if (move.type === 'wait' || move.type === 'reflect') return move;
      if (move.type === 'cancel') {
        this.chains.decide(batch, cycle as ChainDoc, (draft) => endChain(draft, 'cancelled', move.reason));
        continue;
      }
      batch.record(doc, move.changes, { blobs: move.changes.flatMap(doc.type.blobsIn) });
      if (move.type === 'start') {
        const { plan, params, args, workspace } = move.header;
        const header = { table: 'header', key: ONLY, value: move.header };
        batch.add(
          CHAIN_DOC,
          doc.log,
          String(move.cycle),
          [header, ...termsForCycle(doc.draft)],
          [...attachmentsOf(plan, params, args), ...attachmentsOfWorkspace(workspace)],
        );
      }
    }
  }

  /** Another leader may have written what the rules cannot use. That fails the mission, and must not stop the node. */
  #nextMove({ log, draft }: MissionDoc, cycle: ChainDoc | undefined, now: number): Move {
    try {
      const { blobs } = this.ledger;
      const move = advance(draft, cycle?.draft, blobs, now, (isPastAt) => this.#settled.hasPassed(isPastAt));
      // Throws if the plan cannot be read, while nothing of the move is in the batch.
      if (move.type === 'start') {
        const origin = { id: draft.chainOf(move.cycle), charter: this.ledger.logs.charter(log) as Charter, blobs };
        CHAIN_DOC.blank(origin, [{ table: 'header', key: ONLY, value: move.header }]);
      }
      return move;
    } catch (error) {
      const { term, handovers } = this.ledger.logs.tip(log) as Head;
      if (term + handovers === 0 || (error instanceof SocietyError && error.code === 'storage_failed')) throw error;
      const ending = { status: 'failed', reason: `its leader could not go on with it: ${messageOf(error)}` } as const;
      if (cycle && !cycle.draft.finished) return { type: 'cancel', reason: ending.reason };
      if (draft.finished) return { type: 'wait' };
      return { type: 'change', changes: [draft.steer({ ending, ended_at: now, due: undefined })] };
    }
  }

  #setTimer(now: number): void {
    // A jump is dated from when it is noticed, so the clock is read often.
    this.#settled.range();
    const soonest = [...this.#idle.values()].reduce((least, { until }) => Math.min(least, until), NEVER);
    if (soonest < NEVER) this.#wallCheck.within(Math.max(1, Math.min(WALL_CHECK_MS, soonest - now)));
  }
}
