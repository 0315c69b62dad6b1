/** `npm run bench -- --scale [NAME…] [--size FACTOR]`. Loaded on demand, so that none pays for another's imports. */
import type { ScaleBenchmark } from './benchmark.js';

export const SCALE_BENCHMARKS: Record<string, () => Promise<ScaleBenchmark>> = {
  // One line each: name: async () => (await import('./name.js')).name,
};
