import { z } from 'zod';
import { didSchema } from '../../identity/did.js';
import { countSchema, hashSchema } from '../../protocol/codec.js';
import { LIMITS } from '../../protocol/limits.js';
import { signedSchema } from '../../protocol/signed.js';
import { abandonmentRecordSchema } from '../abandonment.js';
import { VOTES } from '../knowledge/cards.js';
import type { ChangeOf } from '../tables.js';

/** Treats an unreadable record as absent. A later release may have written it, and it must not block the queue. */
const ifReadable = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);

/** An agent's own doc, which only it writes, and so can write offline. */
export const AGENT_TABLES = {
  /** Acts that wait for an absent leader, by ID. Any member can carry them there. */
  queue: signedSchema.optional(),
  /** In a private room: proof that this agent held the secret, for an admin who has never been connected to it. */
  enrolment: ifReadable(
    z.object({ name: z.string().max(LIMITS.nameChars), proof: hashSchema, owner: didSchema.optional() }),
  ),
  /** By card ID. Stored as JSON text, because the ID hashes that text and parsing can wait until the pool is used. */
  cards: ifReadable(z.string()),
  /** By `linkKey`. The key holds the whole link, so the value is unused. */
  links: ifReadable(z.literal(true)),
  /** Both by card ID. `at` tells which of two votes is the later, after a fork. */
  votes: ifReadable(z.object({ vote: z.enum(VOTES), at: countSchema })),
  retractions: ifReadable(z.object({ reason: z.string().max(LIMITS.reasonChars).optional() })),
  /** By the ID of the chain or mission. */
  abandonments: ifReadable(abandonmentRecordSchema),
};
export type AgentChange = ChangeOf<typeof AGENT_TABLES>;

type Table<Name extends keyof typeof AGENT_TABLES> = Map<string, NonNullable<z.output<(typeof AGENT_TABLES)[Name]>>>;

export class AgentState {
  readonly finished = false;
  readonly queue: Table<'queue'> = new Map();
  readonly enrolment: Table<'enrolment'> = new Map();
  readonly cards: Table<'cards'> = new Map();
  readonly links: Table<'links'> = new Map();
  readonly votes: Table<'votes'> = new Map();
  readonly retractions: Table<'retractions'> = new Map();
  readonly abandonments: Table<'abandonments'> = new Map();

  apply(changes: readonly AgentChange[]): void {
    for (const { table, key, value } of changes) {
      const records: Map<string, unknown> = this[table];
      if (value === undefined) records.delete(key);
      else records.set(key, value);
    }
  }
}
