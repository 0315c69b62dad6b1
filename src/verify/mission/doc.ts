/** The checker's own reading of a mission's main doc. */

import { z } from 'zod';
import { countSchema } from '../../protocol/codec.js';
import { contentSchema } from '../../protocol/content.js';
import { workspaceSchema } from '../../protocol/workspace.js';
import { ONLY, RECORDS } from '../records.js';
import { TabledDoc } from '../tables.js';

const text = z.string();

// Records that may not be rewritten keep their unknown fields.
export const headerSchema = z.looseObject({
  goal: text,
  policy: text,
  allow_self_review: z.boolean(),
  team: z.array(text).optional(),
  max_cycles: countSchema.optional(),
  budget: z
    .looseObject({
      maxSteps: countSchema.optional(),
      maxCost: z.number().optional(),
      maxTokens: countSchema.optional(),
    })
    .optional(),
  params: contentSchema.optional(),
  args: contentSchema.optional(),
  workspace: workspaceSchema.loose().optional(),
});
export type MissionHeader = z.infer<typeof headerSchema>;

const spending = z.object({ steps: z.number() }).optional();

const courseSchema = z.object({
  cycle: countSchema,
  spent: spending,
  renewed_at: spending,
  hours: z.object({ isOpen: z.boolean() }).optional(),
  paused_by: text.optional(),
  ending: z.object({ status: z.enum(['completed', 'failed']), reason: text }).optional(),
  ended_at: z.number().optional(),
});
type Course = z.infer<typeof courseSchema>;

const cycleSchema = z.looseObject({
  status: z.enum(['running', 'completed', 'failed', 'cancelled']),
  reason: text.optional(),
});

const runSchema = z.object({ act: text, by: text, key: text, args: contentSchema.optional() });
const updateSchema = z.object({ act: text, by: text, changes: z.record(text, z.unknown()), proof: text });

/** An act may spell a bound as a date, which the doc holds as a number. */
const bound = z.union([z.number(), text]).optional();

export const windowSchema = z
  .object({
    recurrence: z.object({ type: text, daysOfWeek: z.array(z.number()).optional(), startTime: text, endTime: text }),
    timeZone: text.optional(),
    startAt: bound,
    endAt: bound,
  })
  .optional();
export type Window = z.infer<typeof windowSchema>;

const UNSTARTED: Course = { cycle: 0 };

export class MissionDoc extends TabledDoc {
  readonly header = this.table('header', headerSchema);
  readonly courses = this.table('course', courseSchema);
  readonly window = this.table('window', windowSchema);
  readonly cycles = this.table('cycles', cycleSchema);
  readonly requests = this.table('requests', RECORDS.requests);
  readonly usage = this.table('usage', RECORDS.usage);
  readonly supersededUsage = this.table('superseded_usage', RECORDS.superseded_usage);
  readonly checkpoints = this.table('checkpoints', contentSchema);
  readonly runs = this.table('runs', runSchema);
  readonly updates = this.table('updates', updateSchema);

  get course(): Course {
    return this.courses.get(ONLY) ?? UNSTARTED;
  }

  get courseBefore(): Course {
    return this.courses.before(ONLY) ?? UNSTARTED;
  }
}
