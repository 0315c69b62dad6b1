/** A session is a response that its client keeps open. The system closes it however the client ends, even by kill -9. */
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import type { Engine } from '../operations/engine.js';
import { parseInput } from '../operations/parse.js';
import type { OperationName } from '../operations/table.js';
import { bodyOf, clientGone, type Exchange, type MessageStream, openStream, whenClosed } from './exchange.js';
import { type Holder, Holders } from './holders.js';
import { SESSION_HEADER, type SessionMessage } from './wire.js';

export const sessionOptionsSchema = z.strictObject({
  interactive: z.boolean().default(false).describe('A person holds its steps, so hanging up is not taken for a crash.'),
});

export class Sessions {
  readonly #open = new Map<string, { ended: AbortController; stream: MessageStream<SessionMessage> }>();
  readonly #holders: Holders;

  constructor(
    engine: Engine,
    private readonly closing: AbortSignal,
  ) {
    this.#holders = new Holders(engine);
  }

  async open(exchange: Exchange): Promise<void> {
    const { interactive } = parseInput(sessionOptionsSchema, await bodyOf(exchange));
    const id = randomUUID();
    const ended = new AbortController();
    setMaxListeners(0, ended.signal);
    const stream = openStream<SessionMessage>(exchange);
    this.#open.set(id, { ended, stream });
    stream.send({ type: 'session', session: id });
    whenClosed(exchange, () => {
      const hasCrashed = !interactive && !this.closing.aborted && !exchange.var.wasCutOff;
      void this.end(id, hasCrashed ? 'lost' : undefined);
    });
  }

  /** Resolves once the session's steps are released. If the session was `lost`, each counts as a lost lease. */
  async end(id: string, cause?: 'lost'): Promise<void> {
    const session = this.#open.get(id);
    if (!session) return;
    this.#open.delete(id);
    session.ended.abort(cause);
    await this.#holders.releaseAllOf(session.ended.signal);
    session.stream.end();
  }

  /** Runs an operation for the request's session, if it names one, until the request or the session ends. */
  async call(exchange: Exchange, name: OperationName): Promise<object> {
    const input = await bodyOf(exchange);
    const session = this.#sessionOf(exchange);
    const gone = clientGone(exchange);
    const abort = (): void => gone.abort();
    session?.addEventListener('abort', abort);
    try {
      return await this.#holders.call(session, name, input, gone.signal);
    } finally {
      session?.removeEventListener('abort', abort);
    }
  }

  #sessionOf(exchange: Exchange): Holder {
    const id = exchange.req.header(SESSION_HEADER);
    if (id === undefined) return undefined;
    const session = this.#open.get(id);
    if (session) return session.ended.signal;
    throw new SocietyError('not_found', 'That session has ended, and its steps were released. POST to /v1/sessions.');
  }
}
