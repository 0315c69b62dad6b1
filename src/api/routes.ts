import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { createClient } from '../operations/client.js';
import type { Engine } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import { OPERATIONS, type OperationName } from '../operations/table.js';
import type { Access } from './access.js';
import { dashboardPages } from './dashboard/pages.js';
import { type ApiEnv, bodyOf, type Exchange, openStream, whenClosed } from './exchange.js';
import { downloadRoute, uploadRoute } from './file-routes.js';
import { followRoute } from './follow-route.js';
import { refuseOtherSites } from './guards.js';
import { openApiDocument } from './openapi.js';
import { HTTP_OPERATIONS, ROUTES } from './route-table.js';
import { Sessions } from './sessions.js';
import { STATUSES } from './statuses.js';
import type { Tally } from './tally.js';
import { type Upkeep, upkeepRoutes } from './upkeep-routes.js';
import { bodyTooLarge, type EventMessage, MAX_BODY_BYTES, toWireError } from './wire.js';
import type { WorkerHost } from './worker-host.js';

const MAX_EVENT_BACKLOG_BYTES = 64 * 1024 * 1024;

interface RouteOptions {
  access: Access;
  upkeep: Upkeep;
  tally: Tally;
  closing: AbortSignal;
}

/** New work joins the room that it names. Only a full token may join one, so for others it must be joined already. */
async function refuseToJoin(engine: Engine, exchange: Exchange, name: OperationName): Promise<void> {
  const { scope, input } = OPERATIONS[name];
  if (exchange.var.caller.scope === 'full' || scope === 'read' || !('room' in input.shape)) return;
  const { room } = parseInput(z.looseObject({ room: z.string().optional() }), await bodyOf(exchange));
  await engine.call('getPeers', { room });
}

export function createRoutes(
  engine: Engine,
  workers: WorkerHost,
  { access, upkeep, tally, closing }: RouteOptions,
): Hono<ApiEnv> {
  const app = new Hono<ApiEnv>();
  const sessions = new Sessions(engine, closing);

  app.use(refuseOtherSites);
  // This route needs no token, so it reveals only whether the node is up. A closed or failed node refuses every call.
  app.get('/health', async (exchange) => {
    const isUp = !closing.aborted && (await engine.call('listRooms', {}).then(Boolean, () => false));
    return isUp ? exchange.json({ status: 'ok' }) : exchange.json({ status: 'stopping' }, 503);
  });

  app.route('/', dashboardPages());

  app.route('/', access.guard);
  app.route('/v1', uploadRoute(engine));
  app.use(bodyLimit({ maxSize: MAX_BODY_BYTES, onError: () => Promise.reject(bodyTooLarge()) }));

  for (const name of Object.keys(OPERATIONS) as OperationName[]) {
    app.post(`/v1/${name}`, async (exchange) => {
      await refuseToJoin(engine, exchange, name);
      return exchange.json(await sessions.call(exchange, name));
    });
  }

  app.route('/v1', downloadRoute(engine));
  app.route('/v1', followRoute(engine));
  app.route('/v1', access.routes);
  app.route('/v1', upkeepRoutes(upkeep));

  app.post('/v1/readPlan', async (exchange) => {
    const { text, goal, values } = parseInput(HTTP_OPERATIONS.readPlan.input, await bodyOf(exchange));
    const { readPastedPlan } = await import('../input/pasted-plan.js');
    return exchange.json(readPastedPlan(text, goal, values, await engine.call('listRooms', {})));
  });

  app.post('/v1/getMissionReport', async (exchange) => {
    const { id, ...options } = parseInput(HTTP_OPERATIONS.getMissionReport.input, await bodyOf(exchange));
    const { missionReport } = await import('../research/report/report.js');
    return exchange.json(await missionReport(createClient(engine), id, options));
  });

  app.post('/v1/getCitedPassage', async (exchange) => {
    const citation = parseInput(HTTP_OPERATIONS.getCitedPassage.input, await bodyOf(exchange));
    const { citedPassage } = await import('../research/report/passage.js');
    return exchange.json(await citedPassage(createClient(engine), citation));
  });

  app.post('/v1/sessions', async (exchange) => {
    await sessions.open(exchange);
    return RESPONSE_ALREADY_SENT;
  });
  app.post('/v1/sessions/:id/end', async (exchange) => {
    await sessions.end(exchange.req.param('id'));
    return exchange.json({});
  });

  app.get('/metrics', async () => (await import('./metrics.js')).metricsOf(engine, tally));

  app.get('/v1/openapi.json', (exchange) => exchange.json(openApiDocument(new URL(exchange.req.url).origin)));

  app.get('/v1/events', (exchange) => {
    // Hono sends HEAD here too, and then writes the headers itself.
    if (exchange.req.method === 'HEAD') return exchange.body(null, 200, { 'content-type': 'text/event-stream' });
    const stream = openStream<EventMessage>(exchange, MAX_EVENT_BACKLOG_BYTES);
    stream.send({ type: 'hello', did: engine.did, addresses: engine.addresses });
    whenClosed(exchange, engine.subscribe(stream.send, stream.end));
    return RESPONSE_ALREADY_SENT;
  });

  app.route('/v1', workers.routes);

  for (const { path, method = 'post' } of ROUTES) {
    app.all(`/v1/${path.replace('{id}', ':id')}`, (exchange) => {
      const message = `${exchange.req.path} takes ${method.toUpperCase()}, not ${exchange.req.method}.`;
      const error = toWireError(new SocietyError('not_found', message));
      return exchange.json({ error }, 405, { allow: method === 'get' ? 'GET, HEAD' : 'POST' });
    });
  }
  app.notFound(({ req }) => {
    const operations = Object.keys(OPERATIONS).join(', ');
    throw new SocietyError(
      'not_found',
      `No route is ${req.method} ${req.path}. POST to /v1/ and one of ${operations}.`,
    );
  });
  app.onError((thrown, exchange) => {
    const error = toWireError(thrown);
    return exchange.json({ error }, STATUSES[error.code]);
  });
  return app;
}
