/** Answers `POST /triggers/NAME`, and nothing else. Anyone may reach it, under any Host: only a signature counts. */
import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { STATUSES } from '../../api/statuses.js';
import { toWireError } from '../../api/wire.js';
import { SocietyError } from '../../errors.js';
import { RateLimiter } from '../../node/shared/rate-limiter.js';
import { formatBytes } from '../../protocol/limits.js';
import type { Dispatcher } from './dispatcher.js';
import type { Delivery } from './events.js';
import type { Trigger } from './load.js';
import { Unauthenticated, VERIFIERS } from './signatures.js';

/** GitHub sends no more. */
const MAX_BODY_BYTES = 25 * 2 ** 20;
/** Of all requests together, since a body is held before its sender is known. */
const MAX_UNVERIFIED_BYTES = 4 * MAX_BODY_BYTES;
const BODY_TIMEOUT_MS = 30_000;
/** Anyone can be refused, and must not be able to fill the log that way. */
const LOGGED_REFUSALS = { burst: 20, perSecond: 0.1 };
const PATH = /^\/triggers\/([\w-]+)\/?(?:\?|$)/;

const tooLarge = () => new SocietyError('too_large', `A webhook's body is limited to ${formatBytes(MAX_BODY_BYTES)}.`);

function answer(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json', 'x-content-type-options': 'nosniff' });
  response.end(`${JSON.stringify(body)}\n`);
}

export function webhookListener(triggers: readonly Trigger[], dispatcher: Dispatcher): RequestListener {
  let unverifiedBytes = 0;
  const refusals = new RateLimiter({ monotonic: () => performance.now() }, LOGGED_REFUSALS);

  async function bodyOf(request: IncomingMessage): Promise<Buffer> {
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) throw tooLarge();
    const chunks: Buffer[] = [];
    let bytes = 0;
    try {
      for await (const chunk of request.iterator({ destroyOnReturn: false })) {
        chunks.push(chunk);
        bytes += chunk.length;
        unverifiedBytes += chunk.length;
        if (bytes > MAX_BODY_BYTES) throw tooLarge();
        if (unverifiedBytes > MAX_UNVERIFIED_BYTES)
          throw new SocietyError('unavailable', 'Too many bodies are arriving at once. Try again.');
      }
      return Buffer.concat(chunks);
    } catch (error) {
      throw error instanceof SocietyError ? error : new SocietyError('aborted', 'The body did not arrive whole.');
    } finally {
      unverifiedBytes -= bytes;
    }
  }

  async function verified(request: IncomingMessage, name: string | undefined): Promise<[Trigger, Delivery]> {
    const trigger = triggers.find((one) => one.name === name);
    if (request.method !== 'POST' || trigger?.source.is !== 'webhook')
      throw new SocietyError('not_found', 'There is no such webhook. POST to /triggers/NAME.');
    const { scheme, key } = trigger.source;
    const verify = VERIFIERS[scheme](key, request.headers, Date.now());
    return [trigger, verify(await bodyOf(request))];
  }

  return async (request, response) => {
    const overdue = setTimeout(() => request.complete || request.destroy(), BODY_TIMEOUT_MS).unref();
    request.once('close', () => clearTimeout(overdue));
    const name = PATH.exec(request.url ?? '')?.[1];
    try {
      const outcome = await dispatcher.deliver(...(await verified(request, name)));
      if (outcome.status === 'failed') answer(response, STATUSES[outcome.error.code], { error: outcome.error });
      else answer(response, 200, { status: outcome.status, ids: outcome.ids });
    } catch (thrown) {
      const error = toWireError(thrown);
      const account = triggers.find((one) => one.name === name)?.name ?? '';
      if (name && refusals.take(account))
        dispatcher.report('warning', 'refused', name, `refused a request: ${error.message}`, { error });
      // The rest is read and dropped, since a sender that is cut off while writing never sees the answer.
      request.resume();
      answer(response, thrown instanceof Unauthenticated ? 401 : STATUSES[error.code], { error });
    }
  };
}
