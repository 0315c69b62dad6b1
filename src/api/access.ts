/** Who a request comes from, what it may do, and for how long. */
import { Hono, type MiddlewareHandler } from 'hono';
import { z } from 'zod';
import { SocietyError } from '../errors.js';
import { parseInput } from '../operations/parse.js';
import { covers } from '../operations/scopes.js';
import { HOME_TOKEN_ID, type Issuer, issuePass, keyOf, PAGE_PASS_MS, prove, readPass } from './dashboard/passes.js';
import { type ApiEnv, bodyOf, type Caller, type Exchange, portOf, whenClosed } from './exchange.js';
import { HTTP_OPERATIONS, ROUTES } from './route-table.js';
import { isSameSecret, TOKEN_OPERATIONS, type Tokens } from './tokens.js';

const NO_TOKEN =
  'Send "Authorization: Bearer TOKEN", with the token from the file api-token in the home, or one from ' +
  '"society-node token create" that has not been revoked.';

const proofQuerySchema = z.object({ claims: z.string().max(100), challenge: z.string().max(100) });

export class Access {
  /** The routes that make passes and manage tokens. */
  readonly routes = new Hono<ApiEnv>();
  /** Goes before every route that needs a token. It also answers `/proof`, which needs none. */
  readonly guard = new Hono<ApiEnv>();
  /** The unanswered requests and open streams that a revocation must end. */
  readonly #open = new Set<Exchange>();

  constructor(
    private readonly homeToken: string,
    private readonly tokens: Tokens,
    private readonly run: string,
  ) {
    this.guard.get('/proof', (exchange) => {
      const { claims, challenge } = parseInput(proofQuerySchema, exchange.req.query());
      return exchange.json(prove(this.#issuer(exchange), claims, challenge), 200, { 'cache-control': 'no-store' });
    });
    // The router itself matches a request to its scope, so no spelling of a path can reach a route under another's.
    const declared = ROUTES.map(({ method = 'post', path, scope }) => ({ method, path: `/v1/${path}`, scope }));
    for (const { method, path, scope } of [...declared, { method: 'get', path: '/metrics', scope: 'metrics' } as const])
      this.guard.on(method, path.replace('{id}', ':id'), (exchange, next) => {
        exchange.set('needs', scope);
        return next();
      });
    this.guard.use(this.#admit);

    this.routes.post('/createPass', async (exchange) => {
      parseInput(HTTP_OPERATIONS.createPass.input, await bodyOf(exchange));
      const { tokenId, pass: traded } = exchange.var.caller;
      const expiresAt = traded?.renewableUntil ?? Date.now() + PAGE_PASS_MS;
      const issuer = this.#issuer(exchange);
      const pass = { expiresAt, renewableUntil: expiresAt, tokenId };
      // A key outlasts this run. A link's pass is traded for one, but the pass that a page sends with each call must not be.
      const key = traded?.expiresAt === expiresAt ? undefined : keyOf(issuer, pass);
      return exchange.json({ pass: issuePass(issuer, pass), key, expiresAt });
    });
    this.routes.post('/createToken', homeTokenOnly, async (exchange) =>
      exchange.json(tokens.create(parseInput(TOKEN_OPERATIONS.createToken.input, await bodyOf(exchange)))),
    );
    this.routes.post('/listTokens', homeTokenOnly, async (exchange) => {
      parseInput(TOKEN_OPERATIONS.listTokens.input, await bodyOf(exchange));
      return exchange.json(tokens.list());
    });
    this.routes.post('/revokeToken', homeTokenOnly, async (exchange) => {
      const revoked = tokens.revoke(parseInput(TOKEN_OPERATIONS.revokeToken.input, await bodyOf(exchange)).id);
      for (const open of this.#open) if (open.var.caller.tokenId === revoked.id) cutOff(open);
      return exchange.json(revoked);
    });
  }

  readonly #admit: MiddlewareHandler<ApiEnv> = async (exchange, next) => {
    const caller = this.#callerOf(exchange);
    if (typeof caller === 'string') {
      const error = { code: 'not_authorized', message: caller };
      return exchange.json({ error }, 401, { 'www-authenticate': 'Bearer' });
    }
    const { needs = 'full' } = exchange.var;
    if (!covers(caller.scope, needs)) {
      const { method, path } = exchange.req;
      const message = `${method} ${path} needs a token with the scope "${needs}", and this one has "${caller.scope}".`;
      throw new SocietyError('not_authorized', message);
    }
    exchange.set('caller', caller);
    const expiry = caller.pass && setTimeout(() => cutOff(exchange), caller.pass.expiresAt - Date.now()).unref();
    this.#open.add(exchange);
    whenClosed(exchange, () => {
      clearTimeout(expiry);
      this.#open.delete(exchange);
    });
    return next();
  };

  #issuer(exchange: Exchange): Issuer {
    return { token: this.homeToken, port: portOf(exchange), run: this.run };
  }

  /** The caller, or a sentence on why it is refused. */
  #callerOf(exchange: Exchange): Caller | string {
    const offered = /^Bearer +(\S+)$/i.exec(exchange.req.header('authorization') ?? '')?.[1] ?? '';
    if (isSameSecret(offered, this.homeToken)) return { tokenId: HOME_TOKEN_ID, scope: 'full' };
    const pass = readPass(offered, this.#issuer(exchange), Date.now());
    if (typeof pass === 'string') return pass;
    if (pass?.tokenId === HOME_TOKEN_ID) return { tokenId: HOME_TOKEN_ID, scope: 'full', pass };
    const token = pass ? this.tokens.get(pass.tokenId) : this.tokens.match(offered);
    if (token) return { tokenId: token.id, scope: token.scope, pass };
    return pass ? 'The token that the pass came from has been revoked.' : NO_TOKEN;
  }
}

export const homeTokenOnly: MiddlewareHandler<ApiEnv> = (exchange, next) => {
  const { tokenId, pass } = exchange.var.caller;
  if (tokenId === HOME_TOKEN_ID && !pass) return next();
  throw new SocietyError(
    'not_authorized',
    "Only the home's own token, in the file api-token, can manage tokens or take a backup.",
  );
};

function cutOff(exchange: Exchange): void {
  exchange.set('wasCutOff', true);
  exchange.env.incoming.socket.destroy();
}
