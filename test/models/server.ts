/** A server on loopback that speaks Anthropic's and OpenAI's wire formats, and says what a test tells it to. */

import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { resolveModel } from '../../src/agents/models/resolve.js';
import {
  createNode,
  type HeldStep,
  type ModelAgentOptions,
  modelAgent,
  type NodeOptions,
  SocietyError,
} from '../../src/index.js';
import { workContext } from '../support/context.js';
import { STEP } from '../support/held-step.js';

export const KEY = 'sk-test-0123456789abcdef';
/** What every answer reports: 100 in and 20 out. */
export const TOKENS = 120;

interface Message {
  role: string;
  content: string | { text?: string }[];
  [field: string]: unknown;
}

export interface Request {
  path: string;
  headers: IncomingHttpHeaders;
  body: { model: string; messages: Message[]; input?: Message[]; [field: string]: unknown };
  /** The first thing that the user says. */
  prompt: string;
  /** The last message, as JSON. */
  latest: string;
}

interface Said {
  text?: string;
  calls?: [name: string, input: object][];
  isCutOff?: boolean;
  isUncounted?: boolean;
  /** The reason for stopping, or the status of a response, in the server's own words. */
  finish?: string | null;
  usage?: object;
  /** Sent in the way of each API, and signed. */
  reasoning?: string;
  /** Goes with the first call, as from Gemini. */
  thoughtSignature?: string;
  /** More fields of the reply. */
  extra?: object;
  /** Answers as plain JSON though asked to stream. */
  ignoresStream?: boolean;
}
export type Reply = string | Said | ((response: ServerResponse) => void);

function asAnthropic({ text, calls = [], isCutOff, finish, usage, reasoning }: Said, id: string) {
  const usual = isCutOff ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn';
  return {
    type: 'message',
    id,
    role: 'assistant',
    content: [
      ...(reasoning ? [{ type: 'thinking', thinking: reasoning, signature: `signed ${reasoning}` }] : []),
      ...(text ? [{ type: 'text', text }] : []),
      ...calls.map(([name, input], at) => ({ type: 'tool_use', id: `${id}_${at}`, name, input })),
    ],
    stop_reason: finish === undefined ? usual : finish,
    usage: { input_tokens: 100, output_tokens: 20, ...usage },
  };
}

/** The events of Anthropic's stream, with each text in two halves. */
export function eventsOf(said: Said, id = 'id'): string[] {
  const { content, stop_reason, usage, ...message } = asAnthropic(said, id);
  const halves = (type: string, field: string, whole?: string) =>
    whole
      ? [whole.slice(0, whole.length / 2), whole.slice(whole.length / 2)].map((half) => ({ type, [field]: half }))
      : [];
  const blocks = content.flatMap(({ text, thinking, signature, input, ...block }: Record<string, never>, index) => [
    {
      type: 'content_block_start',
      index,
      content_block: { ...block, text: text && '', thinking: thinking && '', input: input && {} },
    },
    ...[
      ...halves('text_delta', 'text', text),
      ...halves('thinking_delta', 'thinking', thinking),
      ...halves('signature_delta', 'signature', signature),
      ...halves('input_json_delta', 'partial_json', JSON.stringify(input)),
    ].map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ]);
  return [
    { type: 'message_start', message: { ...message, content: [], usage: { ...usage, output_tokens: 1 } } },
    { type: 'ping' },
    ...blocks,
    {
      type: 'message_delta',
      delta: { stop_reason },
      usage: { input_tokens: null, output_tokens: usage.output_tokens },
    },
    { type: 'message_stop' },
  ].map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
}
export const STREAM = { 'content-type': 'text/event-stream; charset=utf-8', 'retry-after': '0' };

function asResponse({ text, calls = [], finish = 'completed', reasoning }: Said, id: string): object {
  const content = [{ type: 'output_text', text, annotations: [] }];
  return {
    id,
    status: finish,
    output: [
      ...(reasoning
        ? [{ type: 'reasoning', id: `rs_${id}`, summary: [], encrypted_content: `signed ${reasoning}` }]
        : []),
      ...(text ? [{ type: 'message', role: 'assistant', id: `msg_${id}`, content }] : []),
      ...calls.map(([name, input], at) => ({
        type: 'function_call',
        id: `fc_${id}_${at}`,
        call_id: `${id}_${at}`,
        name,
        arguments: JSON.stringify(input),
      })),
    ],
    usage: { input_tokens: 100, output_tokens: 20 },
  };
}

function asOpenAi(said: Said, id: string): object {
  const { text, calls, isCutOff, isUncounted, finish, reasoning, thoughtSignature } = said;
  const { usage = { prompt_tokens: 100, completion_tokens: 20, total_tokens: TOKENS } } = said;
  const tool_calls = calls?.map(([name, input], at) => ({
    id: `${id}_${at}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
    extra_content: thoughtSignature && at === 0 ? { google: { thought_signature: thoughtSignature } } : undefined,
  }));
  const usual = isCutOff ? 'length' : calls ? 'tool_calls' : 'stop';
  const message = { role: 'assistant', content: text ?? null, reasoning_content: reasoning, tool_calls };
  return {
    id,
    choices: [{ index: 0, message, finish_reason: finish === undefined ? usual : finish }],
    usage: isUncounted ? undefined : usage,
  };
}

export const block = (json: unknown): string => `\`\`\`json\n${JSON.stringify(json)}\n\`\`\``;

export function refusal(status: number, message: string, headers: Record<string, string> = {}): Reply {
  return (response) =>
    response.writeHead(status, headers).end(JSON.stringify({ type: 'error', error: { type: 'api_error', message } }));
}

/** A list is answered in order, and its last reply over and over. Every provider is pointed at the server. */
export async function serveModel(script: Reply[] | ((request: Request) => Reply)) {
  const requests: Request[] = [];
  const server = createServer(async (incoming, response) => {
    const { url: path = '', headers } = incoming;
    const format = { '/v1/messages': asAnthropic, '/v1/chat/completions': asOpenAi, '/v1/responses': asResponse }[path];
    if (!format) return void response.writeHead(404).end();
    const body: Request['body'] = JSON.parse(await text(incoming));
    const messages = body.input ?? body.messages;
    const content = messages.find(({ role }) => role === 'user')?.content ?? '';
    const prompt = typeof content === 'string' ? content : (content[0]?.text ?? '');
    const request = { path, headers, body, prompt, latest: JSON.stringify(messages.at(-1)) };
    const count = requests.push(request);
    const reply = Array.isArray(script) ? (script[Math.min(count, script.length) - 1] as Reply) : script(request);
    if (typeof reply === 'function') return reply(response);
    const said = typeof reply === 'string' ? { text: reply } : reply;
    if (body.stream && !said.ignoresStream)
      return response.writeHead(200, STREAM).end(eventsOf(said, `id${count}`).join(''));
    const answer = { ...format(said, `id${count}`), ...said.extra };
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    server.close().closeAllConnections();
  });

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = {
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    ANTHROPIC_AUTH_TOKEN: '',
    OPENAI_BASE_URL: `${url}/v1`,
    OPENAI_API_KEY: KEY,
    OPENAI_COMPATIBLE_API_KEY: '',
    OLLAMA_BASE_URL: '',
    OLLAMA_HOST: url.replace('http://', ''),
    OLLAMA_API_KEY: '',
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return { url, requests, model: resolveModel('openai:m') };
}

/** One attempt at a step, with no node. */
export function attempt(
  options: ModelAgentOptions,
  step: Partial<HeldStep> = {},
  signal = new AbortController().signal,
) {
  const requestApproval = () => Promise.reject(new SocietyError('denied', 'It was denied.'));
  return modelAgent(options)({ ...STEP, ...step }, workContext({ signal, requestApproval }));
}

export async function startNode(options?: NodeOptions) {
  const node = await createNode(options);
  onTestFinished(() => node.close());
  return node;
}

export const REVIEWED_PLAN = {
  steps: [
    { step_id: 'check', kind: 'review', description: 'Check it', depends_on: ['draft'] },
    { step_id: 'draft', description: 'Draft it', action: null },
  ],
};

/** Plans, works and approves, with prose around all its JSON. */
export function competent({ prompt }: Request): Reply {
  if (prompt.includes('Your task: plan')) return `Here is {my} plan: ${JSON.stringify(REVIEWED_PLAN)} Good luck!`;
  return prompt.includes('for you to review') ? 'It is fine. {"decision": "approve"} Well done.' : 'The draft.';
}
