/** The tables of a mission's main doc. Each cycle is a chain, in a doc of the same log that is named by its number. */

import { z } from 'zod';
import { didSchema } from '../../identity/did.js';
import { kindHeaderShape } from '../../mission-kinds/index.js';
import { countSchema, hashSchema } from '../../protocol/codec.js';
import { gatesSchema, timeSchema } from '../../protocol/commit.js';
import { contentSchema, valueContentSchema } from '../../protocol/content.js';
import { workspaceSchema } from '../../protocol/workspace.js';
import { BUDGET_TABLES, budgetShape, renewalShape, spending, tally } from '../budget/records.js';
import type { ChangeOf } from '../tables.js';
import { cadenceSchema } from './cadence.js';
import { windowSchema } from './window.js';

export const POLICIES = ['advisory', 'semiautonomous', 'autonomous'] as const;
export const MISSION_STATUSES = ['created', 'running', 'paused', 'completed', 'failed'] as const;
export const CYCLE_STATUSES = ['running', 'completed', 'failed', 'cancelled'] as const;

const header = z.object({
  goal: z.string(),
  name: z.string().optional(),
  policy: z.enum(POLICIES),
  cadence: cadenceSchema,
  /** Each cycle's steps, as JSON, unless the cycle before proposed others. */
  plan: contentSchema,
  template: z.string().optional(),
  /** Both JSON: the schemas of the plan's parameters, and the values that were given for some of them. */
  params: contentSchema.optional(),
  args: valueContentSchema.optional(),
  /** The leader's planner made the plan, and is asked again after each cycle. */
  is_planned: z.boolean().optional(),
  ...kindHeaderShape,
  /** No result can declare its goal met. */
  is_continuous: z.boolean().optional(),
  workspace: workspaceSchema.optional(),
  allow_self_review: z.boolean(),
  team: z.array(didSchema).optional(),
  /** The creator, followed by the agents that it trusted. Unset if it trusted everyone. */
  trust: z.array(didSchema).optional(),
  max_cycles: countSchema.optional(),
  budget: z.object(budgetShape).optional(),
  /** The mission whose checkpoint this one began from. */
  from: z.string().optional(),
  lease_ms: countSchema.min(1),
  created_at: timeSchema,
});

/** What an update sets. `null` takes a field away. */
export const changesSchema = z
  .strictObject({
    goal: z.string().min(1),
    plan: contentSchema,
    template: z.string().nullable(),
    is_continuous: z.boolean().nullable(),
    params: contentSchema.nullable(),
    args: valueContentSchema.nullable(),
    workspace: workspaceSchema.nullable(),
    cadence: cadenceSchema,
    budget: z.strictObject(budgetShape).nullable(),
    max_cycles: countSchema.min(1).nullable(),
    policy: z.enum(POLICIES),
    gates: gatesSchema.refine((gates) => Array.isArray(gates) || gates === 'every_step' || gates === 'every_action'),
    team: z.array(didSchema).min(1).nullable(),
    approvers: z.array(didSchema).min(1),
    /** JSON: hypotheses to add or reword. */
    hypotheses: contentSchema,
  })
  .partial();

/** `proof` is an `UpdateProof`, as DAG-CBOR in base64. */
const update = z.object({ act: hashSchema, by: didSchema, changes: changesSchema, proof: z.string() });

const ending = z.object({ status: z.enum(['completed', 'failed']), reason: z.string() });

/** The mission's progress, from which `MissionState.status` is derived. */
const course = z.object({
  /** The number of the latest cycle to start. */
  cycle: countSchema,
  /** When the next cycle is due, by the leader's wall clock. */
  due: timeSchema.optional(),
  /** Whether the time window was open when the leader last checked, and from when until when. Unset before that. */
  hours: z.object({ isOpen: z.boolean(), since: timeSchema, until: timeSchema.optional() }).optional(),
  paused_by: didSchema.optional(),
  /** The ID of the open request to go past the budget. */
  request: z.string().optional(),
  /** What the cycles that have ended spent. */
  spent: spending,
  tallies: z.object({ cost: tally, tokens: tally }).optional(),
  ...renewalShape,
  failed_in_a_row: countSchema,
  /** The latest cycle has ended, and the planner has not yet been asked about it. */
  is_reflecting: z.boolean().optional(),
  next_plan: contentSchema.optional(),
  /** The goal or plan was updated during the running cycle, whose proposal for the next is therefore out of date. */
  is_replanned: z.boolean().optional(),
  /** The latest checkpoint holds the hypotheses of this many updates. */
  updates_learnt: countSchema.optional(),
  /** The latest cycle started with the hypotheses of this many. */
  updates_started: countSchema.optional(),
  /** Set once the mission is to end. It takes effect when the running cycle has been closed and `ended_at` is set. */
  ending: ending.optional(),
  ended_at: timeSchema.optional(),
});

const count = countSchema.optional();
const skipCounts = { denied: count, rejected: count, failed: count, skipped: count, not_taken: count };

const cycle = z.object({
  status: z.enum(CYCLE_STATUSES),
  started_at: timeSchema,
  ended_at: timeSchema.optional(),
  reason: z.string().optional(),
  /** What became of a proposal for the next cycle's plan. */
  note: z.string().optional(),
  /** Set if it completed with work left undone, which must still show once its chain has been pruned. */
  progress: z.object({ done: countSchema, total: countSchema, ...skipCounts }).optional(),
});

/** `args` is dropped as its cycle starts, so that it can be pruned with that cycle. */
const run = z.object({ act: hashSchema, by: didSchema, key: z.string(), args: valueContentSchema.optional() });

export const MISSION_TABLES = {
  /** One record each, under the key `ONLY`. */
  header,
  course,
  window: windowSchema.optional(),
  /** Both by cycle number. A checkpoint is JSON, and number 0 is what the mission began with. */
  cycles: cycle,
  checkpoints: contentSchema,
  /** The cycles that were asked for, by their numbers. Those past the latest are waiting. */
  runs: run,
  /** Changes to the header, the gates and the approvers, numbered from 1. */
  updates: update,
  /** What the planner made of each cycle, by its number. */
  notes: z.string(),
  ...BUDGET_TABLES,
};

export type MissionChange = ChangeOf<typeof MISSION_TABLES>;
export type MissionHeader = z.infer<typeof header>;
export type Course = z.infer<typeof course>;
export type Ending = z.infer<typeof ending>;
export type CycleRecord = z.infer<typeof cycle>;
export type Changes = z.infer<typeof changesSchema>;
export type UpdateRecord = z.infer<typeof update>;
export type RunRecord = z.infer<typeof run>;
export type Policy = MissionHeader['policy'];
export type MissionStatus = (typeof MISSION_STATUSES)[number];

/** The planner no longer replaces a plan that somebody has chosen. */
export function withChanges(
  header: MissionHeader,
  { gates, approvers, hypotheses, ...changes }: Changes,
): MissionHeader {
  const given = Object.entries(changes).flatMap(([field, value]) =>
    value === undefined ? [] : [[field, value ?? undefined]],
  );
  return { ...header, ...Object.fromEntries(given), ...(changes.plan !== undefined && { is_planned: undefined }) };
}

export const FIRST_COURSE: Course = { cycle: 0, spent: { steps: 0 }, failed_in_a_row: 0 };
