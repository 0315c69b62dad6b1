/** One turn of a model. This file loads the AI SDK, so it is only ever imported dynamically. */
import { generateText, type ModelMessage, type ToolSet } from 'ai';
import { SocietyError } from '../../errors.js';
import { cut } from '../cutting.js';
import { withoutThinking } from '../json-in-prose.js';
import type { Meter } from './meter.js';
import type { ModelObject } from './resolve.js';
import { withRetries } from './retries.js';
import { redactedDeep, redactorFor } from './secrets.js';
import type { CheckedSettings } from './settings.js';

const ERROR_CHARS = 1_000;
const CHARS_PER_TOKEN = 4;

// By default the AI SDK announces its warnings on stdout, which is for results.
globalThis.AI_SDK_LOG_WARNINGS ??= false;

export interface Question {
  model: ModelObject;
  settings: CheckedSettings;
  system?: string;
  messages: ModelMessage[];
  /** Only described to the model. Running them is the caller's business. */
  tools?: ToolSet;
  meter: Meter;
  signal: AbortSignal;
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
  /** Those that fit their tool's schema. The others are answered in `messages` already. */
  calls: ToolCall[];
  wantsTools: boolean;
  /** What this turn adds to the conversation. */
  messages: ModelMessage[];
}

const FLAWS: Record<string, string> = {
  length: 'The answer was cut off at the limit on output tokens. Give a shorter one.',
  'content-filter': "The model's provider withheld the answer.",
  error: 'The model broke off with an error.',
};

/** A server that counts nothing must not make a model free of every budget. */
function counted(reported: number | undefined, content: unknown): number {
  return reported !== undefined && reported > 0 ? reported : JSON.stringify(content).length / CHARS_PER_TOKEN;
}

/** Neither the reply nor an error holds a key. */
export async function ask({ model, settings, meter, signal, ...prompt }: Question): Promise<Reply> {
  const { timeoutMs, maxOutputTokens } = settings;
  const redact = await redactorFor(model);
  const { text, finishReason, toolCalls, usage, response } = await withRetries(
    (abortSignal) => generateText({ model, ...prompt, maxOutputTokens, maxRetries: 0, abortSignal }),
    timeoutMs,
    signal,
  ).catch(({ code, message }: SocietyError) => {
    signal.throwIfAborted();
    // It gets no cause, which would hold the server's words as they came.
    throw new SocietyError(code, cut(redact(`The model ${model.modelId} ${message}`), ERROR_CHARS).trim());
  });
  meter.add(counted(usage.inputTokens, prompt.messages), counted(usage.outputTokens, response.messages));

  const forUs = toolCalls.filter(({ providerExecuted }) => !providerExecuted);
  return {
    text: redact(withoutThinking(text)),
    flaw: FLAWS[finishReason],
    calls: forUs
      .filter(({ invalid }) => !invalid)
      .map(({ toolCallId, toolName, input }) => ({ toolCallId, toolName, input: redactedDeep(input, redact) })),
    wantsTools: forUs.length > 0,
    messages: response.messages,
  };
}
