/** Checks of a request's host and origin. */
import type { MiddlewareHandler } from 'hono';
import { SocietyError } from '../errors.js';
import { LOOPBACK_HOST } from './wire.js';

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
