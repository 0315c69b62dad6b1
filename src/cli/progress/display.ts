/** Live progress on stderr: a block that is redrawn on a terminal, and plain lines anywhere else. */

import { clearScreenDown, moveCursor } from 'node:readline';
import type { Chain, Step } from '../../operations/shapes.js';
import { isDone, isHeld, isStuck } from '../../rules/chain/records.js';
import { groupedByNote, unexplainedWaits } from '../terminal/chain-view.js';
import { markFor, type NameOf, standingOf, tally, withColour } from '../terminal/status.js';
import { table } from '../terminal/table.js';
import { elapsed, oneLine, withLocalTimes } from '../terminal/text.js';

const REDRAW_MS = 100;
const SUMMARY_MS = 2_000;
const BAR_CELLS = 20;
const MAX_ROWS = 16;
/** In a larger chain, plain output is a periodic summary and only the first few problems. */
const MAX_STEPS_LOGGED_SINGLY = 60;
const MAX_PROBLEMS_PER_SUMMARY = 5;
const NOTE_CHARS = 800;

// A line that wrapped would throw out the count of lines to erase.
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';

export type StepChange = Pick<Step, 'step_id' | 'status' | 'assigned_to' | 'attempts' | 'reason'>;

export class ProgressDisplay {
  /** How many it has been told of. */
  changes = 0;
  readonly #out = process.stderr;
  readonly #isLive = process.stderr.isTTY === true && process.env.TERM !== 'dumb';
  readonly #steps: Map<string, StepChange>;
  readonly #nameOf: NameOf;
  readonly #startedAt = performance.now();
  readonly #timer: NodeJS.Timeout;
  #waits = new Set<string>();
  #pending: string[] = [];
  #linesDrawn = 0;
  #problems = 0;
  #hasChanged = false;
  #isPaused = false;

  constructor(chain: Chain, nameOf: NameOf) {
    this.#steps = new Map(chain.steps.map((step) => [step.step_id, step]));
    this.#nameOf = nameOf;
    this.#timer = setInterval(() => this.#tick(), this.#isLive ? REDRAW_MS : SUMMARY_MS);
  }

  update(change: StepChange): void {
    const before = this.#steps.get(change.step_id);
    const { step_id, status, assigned_to, attempts, reason } = change;
    const isSame = before?.status === status || (before && isHeld(before.status) && isHeld(status));
    this.#steps.set(step_id, change);
    if (isSame && before?.attempts === attempts) return;
    this.changes++;
    this.#hasChanged = true;

    const isProblem = reason !== undefined && (status === 'pending' || status === 'skipped' || isStuck(status));
    if (isProblem) {
      const outcome = status === 'pending' ? `will run again: ${reason}` : standingOf(status, reason);
      this.#reportProblem(`${markFor(status)} ${step_id} ${outcome}`);
    } else if (!this.#isLive && this.#steps.size <= MAX_STEPS_LOGGED_SINGLY) {
      const who = assigned_to && (isHeld(status) || status === 'submitted') ? ` by ${this.#nameOf(assigned_to)}` : '';
      const attempt = isHeld(status) && attempts > 1 ? `, attempt ${attempts}` : '';
      this.#say(`${markFor(status)} ${step_id} ${isHeld(status) ? 'started' : status}${who}${attempt}`);
    }
  }

  /** Says why steps wait, once for each reason for as long as it holds. */
  explainWaits({ steps }: Chain): void {
    // While a question is on screen, most steps are waiting for its answer, which needs no explaining.
    if (this.#isPaused) return;
    // A backoff was explained by the failure that caused it.
    const waits = groupedByNote(unexplainedWaits(steps), ({ waiting }) =>
      waiting?.reason === 'backoff' ? undefined : waiting?.detail,
    );
    for (const [detail, who] of waits) {
      if (!this.#waits.has(detail))
        this.#reportProblem(`${markFor('pending')} ${who} waiting: ${withLocalTimes(detail)}`);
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
    this.#draw(this.#isLive ? this.#frame() : []);
  }

  #reportProblem(line: string): void {
    if (this.#steps.size <= MAX_STEPS_LOGGED_SINGLY || this.#problems++ < MAX_PROBLEMS_PER_SUMMARY) this.#say(line);
  }

  #say(line: string): void {
    this.#pending.push(oneLine(line, NOTE_CHARS));
    if (!this.#isLive) this.#draw([]);
  }

  #tick(): void {
    if (this.#isLive) {
      this.#draw(this.#frame());
    } else if (this.#hasChanged && this.#steps.size > MAX_STEPS_LOGGED_SINGLY) {
      this.#say(`${this.#time()}: ${tally(this.#steps.values())}`);
    }
    this.#hasChanged = false;
    this.#problems = 0;
  }

  #time(): string {
    return elapsed(performance.now() - this.#startedAt);
  }

  #frame(): string[] {
    const steps = [...this.#steps.values()];
    const room = Math.max(0, Math.min(MAX_ROWS, (this.#out.rows || Infinity) - 3));
    const shown = steps.length <= room ? steps : steps.filter(({ status }) => isHeld(status) || isStuck(status));
    const filled = Math.floor((BAR_CELLS * steps.filter(({ status }) => isDone(status)).length) / steps.length);
    const rows = shown
      .slice(0, room)
      .map(({ step_id, status, assigned_to, attempts }) => [
        `${markFor(status)} ${oneLine(step_id, 48)}`,
        status,
        this.#nameOf(assigned_to),
        attempts > 1 ? `attempt ${attempts}` : '',
      ]);
    return [...table(rows), `${'█'.repeat(filled)}${'░'.repeat(BAR_CELLS - filled)} ${this.#time()}  ${tally(steps)}`];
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
