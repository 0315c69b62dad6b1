/** The routes that act on the daemon's home and process, and not on its node. */
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { parseInput } from '../operations/parse.js';
import { homeTokenOnly } from './access.js';
import { type ApiEnv, bodyOf, whenClosed } from './exchange.js';
import { HTTP_OPERATIONS } from './route-table.js';

export interface Upkeep {
  home: string;
  /** Begins to stop the process. Unset if the node runs inside a program that has other work. */
  stop?(options: { drain: boolean; timeoutMs?: number }): void;
}

export function upkeepRoutes({ home, stop }: Upkeep): Hono<ApiEnv> {
  const app = new Hono<ApiEnv>();

  // The key outlasts any revocation, so no token that can be revoked may have it.
  app.post('/backup', homeTokenOnly, async (exchange) => {
    parseInput(z.strictObject({}), await bodyOf(exchange));
    const { backupOf } = await import('../backup/contents.js');
    const chunks = Readable.from(backupOf(home), { objectMode: false });
    const response = exchange.env.outgoing;
    response.writeHead(200, { 'content-type': 'application/octet-stream', 'cache-control': 'no-store' });
    // On a failure the response is cut, and the client finds no checksum at its end.
    await pipeline(chunks, response).catch(() => {});
    return RESPONSE_ALREADY_SENT;
  });

  app.post('/stop', async (exchange) => {
    const options = parseInput(HTTP_OPERATIONS.stop.input, await bodyOf(exchange));
    if (options.timeoutMs !== undefined && !options.drain)
      throw new SocietyError('invalid_input', 'timeoutMs applies to drain, which was not given.');
    if (!stop)
      throw new SocietyError(
        'invalid_state',
        'This node runs inside society-node mcp. Close the program that started it.',
      );
    // Stopping drops every connection, so the answer goes first.
    whenClosed(exchange, () => stop(options));
    return exchange.json({});
  });

  return app;
}
