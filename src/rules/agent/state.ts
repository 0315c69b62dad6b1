import { type Signed, signedSchema } from '../../protocol/signed.js';
import type { ChangeOf } from '../tables.js';

/** An agent's own doc, which only it writes, and so can write offline. */
export const AGENT_TABLES = {
  /** Acts that wait for an absent leader, by ID. Any member can carry them there. */
  queue: signedSchema.optional(),
};
export type AgentChange = ChangeOf<typeof AGENT_TABLES>;

export class AgentState {
  readonly finished = false;
  readonly queue = new Map<string, Signed>();

  apply(changes: readonly AgentChange[]): void {
    for (const { key, value } of changes) {
      if (value) this.queue.set(key, value);
      else this.queue.delete(key);
    }
  }
}
