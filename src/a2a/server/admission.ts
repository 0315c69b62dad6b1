/** Who may call, and how much at once. */
import type { MiddlewareHandler } from 'hono';
import { HTTPException } from 'hono/http-exception';
import { type ApiEnv, type Exchange, whenClosed } from '../../api/exchange.js';
import type { Tokens } from '../../api/tokens.js';
import { covers } from '../../operations/scopes.js';
import { formatBytes } from '../../protocol/limits.js';
import { SERVER_LIMITS } from './limits.js';

const NO_TOKEN = 'Send "Authorization: Bearer TOKEN", with a token from "society-node token create --scope a2a".';

export class Admission {
  /** The bytes of each open request's body. */
  readonly #open = new Map<Exchange, number>();

  constructor(private readonly tokens: Tokens) {}

  readonly guard: MiddlewareHandler<ApiEnv> = (exchange, next) => {
    const token = this.tokens.match(/^Bearer +(\S+)$/i.exec(exchange.req.header('authorization') ?? '')?.[1] ?? '');
    if (!token) throw new HTTPException(401, { message: NO_TOKEN });
    if (!covers(token.scope, 'a2a'))
      throw new HTTPException(403, { message: `This token has the scope "${token.scope}". ${NO_TOKEN}` });
    if (this.#openOf(token.id).length >= SERVER_LIMITS.openRequests) {
      const message = `This token has ${SERVER_LIMITS.openRequests} open requests, which is the limit.`;
      throw new HTTPException(429, { message });
    }
    exchange.set('caller', { tokenId: token.id, scope: token.scope });
    this.#open.set(exchange, 0);
    whenClosed(exchange, () => this.#open.delete(exchange));
    return next();
  };

  async bodyOf(exchange: Exchange): Promise<Buffer> {
    const { requestBytes, openRequestBytes } = SERVER_LIMITS;
    const chunks: Buffer[] = [];
    let size = 0;
    // The request stays open after a refusal, so that the client is told the reason.
    for await (const chunk of exchange.env.incoming.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > requestBytes)
        throw new HTTPException(413, { message: `A request is limited to ${formatBytes(requestBytes)}.` });
      if (this.#open.has(exchange)) this.#open.set(exchange, size);
      if (this.#openOf(exchange.var.caller.tokenId).reduce((sum, bytes) => sum + bytes, 0) > openRequestBytes) {
        const message = `The open requests of a token are limited to ${formatBytes(openRequestBytes)} in all.`;
        throw new HTTPException(429, { message });
      }
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  }

  /** Ends the open requests of tokens that have been revoked. */
  dropRevoked(): void {
    const ids = new Set([...this.#open.keys()].map((exchange) => exchange.var.caller.tokenId));
    const revoked = [...ids].filter((id) => !this.tokens.get(id));
    for (const { env, var: variables } of this.#open.keys())
      if (revoked.includes(variables.caller.tokenId)) env.incoming.socket.destroy();
  }

  #openOf(tokenId: string): number[] {
    return [...this.#open].flatMap(([exchange, bytes]) => (exchange.var.caller.tokenId === tokenId ? bytes : []));
  }
}
