/** A writer as the judge of a scan. A command is slow to start, so it gets all the pairs in one step. */
import type { WorkHandler } from '../../operations/engine.js';
import type { Judge } from '../meaning/judge.js';
import type { Job } from './job.js';
import { WRITER } from './judging.js';
import { artifactFor, resultFrom } from './writer.js';

const HOW_TO_ANSWER =
  'The pairs are in the input\'s artifact "pairs". For each pair whose two claims cannot both be true, print one line of ' +
  'the form "CONFLICT <number of the pair>: <why>". If there is none, print the line "NO CONFLICTS". Print no JSON.';
const CONFLICT_LINE = /^[\s*-]*CONFLICT (?:pair )?#?(\d+)\**[:.]?\**(.*)$/gim;
const NONE_LINE = /^\W*NO CONFLICTS\W*$/im;

/** It tells only of conflicts, so it calls a pair that agrees `neither`. */
export function writerJudge(writer: WorkHandler, job: Job): Judge {
  return {
    name: WRITER,
    async judge(pairs) {
      const shown = pairs.map(({ passage, claim }, at) => ({ pair: at + 1, a: passage, b: claim }));
      const { status, memo } = await resultFrom(writer, job, {
        description: `${job.step.description}\n\n${HOW_TO_ANSWER}`,
        inputs: [{ step_id: 'pool', memo: 'Pairs of claims.', artifacts: [artifactFor('pairs', shown)] }],
        cards: [],
        checkpoint: undefined,
      });
      if (status === 'failed') throw new Error(memo);
      const lines = new Map([...memo.matchAll(CONFLICT_LINE)].map(([, pair, why = '']) => [Number(pair), why.trim()]));
      const reasons = shown.map(({ pair }) => lines.get(pair));
      const isReadable = reasons.some((reason) => reason !== undefined) || NONE_LINE.test(memo);
      return reasons.map((reason) =>
        isReadable ? { stance: reason === undefined ? 'neither' : 'against', strength: 1, reason } : undefined,
      );
    },
  };
}
