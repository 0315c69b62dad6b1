/** A worker process whose steps take no time. It answers every message with how many it has run. */
import { createNode } from 'society-node';

const [home, concurrency] = process.argv.slice(2);
const node = await createNode({ home, rooms: [process.env.SOCIETY_ROOM ?? ''] });

let stepsRun = 0;
node.work(
  () => {
    stepsRun++;
    return 'done';
  },
  { concurrency: Number(concurrency) },
);

// The channel also closes if the benchmark is killed, so no worker is left behind.
if (process.connected) {
  process.on('message', () => process.send?.(stepsRun)).once('disconnect', () => node.close());
  await node.waitForPeers(1);
  process.send?.(stepsRun);
} else {
  await node.close();
}
