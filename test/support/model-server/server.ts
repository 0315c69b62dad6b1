/** A model on loopback that does what a test's script says. It speaks the APIs that the coding agents use. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { anthropic } from './anthropic.js';
import { type Heard, type Json, TOKENS } from './dialect.js';
import { gemini } from './gemini.js';
import { chat, responses } from './openai.js';

const DIALECTS = { anthropic, responses, chat, gemini };
export type Api = keyof typeof DIALECTS;

export interface Turn {
  api: Api;
  /** What the user has said in this conversation, oldest first. */
  prompts: string[];
  /** The last of them. */
  prompt: string;
  /** What tools have returned since then. */
  results: string[];
  tools: string[];
}

/** `write` and `shell` call whichever tool the program offers for that. */
export type Move =
  { say: string } | { write: string; text: string } | { shell: string } | { tool: string; input: object };

/** It returns the moves that answer `turn.prompt`. The server makes the first that has no result yet. */
export type Script = (turn: Turn) => Move[] | Promise<Move[]>;

export interface ModelServer {
  url: string;
  /** Every turn that the script was asked about. */
  turns: Turn[];
}

/** For a request with no tools, as for a title. Programs make those in the background, so usage would make totals vary. */
const ASIDE = { text: 'Scripted', tokens: { input: 0, output: 0, total: 0 } };

/** Programs add these to a conversation in the user's name. */
const ADDED_BY_PROGRAM = /^\s*<(system-reminder|environment_context|session_context|turn_aborted)>/;

function turnOf(api: Api, request: Json): Turn {
  const heard = DIALECTS[api].heard(request).filter((each) => !('user' in each && ADDED_BY_PROGRAM.test(each.user)));
  const isPrompt = (each: Heard) => 'user' in each;
  const prompts = heard.filter(isPrompt).map(({ user }) => user);
  const results = heard.slice(heard.findLastIndex(isPrompt)).flatMap((each) => ('result' in each ? [each.result] : []));
  return { api, prompts, prompt: prompts.at(-1) ?? '', results, tools: DIALECTS[api].tools(request) };
}

const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

function spell(move: Move, tools: string[]): { text: string } | { tool: string; input: object } {
  if ('say' in move) return { text: move.say };
  if ('tool' in move) return move;
  const inputs: Record<string, object> =
    'shell' in move
      ? {
          Bash: { command: move.shell },
          exec_command: { cmd: move.shell, login: false, yield_time_ms: 30_000 },
          run_shell_command: { command: move.shell },
          bash: { command: move.shell, description: 'Run a command' },
        }
      : {
          Write: { file_path: move.write, content: move.text },
          write_file: { file_path: move.write, content: move.text },
          write: { filePath: move.write, content: move.text },
          exec_command: { cmd: `printf %s ${quoted(move.text)} > ${quoted(move.write)}`, login: false },
        };
  const found = Object.entries(inputs).find(([name]) => tools.includes(name));
  if (!found) throw new Error(`None of these tools can do ${JSON.stringify(move)}: ${tools.join(', ')}.`);
  return { tool: found[0], input: found[1] };
}

function sendJson(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

function sendEvents(response: ServerResponse, events: Json[]): void {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of events) {
    if (event.type) response.write(`event: ${event.type}\n`);
    response.write(`data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`);
  }
  response.end();
}

/** It stops when the test ends, and fails the test if the script threw. */
export async function startModelServer(script: Script): Promise<ModelServer> {
  const turns: Turn[] = [];
  const errors: unknown[] = [];

  async function nextMove(turn: Turn): Promise<Move> {
    turns.push(turn);
    const move = (await script(turn))[turn.results.length];
    if (!move) throw new Error(`The script has no move after ${JSON.stringify(turn.results)} for: ${turn.prompt}`);
    return move;
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const [path = ''] = (incoming.url ?? '').split('?');
    if (/count_?tokens$/i.test(path)) {
      return sendJson(response, 200, { input_tokens: TOKENS.input, totalTokens: TOKENS.input });
    }
    const api = (Object.keys(DIALECTS) as Api[]).find((name) => DIALECTS[name].path.test(path));
    if (!api || incoming.method !== 'POST') return sendJson(response, 404, { error: { message: `No ${path} here.` } });

    // A program that is killed may leave its request unfinished.
    const request: Json = await json(incoming).catch(() => undefined);
    if (!request) return void response.destroy();
    const turn = turnOf(api, request);
    const content = turn.tools.length === 0 ? ASIDE : { tokens: TOKENS, ...spell(await nextMove(turn), turn.tools) };
    const answer = { id: randomUUID(), model: request.model, ...content };
    if (request.stream || path.includes(':stream')) sendEvents(response, DIALECTS[api].events(answer));
    else sendJson(response, 200, DIALECTS[api].whole(answer));
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error) => {
      errors.push(error);
      // Programs retry a 500 for minutes.
      sendJson(response, 400, { error: { type: 'invalid_request_error', message: 'The script failed.' } });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
    if (errors.length > 0) throw errors[0];
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, turns };
}
