/** In milliseconds. Processor time is that of all this process's threads, and tells more on a busy machine. */
export interface Stamp {
  wall: number;
  processor: number;
}

export function stamp(): Stamp {
  const { user, system } = process.cpuUsage();
  return { wall: performance.now(), processor: (user + system) / 1_000 };
}

export async function timed(call: () => Promise<unknown>): Promise<Stamp> {
  const start = stamp();
  await call();
  const end = stamp();
  return { wall: end.wall - start.wall, processor: end.processor - start.processor };
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] as number;
