/** A room of 1,000 in the simulator, whose network charges each hop of each frame to its sender and its receiver. */
import { SignatureCache } from '../../../src/protocol/signed.js';
import { Signer } from '../../../src/protocol/signer.js';
import { startLargeRoom } from '../../../test/sim/large-room.js';
import type { Figure, ScaleBenchmark } from './benchmark.js';
import { generatedWorkflow } from './generated-workflow.js';

const MEMBERS = 1_000;
const MIN_MEMBERS = 3;
const WORKER_SHARE = 0.1;
const GROUPS = 4;
/** Longer than the beats that answer the last arrival take. */
const SETTLE_MS = 8_000;
/** The longest time between a member's beats. */
const IDLE_MS = 30_000;

/**
 * The nodes share their checks of signatures and their decoded beats, which changes no byte that they send. Each would
 * otherwise repeat the others' work, for hours. Returns a function that ends the sharing.
 */
function shareChecks(): () => void {
  const [{ has, add }, { open }] = [SignatureCache.prototype, Signer.prototype];
  const cache = new SignatureCache();
  const beats = new Map<string, ReturnType<typeof open>>();
  const openOnce = function (this: Signer, ...[schema, kind, signed]: Parameters<typeof open>) {
    if (kind !== 'beat') return open.call(this, schema, kind, signed);
    const key = Buffer.from(signed.sig).toString('latin1');
    if (!beats.has(key)) beats.set(key, open.call(this, schema, kind, signed));
    return beats.get(key);
  };
  Object.assign(SignatureCache.prototype, { has: has.bind(cache), add: add.bind(cache) });
  Object.assign(Signer.prototype, { open: openOnce });
  return () => {
    Object.assign(SignatureCache.prototype, { has, add });
    Object.assign(Signer.prototype, { open });
  };
}

function figuresOf(name: string, [leader = 0, ...rest]: number[], divisor: number, unit: string): Figure[] {
  const sorted = rest.toSorted((a, b) => a - b);
  const parties = { leader, 'median member': sorted[sorted.length >> 1] ?? 0, 'worst member': sorted.at(-1) ?? 0 };
  return Object.entries(parties).map(([who, bytes]) => ({
    name: `${name} of the ${who}`,
    value: bytes / divisor,
    unit,
  }));
}

export const largeRoom: ScaleBenchmark = async ({ size, signal, log }) => {
  const members = Math.max(MIN_MEMBERS, Math.round(MEMBERS * size));
  const workers = Math.ceil(members * WORKER_SHARE);
  const { steps } = generatedWorkflow(GROUPS);
  const progress = (line: string): void => {
    signal.throwIfAborted();
    log(line);
  };
  progress(`${members} members dial the leader, and ${workers} of them work on ${steps.length} steps.`);
  const endSharing = shareChecks();
  try {
    const { world, hosts, inviter, bytesDuring, runChain } = await startLargeRoom(members, progress);
    progress(`All have met after ${(world.elapsedMs / 1_000).toFixed(1)} simulated seconds.`);
    for (const { client } of hosts.slice(-workers)) client.work(() => 'done');
    await world.advance(SETTLE_MS);
    const idle = await bytesDuring(() => world.advance(IDLE_MS));
    progress('Idle traffic is measured. Traffic is what a node sends and receives.');
    const startMs = world.elapsedMs;
    const busy = await bytesDuring(() => runChain(inviter, steps));
    return [
      ...figuresOf('idle traffic', idle, IDLE_MS, 'kB/s'),
      { name: 'workflow, until every node has it', value: (world.elapsedMs - startMs) / 1_000, unit: 'simulated s' },
      ...figuresOf('workflow traffic', busy, 1e6, 'MB'),
    ];
  } finally {
    endSharing();
  }
};
