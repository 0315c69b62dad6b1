/** The server's side of one request: reading it, streaming a response, and detecting that the client has gone. */
import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import { messageOf, SocietyError } from '../errors.js';
import type { Scope } from '../operations/scopes.js';
import type { Pass } from './dashboard/passes.js';

export interface Caller {
  readonly tokenId: string;
  readonly scope: Scope;
  /** Set if the caller sent a pass in place of the token. */
  readonly pass?: Pass;
}

interface Variables {
  needs?: Scope;
  caller: Caller;
  /** The server closed the connection, because its token was revoked or its pass expired. The client did not crash. */
  wasCutOff?: true;
}

export type ApiEnv = { Bindings: HttpBindings; Variables: Variables };
export type Exchange = Context<ApiEnv>;

/** No body means no fields, so that `curl -X POST` is a whole call. */
export async function bodyOf(exchange: Exchange): Promise<unknown> {
  const bytes = await exchange.req.arrayBuffer();
  try {
    // Text in another encoding would otherwise be signed and stored with its accents replaced.
    const text = new TextDecoder('utf-8', { fatal: true }).decode(bytes);
    return text.trim() === '' ? {} : JSON.parse(text);
  } catch (error) {
    throw new SocietyError('invalid_input', `The request's body is not JSON in UTF-8: ${messageOf(error)}.`);
  }
}

export function portOf({ env }: Exchange): number | undefined {
  return env.incoming.socket.localPort;
}

export function whenClosed({ env }: Exchange, task: () => void): void {
  if (env.incoming.socket.destroyed) task();
  else env.outgoing.once('close', task);
}

export function clientGone(exchange: Exchange): AbortController {
  const gone = new AbortController();
  whenClosed(exchange, () => {
    if (!exchange.env.outgoing.writableFinished) gone.abort();
  });
  return gone;
}

export interface MessageStream<Message> {
  send(message: Message): void;
  end(): void;
}

/** Server-sent events, one JSON message each. A reader that falls `maxBacklogBytes` behind is cut off. */
export function openStream<Message>({ env }: Exchange, maxBacklogBytes = Infinity): MessageStream<Message> {
  const response = env.outgoing;
  response.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
  return {
    send(message) {
      if (response.writableLength > maxBacklogBytes) response.destroy();
      else if (!response.writableEnded && !response.destroyed) response.write(`data: ${JSON.stringify(message)}\n\n`);
    },
    end: () => void response.end(),
  };
}
