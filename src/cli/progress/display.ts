/** Live progress on stderr: a block that is redrawn on a terminal, and plain lines anywhere else. */

import { clearScreenDown, moveCursor } from 'node:readline';
import type { Chain } from '../../operations/shapes.js';
import { counted } from '../../protocol/counted.js';
import { isDone, isHeld, isStuck, type StepStatus } from '../../rules/chain/records.js';
import { groupedByNote, unexplainedWaits } from '../terminal/chain-view.js';
import { markFor, type NameOf, standingOf, tally, withColour } from '../terminal/status.js';
import { canRedraw } from '../terminal/streams.js';
import { table } from '../terminal/table.js';
import { elapsed, oneLine, withLocalTimes, wroteAgo } from '../terminal/text.js';
import { changesOf, KnownSteps, type StepChange } from './known-steps.js';

const REDRAW_MS = 100;
/** The gap between summaries grows with the time that has passed, so that the log of a long chain stays short. */
const SUMMARY_MS = { least: 2_000, most: 60_000, share: 0.5 };
const BAR_CELLS = 20;
const MAX_ROWS = 16;
/** In a larger chain, plain output is a periodic summary and only the first few problems. */
const MAX_STEPS_LOGGED_SINGLY = 60;
const MAX_PROBLEMS_PER_SUMMARY = 5;
const NOTE_CHARS = 800;

// A line that wrapped would throw out the count of lines to erase.
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';

/** The time that is left of a wait, which differs each time that it is read. */
const TIME_LEFT = / for another \w+/;

export class ProgressDisplay {
  /** How many it has been told of. */
  changes = 0;
  readonly #out = process.stderr;
  readonly #isLive = canRedraw();
  readonly #steps = new KnownSteps();
  /** The fan-outs that have moved since the last summary. */
  readonly #movedFolds = new Set<string>();
  readonly #nameOf: NameOf;
  readonly #startedAt = performance.now();
  readonly #timer: NodeJS.Timeout;
  #waits = new Set<string>();
  /** When each running step last wrote, or any step of a fan-out. */
  readonly #wroteAt = new Map<string, number>();
  #pending: string[] = [];
  #linesDrawn = 0;
  #problems = 0;
  #summaryAt = 0;
  #hasChanged = false;
  #isPaused = false;

  constructor(chain: Chain, nameOf: NameOf) {
    for (const step of changesOf(chain)) this.#steps.set(step);
    this.#nameOf = nameOf;
    this.#timer = setInterval(() => this.#tick(), this.#isLive ? REDRAW_MS : SUMMARY_MS.least);
  }

  update(change: StepChange): void {
    const before = this.#steps.get(change.step_id);
    const { step_id, status, attempts, reason } = change;
    const was = before ?? { status: 'pending', attempts: 0 };
    const isSame = was.status === status || (isHeld(was.status) && isHeld(status));
    this.#steps.set(change);
    if (isSame && was.attempts === attempts) return;
    this.#wroteAt.delete(step_id);
    this.changes++;
    this.#hasChanged = true;

    const fold = this.#steps.foldOf(step_id);
    if (fold) this.#movedFolds.add(fold);
    // A condition may skip most of a fan-out's items, which the counts say well enough.
    const isSkipped = status === 'skipped' && (!fold || attempts > 0);
    if (reason !== undefined && (status === 'pending' || isSkipped || isStuck(status))) {
      const outcome = status === 'pending' ? `will run again: ${reason}` : standingOf(status, reason);
      this.#reportProblem(`${markFor(status)} ${step_id} ${outcome}`);
    } else if (!fold && this.#steps.isAheadOfItems(change)) {
      this.#movedFolds.add(step_id);
    } else if (!this.#isLive && !fold && this.#steps.unfolded <= MAX_STEPS_LOGGED_SINGLY) {
      this.#movedFolds.delete(step_id);
      this.#say(`${markFor(status)} ${step_id} ${this.#newsOf(change)}`);
    }
  }

  #newsOf(change: StepChange): string {
    const { status, assigned_to, attempts, children, fan_out } = change;
    if (children && isHeld(status)) return `started${fan_out ? `: ${counted(children, 'item')}` : ''}`;
    const counts = this.#steps.countsOf(change);
    if (counts) return `${status}: ${counts}`;
    const who = assigned_to && (isHeld(status) || status === 'submitted') ? ` by ${this.#nameOf(assigned_to)}` : '';
    const attempt = isHeld(status) && attempts > 1 ? `, attempt ${attempts}` : '';
    return `${isHeld(status) ? 'started' : status}${who}${attempt}`;
  }

  noteOutput({ steps }: Chain): void {
    this.#wroteAt.clear();
    for (const { step_id, last_output_at } of steps) {
      const row = this.#steps.foldOf(step_id) ?? step_id;
      if (last_output_at) this.#wroteAt.set(row, Math.max(last_output_at, this.#wroteAt.get(row) ?? 0));
    }
  }

  echo(stepId: string, text: string): void {
    for (const line of text.split('\n')) if (line) this.#say(`${markFor('executing')} ${stepId}: ${line}`);
  }

  /** Says why steps wait, once for each reason for as long as it holds. */
  explainWaits(chain: Chain): void {
    // No event announces a child that has yet to move.
    for (const step of changesOf(chain))
      if (step.status === 'pending' && !this.#steps.get(step.step_id) && this.#steps.get(step.parent ?? '')?.children)
        this.#steps.set(step);
    // While a question is on screen, most steps are waiting for its answer, which needs no explaining.
    if (this.#isPaused) return;

    const details = new Map<string, string>();
    const waits = groupedByNote(unexplainedWaits(chain.steps), ({ step_id, waiting: { reason, detail = '' } = {} }) => {
      // A backoff was explained by the failure that caused it.
      if (reason === 'backoff') return undefined;
      const fold = this.#steps.foldOf(step_id);
      let key = detail.replace(TIME_LEFT, '');
      if (reason === 'sleep') key += fold ?? step_id;
      else if (reason === 'approval' && fold) key = `${reason} ${fold}`;
      if (!details.has(key)) details.set(key, detail);
      return key;
    });
    for (const [key, who] of waits) {
      if (!this.#waits.has(key))
        this.#reportProblem(`${markFor('pending')} ${who} waiting: ${withLocalTimes(details.get(key) ?? '')}`);
    }
    this.#waits = new Set(waits.keys());
  }

  /** Suspends the display while `task` uses the terminal. */
  async paused<Result>(task: () => Promise<Result>): Promise<Result> {
    this.#draw([]);
    this.#isPaused = true;
    return task().finally(() => {
      this.#isPaused = false;
    });
  }

  close(): void {
    clearInterval(this.#timer);
    this.#isPaused = false;
    if (!this.#isLive) this.#summariseFolds();
    this.#draw(this.#isLive ? this.#frame() : []);
  }

  #reportProblem(line: string): void {
    if (this.#steps.total <= MAX_STEPS_LOGGED_SINGLY || this.#problems++ < MAX_PROBLEMS_PER_SUMMARY) this.#say(line);
  }

  #say(line: string): void {
    this.#pending.push(oneLine(line, NOTE_CHARS));
    if (!this.#isLive) this.#draw([]);
  }

  #tick(): void {
    if (this.#isLive) this.#draw(this.#frame());
    const sinceStart = performance.now() - this.#startedAt;
    if (sinceStart < this.#summaryAt) return;
    const { least, most, share } = SUMMARY_MS;
    this.#summaryAt = sinceStart + Math.min(most, Math.max(least, share * sinceStart));
    this.#problems = 0;
    if (this.#isLive) return;
    if (this.#steps.unfolded <= MAX_STEPS_LOGGED_SINGLY) this.#summariseFolds();
    else if (this.#hasChanged) this.#say(`${this.#time()}: ${tally(this.#steps.statuses())}`);
    this.#hasChanged = false;
  }

  #summariseFolds(): void {
    if (this.#steps.unfolded > MAX_STEPS_LOGGED_SINGLY) return;
    for (const id of this.#movedFolds) {
      const step = this.#steps.get(id) as StepChange;
      this.#say(`${markFor(step.status)} ${id}: ${this.#steps.countsOf(step)}`);
    }
    this.#movedFolds.clear();
  }

  #time(): string {
    return elapsed(performance.now() - this.#startedAt);
  }

  #frame(): string[] {
    const steps = this.#steps.rows();
    const room = Math.max(0, Math.min(MAX_ROWS, (this.#out.rows || Infinity) - 3));
    const shown = steps.length <= room ? steps : steps.filter(({ status }) => isHeld(status) || isStuck(status));
    const rows = shown.slice(0, room).map((step) => {
      const { step_id, status, assigned_to, attempts, parent } = step;
      const name = `${parent === undefined ? '' : '  '}${markFor(status)} ${oneLine(step_id, 48)}`;
      const counts = this.#steps.countsOf(step);
      const wroteAt = this.#wroteAt.get(step_id);
      const remarks = [attempts > 1 && `attempt ${attempts}`, wroteAt && wroteAgo(wroteAt)];
      return [name, status, counts || this.#nameOf(assigned_to), remarks.filter(Boolean).join(', ')];
    });
    const all = this.#steps.statuses();
    const cellsFor = (counts: (status: StepStatus) => boolean): number =>
      Math.floor((BAR_CELLS * all.filter(({ status }) => counts(status)).length) / all.length);
    const bar = '█'.repeat(cellsFor((status) => status === 'completed')).padEnd(cellsFor(isDone), markFor('skipped'));
    return [...table(rows), `${bar.padEnd(BAR_CELLS, '░')} ${this.#time()}  ${tally(all)}`];
  }

  /** Prints new messages for good, and replaces the live frame under them. */
  #draw(frame: string[]): void {
    if (this.#isPaused) return;
    const textOf = (lines: string[]): string => lines.map((line) => `${withColour(line, this.#out)}\n`).join('');
    this.#out.cork();
    if (this.#linesDrawn > 0) {
      this.#out.write('\r');
      moveCursor(this.#out, 0, -this.#linesDrawn);
      clearScreenDown(this.#out);
    }
    this.#out.write(textOf(this.#pending) + (frame.length > 0 ? WRAP_OFF + textOf(frame) + WRAP_ON : ''));
    this.#out.uncork();
    this.#pending = [];
    this.#linesDrawn = frame.length;
  }
}
