/** Checks of a request's host, origin and token. */
import { hash, timingSafeEqual } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { SocietyError } from '../errors.js';
import { isValidPass } from './dashboard/passes.js';
import { type ApiEnv, portOf } from './exchange.js';

/** Any port is accepted, so that a tunnel works. */
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/;

/** A web page can reach a loopback port, from its own origin or by pointing its own name at 127.0.0.1. */
export const refuseOtherSites: MiddlewareHandler = (exchange, next) => {
  const host = exchange.req.header('host')?.toLowerCase() ?? '';
  if (!LOOPBACK_HOST.test(host)) {
    throw new SocietyError('not_authorized', 'The Host header names another machine. Call 127.0.0.1 or localhost.');
  }
  const origin = exchange.req.header('origin');
  if (origin !== undefined && origin.toLowerCase() !== `http://${host}`) {
    throw new SocietyError('not_authorized', 'Requests from another origin are refused. Send no Origin header.');
  }
  return next();
};

/** Digests are compared because they have equal length, so the time taken reveals nothing about the token. */
function isToken(offered: string, token: string): boolean {
  return timingSafeEqual(hash('sha256', offered, 'buffer'), hash('sha256', token, 'buffer'));
}

export function requireToken(token: string): MiddlewareHandler<ApiEnv> {
  return async (exchange, next) => {
    const offered = /^Bearer +(\S+)$/i.exec(exchange.req.header('authorization') ?? '')?.[1] ?? '';
    const port = portOf(exchange);
    if (isToken(offered, token) || isValidPass(offered, { token, port }, Date.now())) return next();
    const message = 'Send "Authorization: Bearer TOKEN", with the token from the file api-token in the home.';
    return exchange.json({ error: { code: 'not_authorized', message } }, 401, { 'www-authenticate': 'Bearer' });
  };
}
