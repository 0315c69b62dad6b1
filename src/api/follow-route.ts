/** `followStep` as server-sent events. */
import { once } from 'node:events';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import type { Engine } from '../operations/engine.js';
import { followStep } from '../operations/follow-step.js';
import { followedStepSchema } from '../operations/output.js';
import { parseInput } from '../operations/parse.js';
import { type ApiEnv, bodyOf, clientGone, openStream } from './exchange.js';
import { toWireError } from './wire.js';

export function followRoute(engine: Engine): Hono<ApiEnv> {
  return new Hono<ApiEnv>().post('/followStep', async (exchange) => {
    const followed = parseInput(followedStepSchema, await bodyOf(exchange));
    const { signal } = clientGone(exchange);
    // Read once before the headers go, so that an unknown step is refused with a status.
    const { chain_id } = await engine.call('readStepOutput', followed, { signal });
    const [stream, response] = [openStream(exchange), exchange.env.outgoing];
    response.flushHeaders();
    try {
      for await (const piece of followStep(engine, followed.step_id, { chain_id, signal })) {
        stream.send(piece);
        if (response.writableNeedDrain) await once(response, 'drain', { signal });
      }
    } catch (error) {
      stream.send({ error: toWireError(error) });
    }
    stream.end();
    return RESPONSE_ALREADY_SENT;
  });
}
