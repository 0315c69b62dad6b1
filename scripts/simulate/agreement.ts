import { isDeepStrictEqual } from 'node:util';
import type { Host } from '../../test/sim/world.js';
import type { Run } from './run.js';

const POLL_MS = 400;
const LAST_COMMIT_MS = 10_000;

/** What all `hosts` show. A node shows a commit just before it is on its disk, so the last may still be on its way. */
export async function agreedView<View>(
  { world, recorder }: Run,
  hosts: readonly Host[],
  subject: string,
  read: (host: Host) => Promise<View>,
): Promise<View> {
  for (let waitedMs = 0; ; waitedMs += POLL_MS) {
    const views = await Promise.all(hosts.map(read));
    if (views.every((view) => isDeepStrictEqual(view, views[0]))) return views[0] as View;
    if (waitedMs >= LAST_COMMIT_MS) {
      for (const [at, view] of views.entries()) recorder.trace(`${hosts[at]?.name} shows ${JSON.stringify(view)}`);
      recorder.violate(`Convergent: the nodes differ on ${subject}`);
      return views[0] as View;
    }
    await world.advance(POLL_MS);
  }
}
