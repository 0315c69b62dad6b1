/** The flags with which `start` and `run` make a model their agent. */
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { MIN_INPUT_CHARS, type ModelSettings } from '../agents/models/settings.js';
import { SocietyError } from '../errors.js';
import type { CommandFlags } from './command-flags.js';
import { dollars, durationMs, wholeNumber } from './flags.js';

export interface ModelFlags {
  model?: string;
  tools?: string;
  maxTurns?: number;
  modelTimeout?: number;
  maxInputChars?: number;
  maxOutputTokens?: number;
  prices?: ModelSettings['prices'];
}

export interface ModelPlan {
  name: string;
  settings: ModelSettings;
  maxTurns?: number;
  /** The absolute path of a module. */
  tools?: string;
}

export const MODEL_GROUP = 'Model options:';

function moduleFile(value: string): string {
  if (!statSync(value, { throwIfNoEntry: false })?.isFile()) throw new InvalidArgumentError('No such file.');
  return resolve(value);
}

function prices(value: string): ModelSettings['prices'] {
  const [input, output, ...more] = value.split(',').map((part) => dollars(part.trim()));
  if (input !== undefined && output !== undefined && more.length === 0) return { input, output };
  throw new InvalidArgumentError('Give two prices, for input and for output, such as 3,15.');
}

export function addModelFlags(command: Command): Command {
  const count = (min: number) => wholeNumber(min, Number.MAX_SAFE_INTEGER);
  const about = 'plan, do and review steps with anthropic:ID, openai:ID, ollama:ID, or URL#ID (OpenAI-compatible)';
  return command
    .optionsGroup(MODEL_GROUP)
    .addOption(new Option('--model <name>', about).conflicts('exec'))
    .option('--tools <module>', 'a JavaScript module whose default export holds tools for the model', moduleFile)
    .option('--max-turns <n>', 'the most answers that the model may give in one attempt (default: 20)', count(1))
    .option('--model-timeout <time>', 'how long to wait for one answer (default: 10m)', durationMs)
    .option('--max-input-chars <n>', 'where long inputs are cut (default: 200000)', count(MIN_INPUT_CHARS))
    .option('--max-output-tokens <n>', "the longest answer (default: the provider's)", count(1))
    .option('--prices <in,out>', 'US dollars for a million tokens, so that cost is reported', prices);
}

/** The same flags again, for a daemon that another command starts. */
export function modelArgs(flags: ModelFlags): string[] {
  return Object.entries({
    model: flags.model,
    tools: flags.tools,
    'max-turns': flags.maxTurns,
    'model-timeout': flags.modelTimeout,
    'max-input-chars': flags.maxInputChars,
    'max-output-tokens': flags.maxOutputTokens,
    prices: flags.prices && `${flags.prices.input.toFixed(12)},${flags.prices.output.toFixed(12)}`,
  }).flatMap(([flag, value]) => (value === undefined ? [] : `--${flag}=${value}`));
}

/** Throws if a flag would have no effect. */
export function modelPlanOf(flags: ModelFlags & CommandFlags & { cwd?: string }): ModelPlan | undefined {
  const { model, tools, maxTurns, modelTimeout, maxInputChars, maxOutputTokens, prices, cwd } = flags;
  if (model === undefined) {
    const stray = modelArgs(flags)[0]?.split('=')[0];
    if (stray) throw new SocietyError('invalid_input', `${stray} applies to --model, which was not given.`);
    return undefined;
  }
  if (cwd !== undefined && tools === undefined && !flags.command?.length) {
    throw new SocietyError(
      'invalid_input',
      '--cwd is where --exec, --command or --tools run. A model with no tools sees no files.',
    );
  }
  return {
    name: model,
    tools,
    maxTurns,
    settings: { timeoutMs: modelTimeout, maxInputChars, maxOutputTokens, prices },
  };
}
