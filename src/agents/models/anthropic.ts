/**
 * Anthropic's Messages API. Every request streams, since a long one that stays silent is refused or dropped. The events
 * are joined into a plain reply below the AI SDK, so a gateway that ignores `stream` is understood too.
 */
import { createAnthropic } from '@ai-sdk/anthropic';
import { APICallError } from 'ai';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { z } from 'zod';
import type { Endpoint } from './endpoint.js';
import type { Generate, OnProgress } from './generate.js';
import { modelFetch } from './transport.js';
import { CHARS_PER_TOKEN, type Tokens } from './usage.js';

const fields = z.record(z.string(), z.unknown());
type Fields = z.infer<typeof fields>;

/** Only the fields needed to join the events. The AI SDK validates the resulting message. */
const eventSchema = z.object({
  type: z.string(),
  message: z.looseObject({ usage: fields.optional() }).optional(),
  index: z.int().optional(),
  content_block: fields.optional(),
  delta: fields.optional(),
  usage: fields.optional(),
});

const TEXT_DELTAS = ['text', 'thinking', 'signature', 'partial_json'];

function jsonOr(text: string, otherwise: unknown): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return otherwise;
  }
}

class StreamedMessage {
  #message: Fields = {};
  #usage: Fields = {};
  #chars = 0;
  readonly #blocks = new Map<number, Fields>();

  add({ type, message, index = 0, content_block, delta = {}, usage }: z.infer<typeof eventSchema>): void {
    const counts = Object.entries(message?.usage ?? usage ?? {}).filter(([, count]) => count !== null);
    this.#usage = { ...this.#usage, ...Object.fromEntries(counts) };
    if (type === 'message_start' || type === 'message_delta')
      this.#message = { ...this.#message, ...message, ...delta };
    if (content_block) this.#blocks.set(index, content_block);
    const block = this.#blocks.get(index);
    for (const name of TEXT_DELTAS) {
      const text = delta[name];
      if (!block || typeof text !== 'string') continue;
      block[name] = `${block[name] ?? ''}${text}`;
      this.#chars += text.length;
    }
  }

  /** Output is counted only at the end, so until then it is estimated. */
  get tokens(): Tokens {
    const count = (name: string): number => Number(this.#usage[name]) || 0;
    return {
      input: count('input_tokens') + count('cache_read_input_tokens') + count('cache_creation_input_tokens'),
      output: Math.max(count('output_tokens'), this.#chars / CHARS_PER_TOKEN),
    };
  }

  toJSON(): Fields {
    // A tool's input that is not JSON stays text, which fits no tool's schema.
    const content = [...this.#blocks.values()].map(({ partial_json: input, ...block }) =>
      input ? { ...block, input: jsonOr(String(input), input) } : block,
    );
    return { type: 'message', ...this.#message, content, usage: this.#usage };
  }
}

/** The JSON of the whole message or of the error that ended it, or nothing if the stream is damaged or breaks off. */
async function joined(body: ReadableStream, onProgress: OnProgress): Promise<string | undefined> {
  const message = new StreamedMessage();
  for await (const { data } of body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream())) {
    const event = eventSchema.safeParse(jsonOr(data, undefined)).data;
    if (!event) return undefined;
    if (event.type === 'error') return data;
    if (event.type === 'message_stop') return JSON.stringify(message);
    message.add(event);
    onProgress(message.tokens, typeof event.delta?.text === 'string' ? event.delta.text : undefined);
  }
  return undefined;
}

export function anthropicAt({ modelId, baseURL, apiKey, authToken }: Endpoint): Generate {
  return (options, onProgress) => {
    const fetch: typeof modelFetch = async (url, init) => {
      const request = { ...JSON.parse(String(init?.body)), stream: true };
      const response = await modelFetch(url, { ...init, body: JSON.stringify(request) });
      const { ok, body, headers } = response;
      if (!ok || !body || !headers.get('content-type')?.includes('text/event-stream')) return response;
      const reply = await joined(body, onProgress);
      if (reply !== undefined) return new Response(reply, { headers });
      const message = 'its stream breaks off';
      throw new APICallError({ message, url: String(url), requestBodyValues: request, statusCode: 200 });
    };
    return createAnthropic({ baseURL, apiKey, authToken, fetch })(modelId).doGenerate(options);
  };
}
