/** A session is a response that its client keeps open. The system closes it however the client ends, even by kill -9. */
import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { SocietyError } from '../errors.js';
import type { Engine } from '../operations/engine.js';
import type { OperationName } from '../operations/table.js';
import { bodyOf, clientGone, type Exchange, openStream, whenClosed } from './exchange.js';
import { type Holder, Holders } from './holders.js';
import { SESSION_HEADER, type SessionMessage } from './wire.js';

export class Sessions {
  readonly #open = new Map<string, AbortSignal>();
  readonly #holders: Holders;

  constructor(engine: Engine) {
    this.#holders = new Holders(engine);
  }

  open(exchange: Exchange): void {
    const id = randomUUID();
    const ended = new AbortController();
    setMaxListeners(0, ended.signal);
    this.#open.set(id, ended.signal);
    openStream<SessionMessage>(exchange).send({ type: 'session', session: id });
    whenClosed(exchange, () => {
      this.#open.delete(id);
      ended.abort();
      this.#holders.releaseAllOf(ended.signal);
    });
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
    if (session) return session;
    throw new SocietyError('not_found', 'That session has ended, and its steps were released. POST to /v1/sessions.');
  }
}
