/** `npm run test:network`. */
import { RUN_VARIABLE } from './support/namespace.js';
import { RUN, reasonToSkip, runVitest } from './support/runner.js';

const reason = reasonToSkip({ ip: 'iproute2', ss: 'iproute2', nft: 'nftables' }, (trial) =>
  trial.nft('table ip trial'),
);
if (reason) console.log(`The network tests were SKIPPED: ${reason}.`);
else {
  process.exitCode = await runVitest('vitest.network.config.ts', (vitest, folder) => [
    'env',
    `TMPDIR=${folder}`,
    `${RUN_VARIABLE}=${RUN}`,
    ...vitest,
  ]);
}
