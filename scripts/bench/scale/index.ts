/** `npm run bench -- --scale [NAME…] [--size FACTOR]`. Loaded on demand, so that none pays for another's imports. */
import type { ScaleBenchmark } from './benchmark.js';

export const SCALE_BENCHMARKS: Record<string, () => Promise<ScaleBenchmark>> = {
  // One line each: name: async () => (await import('./name.js')).name,
  cycles: async () => (await import('./cycles.js')).cycles,
  knowledge: async () => (await import('./knowledge.js')).knowledge,
  idle: async () => (await import('./idle.js')).idle,
  rooms: async () => (await import('./rooms.js')).rooms,
  'large-room': async () => (await import('./large-room.js')).largeRoom,
  size: async () => (await import('./size.js')).size,
  'for-each': async () => (await import('./for-each.js')).forEach,
  'catch-up': async () => (await import('./catch-up.js')).catchUp,
  files: async () => (await import('./files.js')).files,
  output: async () => (await import('./output.js')).output,
  history: async () => (await import('./history.js')).history,
  waiting: async () => (await import('./waiting.js')).waiting,
};
