/** Checks a mission's log: its main doc, and each cycle as a chain. */

import { isDeepStrictEqual } from 'node:util';
import type { Charter, Commit } from '../../protocol/commit.js';
import { MAIN_DOC } from '../../protocol/ids.js';
import type { Blobs } from '../blobs.js';
import { Budget } from '../budget.js';
import { ChainChecker } from '../chain-checker.js';
import { docsNamedBy } from '../history.js';
import { quote, type Report } from '../problems.js';
import { ONLY } from '../records.js';
import { isSnapshot } from '../snapshot.js';
import type { Successors } from '../successors.js';
import { deedsOn } from '../turn.js';
import { LateUsage } from '../usage.js';
import { MissionDoc } from './doc.js';
import { checkFinal } from './final.js';
import { Holds } from './holds.js';
import { Runs } from './runs.js';
import { checkSteering } from './steering.js';
import { Terms } from './terms.js';
import type { MissionTurn } from './turn.js';

const inCycle =
  (cycle: string, report: Report): Report =>
  (guarantee, fault, step) =>
    report(guarantee, `${fault}, in cycle ${cycle}`, step);

/** A cycle may have a plan of its own, but not looser terms. */
function checkTerms({ header, report }: MissionTurn, { doc }: ChainChecker): void {
  const { goal, team, allow_self_review, on_max_retries } = doc.header.get(ONLY) ?? {};
  const dictated = [
    header.goal,
    header.team,
    header.allow_self_review,
    header.policy === 'autonomous' ? 'abort' : 'escalate',
  ];
  if (isDeepStrictEqual([goal, team, allow_self_review, on_max_retries], dictated)) return;
  report('Order', `cycle ${doc.name} has another goal, team or policy than its mission`);
}

/** The checks go by what was signed. Members are shown the cycle's own copy, so that must say the same. */
function checkShownTerms({ charter, header, doc: mission, report }: MissionTurn, { doc }: ChainChecker): void {
  const shown = doc.terms.get(ONLY);
  if (!shown && !mission.updates.get('1')) return;
  if (isDeepStrictEqual([shown?.approvers, shown?.gates, shown?.team], [charter.approvers, charter.gates, header.team]))
    return;
  report('Gated', `cycle ${doc.name} shows other approvers, gates or team than its mission has`);
}

export class MissionChecker {
  readonly #doc: MissionDoc;
  readonly #budget = new Budget('mission');
  readonly #lateUsage = new LateUsage();
  readonly #runs: Runs;
  #terms: Terms | undefined;
  #started = 0;
  /** Only this cycle is in memory, since nothing may be written to one that has ended. */
  #running: ChainChecker | undefined;

  constructor(
    private readonly charter: Charter,
    private readonly blobs: Blobs,
    private readonly successors: Successors,
  ) {
    this.#doc = new MissionDoc(MAIN_DOC, blobs);
    this.#runs = new Runs(blobs);
  }

  get supersededUsage(): MissionDoc['supersededUsage'] {
    return this.#doc.supersededUsage;
  }

  /** False if the log is too damaged to check any further. */
  check(commit: Commit, report: Report): boolean {
    const doc = this.#doc;
    if (!doc.advance(commit, report)) return false;
    const first = doc.header.before(ONLY) ?? doc.header.get(ONLY);
    if (!first) {
      report('Intact', 'the mission starts without a header');
      return false;
    }
    this.#terms ??= new Terms(this.charter, first, this.successors);
    const approversBefore = this.#terms.charter.approvers;
    this.#terms.follow(commit, doc, report);
    const { charter, header, changed } = this.#terms;
    const deeds = deedsOn(MAIN_DOC, commit.acts, 0, report);
    const turn: MissionTurn = {
      commit,
      charter,
      approversBefore,
      hasNewLimits: changed.includes('budget') || changed.includes('max_cycles'),
      successors: this.successors,
      header,
      doc,
      deeds,
      report,
    };
    if (isSnapshot(commit)) return this.#resume(turn, commit.snapshot.cycle ?? 0);
    const holds = new Holds(turn, this.#budget.openRequests);
    checkFinal(turn);
    checkSteering(turn);
    this.#runs.check(turn);
    this.#budget.checkRequests(turn, commit.log, doc.course.ending !== undefined || turn.hasNewLimits);
    this.#checkDocsNamed(turn);
    if (this.#running && !this.#follow(turn, holds, this.#running)) return false;
    if (!this.#checkCycleRecords(turn, holds)) return false;
    this.#lateUsage.check(turn);

    const { cycle, ending, ended_at } = doc.course;
    if (doc.courses.changes.size + doc.cycles.changes.size === 0) return true;
    if (cycle !== this.#started)
      report('Order', `the mission shows cycle ${cycle}, but its latest is ${this.#started}`);
    if (ended_at !== undefined && (!ending || this.#running)) {
      report('Order', `the mission ended ${ending ? 'with a cycle still running' : 'without a reason'}`);
    }
    return true;
  }

  /** A snapshot is taken as a cycle starts, so that cycle is checked from its beginning. */
  #resume(turn: MissionTurn, cycle: number): boolean {
    if (turn.doc.course.cycle !== cycle || turn.doc.cycles.get(`${cycle}`)?.status !== 'running') {
      turn.report('Intact', `the snapshot is not of the start of cycle ${cycle}`);
      return false;
    }
    this.#started = cycle - 1;
    const { spent, renewed_at } = turn.doc.course;
    this.#budget.resume(turn, (spent?.steps ?? 0) - (renewed_at?.steps ?? 0));
    this.#runs.resume(turn);
    this.#lateUsage.firstCycle = cycle;
    return this.#start(turn, undefined, `${cycle}`);
  }

  #checkDocsNamed({ commit, doc, report }: MissionTurn): void {
    for (const name of docsNamedBy(commit)) {
      if (name === MAIN_DOC) continue;
      if (!doc.cycles.get(name)) report('Intact', `it names the doc ${quote(name)}, which is no cycle of the mission`);
      else if ((doc.cycles.before(name)?.status ?? 'running') !== 'running') {
        report('Final', `cycle ${name} had ended, and its chain was written to`);
      }
    }
  }

  #checkCycleRecords(turn: MissionTurn, holds: Holds): boolean {
    const changes = [...turn.doc.cycles.changes].sort(([a], [b]) => Number(a) - Number(b));
    for (const [cycle, { before, after }] of changes) {
      if (before && (before.status !== 'running' || after.status === 'running')) {
        turn.report('Final', `cycle ${cycle} was ${before.status}, and has been started again or changed`);
        if (after.status === 'running' && before.status !== 'running') return false;
        continue;
      }
      if (!before && !this.#start(turn, holds, cycle)) return false;
      if (after.status !== 'running') this.#close(turn, cycle, after.status);
    }
    return true;
  }

  #start(turn: MissionTurn, holds: Holds | undefined, cycle: string): boolean {
    const { commit, header, report } = turn;
    if (cycle !== String(this.#started + 1)) {
      report('Order', `the cycle ${quote(cycle)} follows cycle ${this.#started}`);
      return false;
    }
    if (this.#running) {
      report('Exclusive', `cycle ${cycle} started while cycle ${this.#started} was running`);
      return false;
    }
    this.#started++;
    if (this.#started > (header.max_cycles ?? Number.POSITIVE_INFINITY)) {
      report('Order', `cycle ${cycle} is past the mission's limit of ${header.max_cycles}`);
    }
    const hold = holds?.throughout(0, commit.acts.length);
    if (hold) report('Order', `cycle ${cycle} started ${hold}`);

    this.#running = new ChainChecker(cycle, turn.charter, this.blobs, this.successors, {
      isCalledOff: () => this.#doc.course.ending !== undefined,
      team: () => this.#terms?.header.team,
    });
    if (!this.#follow(turn, holds, this.#running)) return false;
    checkTerms(turn, this.#running);
    if (!isSnapshot(commit)) this.#runs.checkStart(turn, this.#running.doc);
    return true;
  }

  #follow(turn: MissionTurn, holds: Holds | undefined, cycle: ChainChecker): boolean {
    const chainTurn = cycle.check(turn.commit, inCycle(cycle.doc.name, turn.report));
    if (!chainTurn) return false;
    if (cycle.doc.terms.changes.size + cycle.doc.header.changes.size + turn.doc.updates.changes.size > 0)
      checkShownTerms(turn, cycle);
    const granted = chainTurn.grants.filter(({ isCarried }) => !isCarried);
    for (const { step, earliest, latest } of granted) {
      const hold = holds?.throughout(earliest - chainTurn.start, latest - chainTurn.start);
      if (hold) chainTurn.report('Order', `it was granted ${hold}`, step.id);
    }
    this.#budget.checkSpending(turn, cycle.doc, chainTurn.grants);
    this.#lateUsage.follow(turn, cycle.doc);
    return true;
  }

  #close({ doc, report }: MissionTurn, cycle: string, status: string): void {
    const actual = this.#running?.doc.progress.get(ONLY)?.status ?? 'open';
    if (actual !== status) report('Order', `cycle ${cycle} is shown as ${status}, but its chain is ${actual}`);
    if (doc.checkpoints.get(cycle) === undefined) report('Order', `cycle ${cycle} ended without a checkpoint`);
    this.#running = undefined;
  }
}
