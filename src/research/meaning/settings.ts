/** What a program may give as the embedder and as the judge. */
import type { EmbeddingModel, LanguageModel } from 'ai';
import { z } from 'zod';
import type { Judge } from './judge.js';

/** `'local'`, a name such as `'ollama:ID'`, an AI SDK model, or `false` for none. */
export type EmbedderChoice = EmbeddingModel | false;
/** The same, or a judge of your own. */
export type JudgeChoice = LanguageModel | Judge | false;

const hasMethod = (value: unknown, name: string): boolean => typeof Object(value)[name] === 'function';
const isNameOrNone = (value: unknown): boolean => value === false || typeof value === 'string';

export const isJudge = (value: unknown): value is Judge =>
  hasMethod(value, 'judge') && typeof Object(value).name === 'string';

export const embedderChoiceSchema = z.custom<EmbedderChoice>(
  (value) => isNameOrNone(value) || hasMethod(value, 'doEmbed'),
  'must be "local", false, a name such as "ollama:ID", or an AI SDK embedding model',
);

export const judgeChoiceSchema = z.custom<JudgeChoice>(
  (value) => isNameOrNone(value) || hasMethod(value, 'doGenerate') || isJudge(value),
  'must be "local", false, a name such as "ollama:ID", or an AI SDK language model',
);
