/** Reports the operations that a step's cost is made of, for the benchmark and its budget test. It is no part of the SDK. */
import { channel } from 'node:diagnostics_channel';

export type Counted = 'commits' | 'encodes' | 'keys' | 'hashes' | 'signatures' | 'checks' | 'syncs';
export type Count = readonly [what: Counted, times: number];

/** Node finds a channel by its name, so a script can listen to the bundle's copy of this module. */
export const countChannel = channel('society-node:count');

export function count(what: Counted, times = 1): void {
  if (countChannel.hasSubscribers) countChannel.publish([what, times] satisfies Count);
}
