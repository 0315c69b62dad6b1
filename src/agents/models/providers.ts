/** The provider packages. They are slow to load, so this file is only ever imported dynamically. */
import { Agent, fetch as undiciFetch } from 'undici';
import { type Endpoint, OPENAI_URL } from './endpoint.js';
import type { CurrentModel } from './resolve.js';

/** Node's own fetch gives up after five minutes of silence, and a long answer is silent for longer. */
const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

/** A redirect is not followed, since it would carry the key to wherever it points. */
const fetch = ((url: string, init?: object) =>
  undiciFetch(url, { ...init, dispatcher, redirect: 'manual' })) as unknown as typeof globalThis.fetch;

/** OpenAI's reasoning models refuse `max_tokens`, which is the only name that many other servers know. */
function withCurrentTokenLimit({ max_tokens, ...body }: Record<string, unknown>): Record<string, unknown> {
  return { ...body, max_completion_tokens: max_tokens };
}

export async function modelAt({ provider, modelId, baseURL, apiKey, authToken }: Endpoint): Promise<CurrentModel> {
  if (provider === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return createAnthropic({ baseURL, apiKey, authToken, fetch })(modelId);
  }
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const transformRequestBody = baseURL === OPENAI_URL ? withCurrentTokenLimit : undefined;
  return createOpenAICompatible({ name: provider, baseURL, apiKey, fetch, transformRequestBody })(modelId);
}
