/** `npm run test:agents`. The tests, and all that they start, see no network but loopback and none of the caller's variables. */
import { delimiter, dirname } from 'node:path';
import { Namespace } from '../network/support/namespace.js';
import { RUN, reasonToSkip, runVitest } from '../network/support/runner.js';
import { installPrograms } from './support/install.js';

const LOOPBACK_UP = 'link set lo up';
const SYSTEM_PATH = ['/usr/local/bin', '/usr/bin', '/bin'];

const reason = reasonToSkip({ ip: 'iproute2', bwrap: 'bubblewrap', git: 'git' }, (trial) => trial.ip(LOOPBACK_UP));
if (reason) console.log(`The tests with real agents were SKIPPED: ${reason}.`);
else {
  const path = [installPrograms(), dirname(process.execPath), ...SYSTEM_PATH].join(delimiter);
  process.exitCode = await runVitest('vitest.agents.config.ts', (vitest, folder) => {
    const namespace = Namespace.create(`${RUN}-agents`);
    namespace.ip(LOOPBACK_UP);
    const variables = [`PATH=${path}`, `HOME=${folder}`, `TMPDIR=${folder}`, 'LANG=C.UTF-8', 'NO_COLOR=1'];
    return ['ip', ...namespace.entering(['env', '-i', ...variables, ...vitest])];
  });
}
