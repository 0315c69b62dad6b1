/** What it costs a new member to learn a room's history, and an old one to find that it has missed nothing. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startChild } from '../child.js';
import { timeoutMsFor } from '../engine.js';
import { inScope } from '../scope.js';
import type { Member } from '../society/member.js';
import { startSociety } from '../society/start.js';
import { stepsIn, type Work } from '../workloads.js';
import type { Figure, ScaleBenchmark, ScaleContext } from './benchmark.js';

const SEQUENCE_STEPS = 2_000;
const SMALL_CHAINS = 1_000;
/** Longer than the interval at which members compare their logs, so that a late comparison is counted too. */
const WATCH_SECONDS = 3;
const MEMBER = new URL('../society/member.ts', import.meta.url);

function measure(label: string, work: Work, { folder, signal }: ScaleContext): Promise<Figure[]> {
  return inScope(signal, async (scope) => {
    const homes = join(folder, `${work.chains}-of-${work.size}`);
    const society = await startSociety(scope, homes);
    const madeMs = await society.run(work);
    const history = { invite: society.invite, chainIds: await society.leader.call('chainIds') };
    await Promise.all(society.workers.map((worker) => worker.stop()));

    const member = await startChild<Member>(scope, MEMBER, { home: join(homes, 'member') });
    const { ms, steps } = await member.call('catchUp', { ...history, timeoutMs: timeoutMsFor(work) });
    if (steps !== stepsIn(work)) throw new Error(`The new member shows ${steps} of ${stepsIn(work)} steps as done.`);

    const kilobytesSoon = async (): Promise<number> => {
      await sleep(1_000 * WATCH_SECONDS, undefined, { signal });
      return (await member.call('bytes')) / 1_000;
    };
    const fetched = await kilobytesSoon();
    await member.call('restart');
    const reconnect = await kilobytesSoon();
    if (reconnect === 0) throw new Error('The member reconnected, but no bytes were counted.');
    const idle = (await kilobytesSoon()) - reconnect;

    const figures: Figure[] = [
      { name: 'made in', value: madeMs, unit: 'ms' },
      { name: 'caught up in', value: ms, unit: 'ms' },
      { name: 'catching up is faster by', value: madeMs / ms, unit: '×', target: { atLeast: 10 } },
      { name: 'traffic to catch up', value: fetched, unit: 'kB' },
      { name: `a reconnect and ${WATCH_SECONDS} s after it`, value: reconnect, unit: 'kB' },
      { name: `the next ${WATCH_SECONDS} s, idle`, value: idle, unit: 'kB' },
      { name: 'the reconnect alone', value: reconnect - idle, unit: 'kB', target: { atMost: 10 } },
    ];
    return figures.map((figure) => ({ ...figure, name: `${label}: ${figure.name}` }));
  });
}

export const catchUp: ScaleBenchmark = async (context) => {
  const steps = Math.ceil(SEQUENCE_STEPS * context.size);
  const chains = Math.ceil(SMALL_CHAINS * context.size);
  context.log('A new leader and two workers make each history at full speed: no-op steps, all chains at once.');
  context.log('The workers leave. A newly started member, on disk, is timed from joining until it shows every end.');
  context.log('It then restarts. Traffic is the TCP payload in both directions, handshakes included.');
  const count = (value: number) => value.toLocaleString('en-US');
  return [
    ...(await measure(`${count(steps)} steps in sequence`, { shape: 'sequence', size: steps, chains: 1 }, context)),
    ...(await measure(`${count(chains)} chains of 5`, { shape: 'sequence', size: 5, chains }, context)),
  ];
};
