/** Files pass to and from a daemon as streams. No route takes a path. */
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { Hono } from 'hono';
import { z } from 'zod';
import type { Engine } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import { OPERATIONS } from '../operations/table.js';
import { type ApiEnv, bodyOf, clientGone } from './exchange.js';
import { decodeFile, encodeFile } from './file-wire.js';

const uploadQuerySchema = z.strictObject({ label: z.string().default('The file') });

/** It goes before the limit on a request's body, since a file has its own. */
export function uploadRoute(engine: Engine): Hono<ApiEnv> {
  return new Hono<ApiEnv>().post('/uploadFile', async (exchange) => {
    const { incoming } = exchange.env;
    const { label } = parseInput(uploadQuerySchema, exchange.req.query());
    // The request stays open after a refusal, so that the client is told the reason.
    const file = await decodeFile(incoming.headers, incoming.iterator({ destroyOnReturn: false }));
    return exchange.json(await engine.files.upload(file, { label, signal: clientGone(exchange).signal }));
  });
}

export function downloadRoute(engine: Engine): Hono<ApiEnv> {
  return new Hono<ApiEnv>().post('/downloadArtifact', async (exchange) => {
    const { cid } = parseInput(OPERATIONS.getArtifact.input, await bodyOf(exchange));
    const file = await engine.files.download(cid, { signal: clientGone(exchange).signal });
    const { headers, body, listingBytes } = encodeFile(file);
    const response = exchange.env.outgoing;
    // A peer chose the bytes and the media type, so no browser may show them as a page.
    response.writeHead(200, {
      ...headers,
      'content-length': listingBytes + file.size,
      'content-disposition': 'attachment',
      'content-security-policy': "sandbox; default-src 'none'",
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-store',
    });
    // On a failure the response is cut short of its length.
    await pipeline(Readable.from(body, { objectMode: false }), response).catch(() => {});
    return RESPONSE_ALREADY_SENT;
  });
}
