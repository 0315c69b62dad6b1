/**
 * The calls of A2A, over JSON-RPC or HTTP+JSON, with the SDK's codecs. The SDK's own transports cannot read an event over
 * 4 MiB, which one file can be, and they print an event that they cannot parse, unmasked, on stderr.
 */
import { A2A_PROTOCOL_VERSION, A2A_VERSION_HEADER, Message, StreamResponse, Task } from '@a2a-js/sdk';
import { createParser } from 'eventsource-parser';
import { z } from 'zod';
import { LIMITS } from '../../protocol/limits.js';
import type { Endpoint } from './card.js';
import { AgentFault, quoted } from './faults.js';
import { chunksOf, jsonIn, type Origins, textIn, tooLarge } from './origins.js';

/** Of one response or event. It leaves room for the base64 of the largest result. */
const MAX_ANSWER_BYTES = 1.5 * LIMITS.contentBytes;
const ANSWER = "The A2A agent's answer";

const envelopeSchema = z.object({
  result: z.unknown().optional(),
  error: z.object({ message: z.string().default('') }).nullish(),
});

export type Update = NonNullable<StreamResponse['payload']>;

interface Call {
  method: string;
  params: object;
  /** The same call in HTTP+JSON. */
  rest: { method: 'GET' | 'POST'; path: string; body?: object };
}

const isTransient = (status: number): boolean => status >= 500 || status === 408 || status === 429;

function decoded<Value>(codec: { fromJSON(json: unknown): Value }, json: unknown): Value {
  try {
    return codec.fromJSON(json);
  } catch {
    throw new AgentFault('lasting', `${ANSWER} is not valid A2A ${A2A_PROTOCOL_VERSION}.`);
  }
}

async function* eventsIn(response: Response): AsyncGenerator<string> {
  const events: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(data) });
  const decoder = new TextDecoder();
  let sinceEvent = 0;
  const count = (bytes: number): void => {
    sinceEvent += bytes;
    if (sinceEvent > MAX_ANSWER_BYTES) throw tooLarge(ANSWER, MAX_ANSWER_BYTES);
  };
  for await (const chunk of chunksOf(response, count)) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    if (events.length > 0) sinceEvent = 0;
    yield* events.splice(0).filter((data) => data !== '');
  }
}

export class Transport {
  #lastId = 0;

  constructor(
    private readonly origins: Origins,
    readonly endpoint: Endpoint,
  ) {}

  /** An agent that does not stream gives one update. */
  send(message: Message, signal: AbortSignal): AsyncGenerator<Update> {
    const { streams } = this.endpoint;
    const params = {
      message: Message.toJSON(message),
      configuration: { historyLength: 0, returnImmediately: !streams },
    };
    const rest = { method: 'POST', path: streams ? '/message:stream' : '/message:send', body: params } as const;
    return this.#updates({ method: streams ? 'SendStreamingMessage' : 'SendMessage', params, rest }, streams, signal);
  }

  subscribe(id: string, signal: AbortSignal): AsyncGenerator<Update> {
    const rest = { method: 'POST', path: `/tasks/${encodeURIComponent(id)}:subscribe` } as const;
    return this.#updates({ method: 'SubscribeToTask', params: { id }, rest }, true, signal);
  }

  async get(id: string, historyLength: number, signal: AbortSignal): Promise<Task> {
    const rest = { method: 'GET', path: `/tasks/${encodeURIComponent(id)}?historyLength=${historyLength}` } as const;
    const response = await this.#request({ method: 'GetTask', params: { id, historyLength }, rest }, false, signal);
    return decoded(Task, await this.#resultOf(response));
  }

  async cancel(id: string, signal: AbortSignal): Promise<void> {
    const rest = { method: 'POST', path: `/tasks/${encodeURIComponent(id)}:cancel`, body: {} } as const;
    await this.#resultOf(await this.#request({ method: 'CancelTask', params: { id }, rest }, false, signal));
  }

  async *#updates(call: Call, isStream: boolean, signal: AbortSignal): AsyncGenerator<Update> {
    const response = await this.#request(call, isStream, signal);
    const updatesIn = (result: unknown): Update[] => [decoded(StreamResponse, result).payload ?? []].flat();
    if (response.ok && response.headers.get('content-type')?.startsWith('text/event-stream'))
      for await (const event of eventsIn(response)) yield* updatesIn(this.#resultIn(event, response));
    else yield* updatesIn(await this.#resultOf(response));
  }

  #request({ method, params, rest }: Call, isStream: boolean, signal: AbortSignal): Promise<Response> {
    const { url, isRest, tenant } = this.endpoint;
    const headers = {
      [A2A_VERSION_HEADER]: A2A_PROTOCOL_VERSION,
      'Content-Type': 'application/json',
      Accept: isStream ? 'text/event-stream' : 'application/json',
    };
    if (!isRest) {
      const body = { jsonrpc: '2.0', id: ++this.#lastId, method, params: { ...params, tenant: tenant || undefined } };
      return this.origins.fetch(url, { method: 'POST', headers, body: JSON.stringify(body), signal });
    }
    const base = url.origin + url.pathname.replace(/\/+$/, '') + (tenant && `/${encodeURIComponent(tenant)}`);
    const body = rest.body && JSON.stringify(rest.body);
    return this.origins.fetch(new URL(base + rest.path), { method: rest.method, headers, body, signal });
  }

  async #resultOf(response: Response): Promise<unknown> {
    return this.#resultIn(await textIn(response, ANSWER, MAX_ANSWER_BYTES), response);
  }

  #resultIn(text: string, { ok, status }: Response): unknown {
    const json = jsonIn(text);
    const { result, error } = envelopeSchema.safeParse(json).data ?? {};
    if (error) {
      const kind = isTransient(status) ? 'transient' : 'refused';
      throw new AgentFault(kind, `The A2A agent answered with the error ${quoted(error.message)}.`);
    }
    const given = this.endpoint.isRest ? json : result;
    if (ok && given !== undefined) return given;
    const what = ok ? `what is not A2A ${A2A_PROTOCOL_VERSION}` : `HTTP ${status}`;
    const said = text.trim() === '' ? '' : `: ${quoted(text)}`;
    throw new AgentFault(isTransient(status) ? 'transient' : 'lasting', `The A2A agent answered with ${what}${said}.`);
  }
}
