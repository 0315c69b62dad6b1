/** The card, the JSON-RPC endpoint and the files of results. */
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { AGENT_CARD_PATH } from '@a2a-js/sdk';
import { TaskNotFoundError } from '@a2a-js/sdk/errors';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { etag } from 'hono/etag';
import { HTTPException } from 'hono/http-exception';
import { type ApiEnv, clientGone, type Exchange } from '../../api/exchange.js';
import { refuseOtherSites } from '../../api/guards.js';
import { messageOf, SocietyError } from '../../errors.js';
import type { Admission } from './admission.js';
import { answer, failure, SEE_LOG } from './json-rpc.js';
import { type Agent, Methods } from './methods.js';
import { bytesOf, resultsOf } from './results.js';

const CARD_PATH = `/${AGENT_CARD_PATH}`;
/** JSON-RPC's code for an error of the server's own, which A2A leaves unused. */
const REFUSED = -32_000;
/** Proxies and clients drop a stream that is silent for long. */
const KEEP_ALIVE_MS = 15_000;

interface RouteOptions {
  admission: Admission;
  card(url: string): object;
  isLoopback: boolean;
  /** Where callers reach it, if that is through a proxy. */
  publicUrl?: URL;
  warn(message: string): void;
}

async function sendEvents({ env: { outgoing } }: Exchange, events: AsyncIterable<object>): Promise<Response> {
  outgoing.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store' });
  const keepAlive = setInterval(() => outgoing.writableEnded || outgoing.write(':\n\n'), KEEP_ALIVE_MS);
  async function* lines(): AsyncGenerator<string> {
    for await (const event of events) yield `data: ${JSON.stringify(event)}\n\n`;
  }
  await pipeline(Readable.from(lines(), { objectMode: false }), outgoing).catch(() => {});
  clearInterval(keepAlive);
  return RESPONSE_ALREADY_SENT;
}

export function createRoutes(
  agent: Agent,
  { admission, card, isLoopback, publicUrl, warn }: RouteOptions,
): Hono<ApiEnv> {
  const app = new Hono<ApiEnv>();
  const urlOf = (exchange: Exchange): string => publicUrl?.href ?? `${new URL(exchange.req.url).origin}/`;
  const reporter = (exchange: Exchange) => (message: string) => {
    if (!exchange.env.incoming.socket.destroyed) warn(`An A2A request failed: ${message}`);
  };

  app.use((exchange, next) => {
    if (isLoopback && exchange.req.header('host')?.toLowerCase() !== publicUrl?.host)
      return refuseOtherSites(exchange, next);
    if (exchange.req.header('origin') === undefined) return next();
    throw new HTTPException(403, { message: 'Requests from web pages are refused. Send no Origin header.' });
  });
  app.get(CARD_PATH, etag(), (exchange) =>
    exchange.json(card(urlOf(exchange)), 200, { 'cache-control': 'max-age=60' }),
  );

  app.use(admission.guard);
  app.post('/', async (exchange) => {
    const { req } = exchange;
    const caller = { owner: exchange.var.caller.tokenId, url: urlOf(exchange), signal: clientGone(exchange).signal };
    const answered = await answer(new Methods(agent, caller), {
      body: await admission.bodyOf(exchange),
      contentType: req.header('content-type'),
      version: req.header('a2a-version') ?? req.query('A2A-Version'),
      report: reporter(exchange),
    });
    return Symbol.asyncIterator in answered ? sendEvents(exchange, answered) : exchange.json(answered);
  });
  app.get('/tasks/:id/files/:cid', async (exchange) => {
    const { id, cid } = exchange.req.param();
    const { chain } = await agent.tasks.read(agent.tasks.find(exchange.var.caller.tokenId, id));
    if (!resultsOf(chain).some((result) => result.cid === cid))
      throw new HTTPException(404, { message: 'The task has no such file.' });
    const bytes = await bytesOf(agent.engine.files, cid, clientGone(exchange).signal);
    // A member chose the bytes, so no browser may show them as a page.
    const headers = { 'content-type': 'application/octet-stream', 'x-content-type-options': 'nosniff' };
    const response = exchange.env.outgoing.writeHead(200, { ...headers, 'cache-control': 'no-store' });
    // On a failure the connection is cut before the last chunk.
    await pipeline(Readable.from(bytes, { objectMode: false }), response).catch(() => {});
    return RESPONSE_ALREADY_SENT;
  });

  app.notFound((exchange) => exchange.json(failure(null, REFUSED, `POST to /. The card is at ${CARD_PATH}.`), 404));
  app.onError((error, exchange) => {
    const refusal = failure(null, REFUSED, error.message);
    if (error instanceof HTTPException)
      return exchange.json(refusal, error.status, error.status === 401 ? { 'www-authenticate': 'Bearer' } : {});
    if (error instanceof SocietyError && error.code === 'not_authorized') return exchange.json(refusal, 403);
    if (error instanceof TaskNotFoundError) return exchange.json(refusal, 404);
    reporter(exchange)(messageOf(error));
    return exchange.json(failure(null, REFUSED, SEE_LOG), 500);
  });
  return app;
}
