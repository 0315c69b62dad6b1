/** `recover --alone` on a stopped home leaves a request for the next start. It names the incarnation, so no copy inherits it. */
import * as fs from 'node:fs';
import { join } from 'node:path';
import { ALONE_REQUEST, homeFailure, OWNER_ONLY } from './home.js';
import { incarnationOf } from './incarnation.js';

/** Call it holding the store's lock. */
export function requestAlone(home: string): void {
  fs.writeFileSync(join(home, ALONE_REQUEST), incarnationOf(home), { mode: OWNER_ONLY.file, flush: true });
}

/** Calls `recover` if this incarnation was asked to. The request stays until that has succeeded. */
export async function answerAloneRequest(
  home: string,
  incarnation: string | undefined,
  recover: () => Promise<unknown>,
): Promise<void> {
  const path = join(home, ALONE_REQUEST);
  if (!fs.existsSync(path)) return;
  try {
    if (fs.readFileSync(path, 'utf8') === incarnation) await recover();
    fs.rmSync(path);
  } catch (cause) {
    throw homeFailure(home, cause);
  }
}
