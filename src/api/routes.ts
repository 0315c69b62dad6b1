import { hash, timingSafeEqual } from 'node:crypto';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type ErrorCode, SocietyError } from '../errors.js';
import type { Engine } from '../operations/engine.js';
import { OPERATIONS, type OperationName } from '../operations/table.js';
import { type ApiEnv, bodyOf, clientGone, openStream, whenClosed } from './exchange.js';
import { bodyTooLarge, type EventMessage, MAX_BODY_BYTES, toWireError } from './wire.js';
import type { WorkerHost } from './worker-host.js';

const MAX_EVENT_BACKLOG_BYTES = 64 * 1024 * 1024;

const STATUSES: Record<ErrorCode, ContentfulStatusCode> = {
  invalid_input: 400,
  invalid_plan: 400,
  not_eligible: 403,
  not_holder: 403,
  not_authorized: 403,
  denied: 403,
  not_found: 404,
  invalid_state: 409,
  ambiguous_step: 409,
  step_taken: 409,
  not_ready: 409,
  too_large: 413,
  home_locked: 500,
  damaged_key: 500,
  unsupported_format: 500,
  address_in_use: 500,
  internal: 500,
  no_daemon: 503,
  leader_offline: 503,
  unavailable: 503,
  aborted: 503,
  closed: 503,
  timeout: 504,
  storage_failed: 507,
};

/** Digests have one length, so the time taken tells nothing about the token. */
function carriesToken(header: string | undefined, token: string): boolean {
  const offered = /^Bearer +(\S+)$/i.exec(header ?? '')?.[1] ?? '';
  return timingSafeEqual(hash('sha256', offered, 'buffer'), hash('sha256', token, 'buffer'));
}

export function createRoutes(engine: Engine, workers: WorkerHost, token: string): Hono<ApiEnv> {
  const app = new Hono<ApiEnv>();

  app.use(async (exchange, next) => {
    if (carriesToken(exchange.req.header('authorization'), token)) return next();
    const message = 'Send "Authorization: Bearer TOKEN", with the token from the file api-token in the home.';
    return exchange.json({ error: { code: 'not_authorized', message } }, 401, { 'www-authenticate': 'Bearer' });
  });
  app.use(bodyLimit({ maxSize: MAX_BODY_BYTES, onError: () => Promise.reject(bodyTooLarge()) }));

  for (const name of Object.keys(OPERATIONS) as OperationName[]) {
    app.post(`/v1/${name}`, async (exchange) => {
      const output: object = await engine.call(name, await bodyOf(exchange), { signal: clientGone(exchange) });
      return exchange.json(output);
    });
  }

  app.get('/v1/events', (exchange) => {
    const stream = openStream<EventMessage>(exchange, MAX_EVENT_BACKLOG_BYTES);
    stream.send({ type: 'hello', did: engine.did, addresses: engine.addresses });
    whenClosed(exchange, engine.subscribe(stream.send, stream.end));
    return RESPONSE_ALREADY_SENT;
  });

  app.route('/v1', workers.routes);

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
