/** One turn of a model. This file loads the AI SDK, so it is only ever imported dynamically. */
import { APICallError, generateText, type ModelMessage, Output, type ToolSet } from 'ai';
import { type ErrorCode, SocietyError } from '../../errors.js';
import { cut } from '../cutting.js';
import { flawOf, isPaused } from './finish.js';
import type { Meter } from './meter.js';
import type { ModelObject } from './resolve.js';
import type { ResponseFormat } from './response-format.js';
import { wasRefused, withRetries } from './retries.js';
import { redactorFor } from './secrets.js';
import { serverErrorIn } from './server-error.js';
import { type CheckedSettings, DEFAULT_MAX_TURNS } from './settings.js';
import { type PromptSize, promptSize, truncationOf } from './truncation.js';
import { type Tokens, tokensOf } from './usage.js';

const ERROR_CHARS = 1_000;

// By default the AI SDK announces its warnings on stdout, which is for results.
globalThis.AI_SDK_LOG_WARNINGS ??= false;

export interface Question {
  model: ModelObject;
  settings: CheckedSettings;
  system?: string;
  messages: ModelMessage[];
  /** The tools are only described to the model. The caller runs them. */
  tools?: ToolSet;
  /** Tried in order, and then none. Those that the provider refuses are removed from the list. */
  formats?: ResponseFormat[];
  meter: Meter;
  signal: AbortSignal;
  /** Gets the model's words: as they come if its provider streams, and otherwise at the end of each request. */
  log?(text: string): void;
  /** The most requests that the answer may take, if the model pauses. */
  maxTurns?: number;
  /** The last turn's prompt, if this one only adds a call of tools and its results. */
  promptBefore?: PromptSize;
}

export interface ToolCall {
  toolCallId: string;
  toolName: string;
  input: unknown;
}

export interface Reply {
  text: string;
  /** Why the answer is incomplete, if it is. */
  flaw?: string;
  /** The calls that fit their tool's schema. The others already have an error result in `messages`. */
  calls: ToolCall[];
  wantsTools: boolean;
  /** What this turn adds to the conversation. */
  messages: ModelMessage[];
  /** More than one if the model paused. */
  turns: number;
  prompt: PromptSize;
}

/** Ollama names itself in its replies, whatever URL it is behind. */
function isOllama({ provider }: ModelObject, body: unknown): boolean {
  return provider.startsWith('ollama') || Object(body).system_fingerprint === 'fp_ollama';
}

/** The SDK's own `Output.object` would throw on an answer that does not fit, and lose its text and its usage. */
function optionsFor({ schema, isStrict: strictJsonSchema }: ResponseFormat) {
  return {
    output: { ...Output.text(), responseFormat: Promise.resolve({ type: 'json' as const, name: 'result', schema }) },
    providerOptions: { openai: { strictJsonSchema }, openaiCompatible: { strictJsonSchema } },
  };
}

/** Servers word this refusal in many ways, and a local one may report a schema that it cannot compile as its own fault. */
function mayRefuseFormat(error: unknown): boolean {
  if (!APICallError.isInstance(error)) return false;
  const { statusCode = 0, message, responseBody } = error;
  return (
    [400, 422].includes(statusCode) ||
    (statusCode >= 400 && /schema|grammar|response_format/i.test(`${message} ${responseBody}`))
  );
}

/** A format counts as refused only once the same request has succeeded without it. */
async function withFormat<T>(formats: ResponseFormat[], generate: (format?: ResponseFormat) => Promise<T>): Promise<T> {
  const left = [...formats];
  for (;;) {
    try {
      const result = await generate(left[0]);
      formats.splice(0, Math.max(0, formats.length - left.length));
      return result;
    } catch (error) {
      if (!left.shift() || !mayRefuseFormat(error)) throw error;
    }
  }
}

/** One request, with its retries. Whatever each try is known to have used is counted, however it ends. */
async function request(question: Question, messages: ModelMessage[]) {
  const { model, settings, meter, signal, system, tools, log, formats = [] } = question;
  const { timeoutMs, maxOutputTokens } = settings;
  const tries: { used?: Tokens }[] = [];
  async function once(abortSignal: AbortSignal) {
    const current: { used?: Tokens } = {};
    tries.push(current);
    let hasStreamed = false;
    const onProgress = (tokens: Tokens, text = ''): void => {
      current.used = tokens;
      hasStreamed ||= text !== '';
      log?.(text);
    };
    const result = await withFormat(formats, (format) =>
      generateText({
        model: model.reportingTo?.(onProgress) ?? model,
        system,
        messages,
        tools,
        maxOutputTokens,
        maxRetries: 0,
        abortSignal,
        ...(format && optionsFor(format)),
      }),
    ).catch((error: unknown) => {
      if (wasRefused(error)) current.used ??= { input: 0, output: 0 };
      throw error;
    });
    current.used = tokensOf(result.usage, [system, messages], result.response.messages);
    const error = serverErrorIn(result.response.body);
    if (error) throw error;
    if (!hasStreamed) log?.(result.text);
    if (/[^\n]$/.test(result.text)) log?.('\n');
    return result;
  }
  try {
    return await withRetries(once, timeoutMs, signal);
  } finally {
    for (const { used } of tries) if (used) meter.add(used);
  }
}

/** Neither the reply nor an error holds a key. An answer that the model pauses is continued, and comes back whole. */
export async function ask(question: Question): Promise<Reply> {
  const { model, signal, maxTurns = DEFAULT_MAX_TURNS, promptBefore } = question;
  const redact = await redactorFor(model);
  // The error has no `cause`, which would hold the server's text unredacted.
  const failure = (code: ErrorCode, message: string): SocietyError =>
    new SocietyError(code, cut(redact(`The model ${model.modelId} ${message}`), ERROR_CHARS).trim());

  const added: ModelMessage[] = [];
  let text = '';
  for (let turns = 1; turns <= maxTurns; turns++) {
    const sent = [...question.messages, ...added];
    const result = await request(question, sent).catch(({ code, message }: SocietyError) => {
      signal.throwIfAborted();
      throw failure(code, message);
    });
    const prompt = promptSize(sent, result.usage, isOllama(model, result.response.body));
    const truncation = truncationOf(prompt, promptBefore);
    if (truncation) throw failure('unavailable', truncation);

    added.push(...result.response.messages);
    text += result.text;
    const forUs = result.toolCalls.filter(({ providerExecuted }) => !providerExecuted);
    if (isPaused(result) && forUs.length === 0) continue;
    const flaw = flawOf(result);
    return {
      text: redact(text),
      flaw: flaw && redact(flaw),
      calls: forUs
        .filter(({ invalid }) => !invalid)
        .map(({ toolCallId, toolName, input }) => ({ toolCallId, toolName, input: redact(input) })),
      wantsTools: forUs.length > 0,
      messages: added,
      turns,
      prompt,
    };
  }
  throw failure('unavailable', 'kept pausing (pause_turn), and used up its turns before it finished its answer.');
}
