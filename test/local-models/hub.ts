/** A model hub on loopback, and a small model for it to serve. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import type { LocalModel } from '../../src/research/meaning/catalogue.js';

export const CONTENTS: Record<string, Buffer> = {
  'tokenizer.json': Buffer.from('{"model": {}}'),
  'onnx/model.onnx': Buffer.from(Array.from({ length: 200_000 }, (_, at) => at % 251)),
};

export const SMALL_MODEL: LocalModel = {
  role: 'embedder',
  repository: 'example/small',
  revision: 'abc123',
  licence: 'MIT',
  files: Object.entries(CONTENTS).map(([path, content]) => ({
    path,
    bytes: content.length,
    sha256: createHash('sha256').update(content).digest('hex'),
  })),
};

export const contentFor = ({ url = '' }: IncomingMessage): Buffer =>
  CONTENTS[url.split('/example/small/resolve/abc123/')[1] ?? ''] ?? Buffer.from('<html>Please log in</html>');

export type Respond = (request: IncomingMessage, response: ServerResponse) => unknown;

export async function serve(respond: Respond = (request, response) => response.end(contentFor(request))) {
  const requests: IncomingMessage[] = [];
  const server = createServer((request, response) => {
    requests.push(request);
    respond(request, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const close = (): void => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, close };
}
