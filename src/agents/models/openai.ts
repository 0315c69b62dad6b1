/**
 * OpenAI's two APIs, and the servers that imitate them. Those disagree on what a request may hold, and any of them can
 * sit behind a gateway. So a request is adapted to what the server's refusal says, and what worked is remembered.
 */
import { APICallError } from 'ai';
import { type Endpoint, isOpenAi } from './endpoint.js';
import type { CallOptions, Generate, Generated } from './generate.js';
import { modelFetch as fetch } from './transport.js';

interface Dialect {
  api: 'chat' | 'responses';
  tokenLimit: 'max_tokens' | 'max_completion_tokens';
  /** Which of the model's earlier messages are sent with `reasoning_content`. */
  reasoning: 'as_received' | 'none' | 'all';
}

/** What a refusal over Chat Completions may say, and the change that answers it. The first that matches applies. */
const ADAPTATIONS: [says: RegExp, change: Partial<Dialect>][] = [
  // OpenAI's and Azure's newer models, when given tools.
  [/v1\/responses|Responses API/i, { api: 'responses' }],
  // Their reasoning models. Many other servers know only `max_tokens`.
  [/max_completion_tokens/, { tokenLimit: 'max_completion_tokens' }],
  // DeepSeek and Kimi, even for a turn in which the model did not reason.
  [
    /missing\W+reasoning_content|reasoning_content\W+(is missing|is required|.{0,40}passed back)/i,
    { reasoning: 'all' },
  ],
  // Groq and Cerebras.
  [/reasoning_content/, { reasoning: 'none' }],
];

function changeAskedBy(error: unknown): Partial<Dialect> | undefined {
  if (!APICallError.isInstance(error) || error.isRetryable) return undefined;
  return ADAPTATIONS.find(([says]) => says.test(`${error.message} ${error.responseBody}`))?.[1];
}

interface ChatMessage {
  role: string;
  reasoning_content?: string;
}

function withReasoning({ reasoning_content, ...message }: ChatMessage, { reasoning }: Dialect): ChatMessage {
  if (reasoning === 'none' || message.role !== 'assistant') return message;
  return { ...message, reasoning_content: reasoning_content ?? (reasoning === 'all' ? '' : undefined) };
}

async function chat(endpoint: Endpoint, options: CallOptions, dialect: Dialect): Promise<Generated> {
  const { modelId, baseURL, apiKey } = endpoint;
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const provider = createOpenAICompatible({
    // The SDK keeps Gemini's thought signatures under the provider's name, but sends them back only from under this one.
    name: 'google',
    baseURL,
    apiKey,
    fetch,
    supportsStructuredOutputs: true,
    transformRequestBody: ({ max_tokens, messages, ...body }) => ({
      ...body,
      [dialect.tokenLimit]: max_tokens,
      messages: messages.map((message: ChatMessage) => withReasoning(message, dialect)),
    }),
  });
  return provider(modelId).doGenerate(options);
}

async function responses({ modelId, baseURL, apiKey }: Endpoint, options: CallOptions): Promise<Generated> {
  const { createOpenAI } = await import('@ai-sdk/openai');
  // Given no key, the SDK would send OPENAI_API_KEY, whoever the server is.
  const provider = createOpenAI({ baseURL, apiKey: apiKey ?? 'none', fetch });
  // With nothing stored, reasoning must travel encrypted, which the SDK asks for only if it knows the model's name.
  // Another server sends only reasoning models here, under names of its own.
  const openai = {
    ...options.providerOptions?.openai,
    store: false,
    forceReasoning: isOpenAi(baseURL) ? undefined : true,
  };
  const result = await provider.responses(modelId).doGenerate({
    ...options,
    // This API is strict unless told otherwise, which makes every optional field of a tool required.
    tools: options.tools?.map((tool) => (tool.type === 'function' ? { ...tool, strict: tool.strict ?? false } : tool)),
    providerOptions: { openai },
  });
  // The SDK takes a response for whole unless it says why it is not.
  const { status = 'completed' } = (result.response?.body ?? {}) as { status?: string };
  const isJudged = status === 'completed' || ['length', 'content-filter'].includes(result.finishReason.unified);
  return {
    ...result,
    finishReason: isJudged ? result.finishReason : { unified: 'other', raw: result.finishReason.raw ?? status },
    // If a gateway leaves out `created_at`, the SDK makes an invalid date and then throws on it.
    response: { ...result.response, timestamp: undefined },
  };
}

export function openAiAt(endpoint: Endpoint): Generate {
  let known: Dialect = {
    api: isOpenAi(endpoint.baseURL) ? 'responses' : 'chat',
    tokenLimit: 'max_tokens',
    reasoning: 'as_received',
  };

  async function generate(options: CallOptions, dialect: Dialect, tried: Partial<Dialect>[]): Promise<Generated> {
    try {
      const result = await (dialect.api === 'chat' ? chat(endpoint, options, dialect) : responses(endpoint, options));
      if (tried.length > 0) known = dialect;
      return result;
    } catch (refusal) {
      const change = dialect.api === 'chat' ? changeAskedBy(refusal) : undefined;
      if (!change || tried.includes(change)) throw refusal;
      return generate(options, { ...dialect, ...change }, [...tried, change]).catch((error: unknown) => {
        // A gateway may pass on the advice to use an API that it does not serve.
        throw APICallError.isInstance(error) && error.statusCode === 404 ? refusal : error;
      });
    }
  }
  return (options) => generate(options, known, []);
}
