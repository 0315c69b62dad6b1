/** One request to a model, as each provider makes it. */
import type { LanguageModel } from 'ai';
import type { Tokens } from './usage.js';

type CurrentModel = Extract<LanguageModel, { specificationVersion: 'v3' }>;
export type CallOptions = Parameters<CurrentModel['doGenerate']>[0];
export type Generated = Awaited<ReturnType<CurrentModel['doGenerate']>>;

/** Called with a request's usage so far, which is all that will be known if the request never ends, and with any new text. */
export type OnProgress = (tokens: Tokens, text?: string) => void;
export type Generate = (options: CallOptions, onProgress: OnProgress) => PromiseLike<Generated>;
