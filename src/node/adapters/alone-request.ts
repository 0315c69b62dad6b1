/** `recover --alone` on a stopped home leaves a request for the next start. It names the incarnation, so no copy inherits it. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { ALONE_REQUEST, OWNER_ONLY } from './home.js';
import { incarnationOf } from './incarnation.js';

/** Call it holding the store's lock. */
export function requestAlone(home: string): void {
  fs.writeFileSync(join(home, ALONE_REQUEST), incarnationOf(home), { mode: OWNER_ONLY.file, flush: true });
}

export function isAloneRequested(home: string, incarnation: string): boolean {
  const path = join(home, ALONE_REQUEST);
  return fs.existsSync(path) && fs.readFileSync(path, 'utf8') === incarnation;
}

/** Call once the node has started, so that a start which fails leaves the request for the next. */
export function clearAloneRequest(home: string): void {
  fs.rmSync(join(home, ALONE_REQUEST), { force: true });
}
