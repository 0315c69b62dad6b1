import type { DialFailure, Reach } from '../../ports/index.js';
import type { Dialler } from './dialler.js';
import type { Host } from './host.js';
import type { NetworkPlan } from './plan.js';

/** A way to find peers that nobody has named. It dials those it finds. */
export interface Discovery {
  readonly kind: Reach['discovery'][number];
  start(): Promise<void>;
  join?(topic: string): void;
  leave?(topic: string): void;
  failures(): DialFailure[];
  stop(): Promise<void>;
}

/** Each is imported only when asked for, since imports are most of a node's start-up time. */
export async function loadDiscovery(host: Host, dialler: Dialler, plan: NetworkPlan): Promise<Discovery[]> {
  const discoveries: Discovery[] = [];
  if (plan.lan) discoveries.push(new (await import('./lan.js')).LanDiscovery(host, dialler));
  if (plan.bootstrap.length > 0) {
    discoveries.push(new (await import('./dht.js')).DhtDiscovery(host, dialler, plan.bootstrap));
  }
  return discoveries;
}
