/** How long a batch waits for more results. Each commit costs every member, so fewer and larger ones are cheaper. */
import { isLargeRoom } from '../../rules/swarm/health.js';

const LINGER_MS = 3;
const FULL_BATCH = 8;
/** A large room waits a millisecond for each member, up to this. */
const LONGEST_LINGER_MS = 100;

export function lingerMs(running: number, actsWaiting: number, members: number): number {
  if (running <= 2 || actsWaiting >= running) return 0;
  if (isLargeRoom(members) && running > FULL_BATCH) return Math.min(members, LONGEST_LINGER_MS);
  return actsWaiting < FULL_BATCH ? LINGER_MS : 0;
}
