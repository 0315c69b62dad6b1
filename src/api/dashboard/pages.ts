/** Serves the built front end. It holds no data, and so needs no token. */
import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';

/** The same folder from `src` and from `dist`. */
const ROOT = fileURLToPath(new URL('../../../dist/web', import.meta.url));
const SELF = ["'self'"];
const NONE = ["'none'"];

const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    workerSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    // Forbids framing, or another site could lay its own page over the Approve button.
    frameAncestors: NONE,
  },
  xFrameOptions: 'DENY',
  strictTransportSecurity: false,
});

export function dashboardPages(): Hono {
  const files = serveStatic({ root: ROOT, onFound: (_path, exchange) => exchange.header('cache-control', 'no-cache') });
  return new Hono().on('GET', ['/', '/assets/:file'], strictHeaders, files);
}
