import type { WorkContext } from '../../src/index.js';

/** For calling a handler without a node. */
export function workContext(given: Partial<WorkContext> = {}): WorkContext {
  return {
    signal: new AbortController().signal,
    log: () => {},
    requestApproval: () => Promise.reject(new Error('Nothing here is gated.')),
    ask: () => Promise.reject(new Error('Nobody here answers.')),
    ...given,
  };
}
