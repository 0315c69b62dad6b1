/** `npm run bench`: what coordination costs. A missed target is a result; only work that went wrong is a failure. */
import { availableParallelism, cpus, loadavg } from 'node:os';
import { runMain } from '../support/script.js';
import { readOptions, USAGE } from './options.js';

await runMain(async (signal) => {
  const { help, json, scale, simulated, names, size, ...speed } = readOptions(process.argv.slice(2));
  if (help) return console.log(USAGE);
  const log = (line: string) => void (json || console.log(line));

  const machine = { node: process.version, cores: availableParallelism(), cpu: cpus()[0]?.model, load: loadavg()[0] };
  log(`Node ${machine.node} on ${machine.cores} cores of ${machine.cpu}, load average ${machine.load?.toFixed(1)}`);
  // Loaded on demand, so that a benchmark which measures this process does not find libp2p in it.
  const figures = scale
    ? { size, scale: await (await import('./run-scale.js')).runScale(names, { signal, size, log }) }
    : simulated
      ? await (await import('./run-simulated.js')).runSimulated({ workloads: speed.workloads, signal, log })
      : await (await import('./run-speed.js')).runSpeed({ ...speed, signal, log });
  if (json) console.log(JSON.stringify({ machine, ...figures }, undefined, 2));
});
