import type { SocietyClient } from '../../operations/client.js';
import type { PlanStep } from '../../rules/chain/plan.js';
import type { Delivered } from './state.js';

/** Where a mission's chain runs: on a private node in this process, or in a room. */
export interface Venue {
  readonly client: SocietyClient;
  /** The ID of a chain for the unfinished steps. `caughtUp` resolves once the mission has heard all the news. */
  begin(adapt: (spec: PlanStep) => PlanStep, caughtUp: () => Promise<void>): Promise<string>;
  /** What a step has just delivered, if that is known without reading the whole chain. */
  deliveredBy?(stepId: string): Delivered | undefined;
  /** Stops the work. A chain that `mayGoOn` is kept for the next run, if it can outlive this one. */
  leave(mayGoOn: boolean): Promise<void>;
}
