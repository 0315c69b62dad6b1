/** A server on loopback that speaks Anthropic's and OpenAI's wire formats, and says what a test tells it to. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { resolveModel } from '../../src/agents/models/resolve.js';
import { createNode, type NodeOptions } from '../../src/index.js';

export const KEY = 'sk-test-0123456789abcdef';
/** What every answer reports: 100 in and 20 out. */
export const TOKENS = 120;

export interface Request {
  path: string;
  headers: IncomingHttpHeaders;
  body: { model: string; messages: { role: string; content: string | { text?: string }[] }[] };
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
}
export type Reply = string | Said | ((response: ServerResponse) => void);

function asAnthropic({ text, calls = [], isCutOff }: Said, id: string): object {
  return {
    type: 'message',
    id,
    role: 'assistant',
    content: [
      ...(text ? [{ type: 'text', text }] : []),
      ...calls.map(([name, input], at) => ({ type: 'tool_use', id: `${id}_${at}`, name, input })),
    ],
    stop_reason: isCutOff ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn',
    usage: { input_tokens: 100, output_tokens: 20 },
  };
}

function asOpenAi({ text, calls, isCutOff, isUncounted }: Said, id: string): object {
  const tool_calls = calls?.map(([name, input], at) => ({
    id: `${id}_${at}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(input) },
  }));
  const finish_reason = isCutOff ? 'length' : calls ? 'tool_calls' : 'stop';
  return {
    id,
    choices: [{ index: 0, message: { role: 'assistant', content: text ?? null, tool_calls }, finish_reason }],
    usage: isUncounted ? undefined : { prompt_tokens: 100, completion_tokens: 20, total_tokens: TOKENS },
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
    const format = { '/v1/messages': asAnthropic, '/v1/chat/completions': asOpenAi }[path];
    if (!format) return void response.writeHead(404).end();
    const body: Request['body'] = JSON.parse(await text(incoming));
    const content = body.messages.find(({ role }) => role === 'user')?.content ?? '';
    const prompt = typeof content === 'string' ? content : (content[0]?.text ?? '');
    const request = { path, headers, body, prompt, latest: JSON.stringify(body.messages.at(-1)) };
    const count = requests.push(request);
    const reply = Array.isArray(script) ? (script[Math.min(count, script.length) - 1] as Reply) : script(request);
    if (typeof reply === 'function') return reply(response);
    const answer = format(typeof reply === 'string' ? { text: reply } : reply, `id${count}`);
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
