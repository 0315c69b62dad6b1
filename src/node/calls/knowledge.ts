import type { Calls } from './calls.js';

export const knowledgeCalls = {} satisfies Partial<Calls>;
