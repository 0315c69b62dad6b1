/** One step's use of a judge, and the record of how that went. */

import { z } from 'zod';
import { messageOf } from '../../errors.js';
import type { WorkHandler } from '../../operations/engine.js';
import { counted } from '../../protocol/counted.js';
import type { Judge, Judgement, Pair } from '../meaning/judge.js';
import type { Judging } from './artifacts.js';
import type { Job } from './job.js';
import { shortened } from './wording.js';

const PROBLEM_CHARS = 500;
/** How a report names a writer that judged. */
export const WRITER = 'the writer';
export const NO_JUDGE = 'There is no judge. Run `society-node models pull`, or name one with `--judge`.';

/** The writer stands in for a missing judge, unless the operator asked for none. */
export const judgingWriter = ({ writer, meaning }: Job): WorkHandler | undefined =>
  meaning.isJudgingOff ? undefined : writer;

/** A program may supply its own judge. */
const judgementSchema = z.object({
  stance: z.enum(['for', 'against', 'neither']),
  strength: z.number().min(0).max(1),
  reason: z.string().optional(),
});

export class JudgeSession {
  #asked = 0;
  #unreadable = 0;
  #failure: string | undefined;

  constructor(
    readonly judge: Judge,
    private readonly signal: AbortSignal,
  ) {}

  /** A judge that fails gives no judgements and is not asked again, so the rest of the step's work is kept. */
  async ask(pairs: readonly Pair[]): Promise<(Judgement | undefined)[]> {
    if (pairs.length === 0 || this.#failure !== undefined) return [];
    try {
      const answers = await this.judge.judge(pairs, this.signal);
      const judgements = pairs.map((_, at) => judgementSchema.safeParse(answers[at]).data);
      this.#asked += pairs.length;
      this.#unreadable += judgements.filter((judgement) => !judgement).length;
      return judgements;
    } catch (error) {
      this.signal.throwIfAborted();
      this.#failure = shortened(messageOf(error), PROBLEM_CHARS);
      return [];
    }
  }

  get judging(): Judging {
    const isUnreadable = this.#asked > 0 && this.#unreadable === this.#asked;
    const problem = this.#failure ?? (isUnreadable ? 'None of its answers could be read.' : undefined);
    return { judge: this.judge.name, problem };
  }

  get memo(): string {
    const { judge, problem } = this.judging;
    if (problem !== undefined) return `The judge, ${judge}, failed: ${problem}`;
    const unread = this.#unreadable > 0 ? `, and ${this.#unreadable} of its answers could not be read` : '';
    return `The judge, ${judge}, read ${counted(this.#asked, 'pair')}${unread}.`;
  }
}
