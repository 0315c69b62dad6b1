/** A step's result, given by hand. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import { SocietyError } from '../errors.js';
import { isFields } from '../input/data.js';
import { artifactsInJsonSchema } from '../operations/artifacts.js';
import { parseInput } from '../operations/parse.js';
import { resultSchema, type StepResult } from '../operations/shapes.js';
import { artifactFrom } from './artifact-flag.js';
import { dollars, repeated, wholeNumber } from './flags.js';
import { jsonFrom } from './json-flag.js';
import { readDataFile } from './plan/data-file.js';
import { readProse } from './read-text.js';

export interface UsageFlags {
  cost?: number;
  tokens?: number;
}

export interface ResultFlags extends UsageFlags {
  memo?: string;
  file?: string;
  output?: string;
  result?: string;
  artifact?: { type: string; path: string }[];
  failed?: boolean;
  question?: string;
  choice?: string[];
  card?: string[];
  hypothesis?: string[];
  frontier?: string[];
  goalMet?: boolean;
}

function artifactFlag(value: string, earlier: ResultFlags['artifact'] = []): ResultFlags['artifact'] {
  const [, type, path] = /^([^=]+)=(.+)$/.exec(value) ?? [];
  if (!type || !path) throw new InvalidArgumentError('Give TYPE=FILE, such as report=report.md.');
  return [...earlier, { type, path }];
}

export function withUsageFlags(command: Command): Command {
  return command
    .option('--cost <dollars>', 'what the step cost, in US dollars', dollars)
    .option('--tokens <n>', 'how many tokens it used', wholeNumber(0, Number.MAX_SAFE_INTEGER));
}

export function withResultFlags(command: Command): Command {
  command
    .option('--memo <text>', 'the result')
    .addOption(new Option('--file <file>', 'read the memo from a file, or from stdin if it is -').conflicts('memo'))
    .option('--output <json>', 'its typed output: JSON, or @FILE with JSON or YAML')
    .option('--result <file>', 'read a whole result from JSON or YAML; other flags add to it')
    .option('--artifact <type=file>', 'attach a file or a folder; repeatable', artifactFlag)
    .option('--failed', 'report that the attempt failed, with the memo as the reason')
    .addOption(
      new Option('--question <text>', 'ask a person, and get the step again with the answer').conflicts('failed'),
    )
    .option('--choice <text>', 'with --question, an answer that may be given; repeatable', repeated)
    .option('--card <text>', 'something that was learnt; repeatable', repeated)
    .option('--hypothesis <statement>', 'a new hypothesis; repeatable', repeated)
    .option('--frontier <text>', "a lead for the mission's next cycle; repeatable", repeated)
    .option('--goal-met', "report that the mission's goal is reached");
  return withUsageFlags(command);
}

async function readResult(path: string): Promise<StepResult> {
  const { conform } = await import('../input/conform.js');
  const schema = resultSchema.extend({ artifacts: artifactsInJsonSchema });
  return readDataFile(path, 'invalid_input', (data) => {
    if (isFields(data)) return parseInput(schema, conform(schema, data));
    throw new SocietyError('invalid_input', 'a result has a "memo" at its top level. For plain text, use --file.');
  });
}

function joined<Item>(first: Item[] | undefined, second: Item[] | undefined): Item[] | undefined {
  return first && second ? [...first, ...second] : (first ?? second);
}

export async function resultFrom(flags: ResultFlags): Promise<StepResult> {
  const { memo, file, output, result, artifact, failed, card, hypothesis, frontier, goalMet, cost, tokens } = flags;
  const { question, choice } = flags;
  if (
    [question, memo, file, output, result, artifact, card, hypothesis, frontier, goalMet].every(
      (given) => given === undefined,
    )
  ) {
    throw new SocietyError(
      'invalid_input',
      'Give the result with --memo TEXT, --file FILE, --output JSON, --result FILE or --artifact TYPE=FILE.',
    );
  }
  const base = result === undefined ? {} : await readResult(result);
  const attached = (artifact ?? []).map(({ type, path }) => artifactFrom(type, path));
  return {
    ...base,
    status: failed ? 'failed' : question === undefined ? base.status : 'needs_input',
    question: question ?? base.question,
    choices: joined(base.choices, choice),
    memo: file === undefined ? (memo ?? base.memo) : await readProse(file),
    output: output === undefined ? base.output : await jsonFrom('--output', output),
    artifacts: joined(base.artifacts, await Promise.all(attached)),
    cards: joined(base.cards, card),
    hypotheses: joined(base.hypotheses, hypothesis),
    frontier: joined(base.frontier, frontier),
    goalMet: goalMet ?? base.goalMet,
    cost: cost ?? base.cost,
    tokens: tokens ?? base.tokens,
  };
}
