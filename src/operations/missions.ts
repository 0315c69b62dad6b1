import { z } from 'zod';
import { didSchema } from '../identity/did.js';
import { researchPolicyInputSchema, researchPolicySchema } from '../mission-kinds/research.js';
import { notBoth } from '../protocol/keywords.js';
import { LIMITS } from '../protocol/limits.js';
import { budgetSchema, budgetShape } from '../rules/budget/records.js';
import { chainStepsSchema } from '../rules/chain/chain-step.js';
import { goalSchema, nameSchema, planSettingsShape, planWorkspaceSchema } from '../rules/chain/plan.js';
import { hypothesisSchema } from '../rules/knowledge/hypotheses.js';
import { cadenceInputSchema, cadenceSchema } from '../rules/mission/cadence.js';
import { addedHypothesesSchema, checkpointSchema } from '../rules/mission/checkpoint.js';
import { CYCLE_STATUSES, MISSION_STATUSES, POLICIES } from '../rules/mission/records.js';
import { windowInputSchema, windowSchema } from '../rules/mission/window.js';
import { jsonObjectSchema } from '../values/json.js';
import { paramsSchema } from '../values/params.js';
import { durationMs, epochMs, id, reason, room } from './fields.js';
import { operation } from './operation.js';
import { pagingShape } from './paging.js';
import { limitsSchema, progressSchema, receiptSchema, spentSchema, waitingSchema, warningSchema } from './shapes.js';

const cycleSchema = z.object({
  cycle: z.number(),
  chain_id: z.string(),
  status: z.enum(CYCLE_STATUSES),
  progress: progressSchema.optional().describe('Set if it completed with steps denied, rejected, failed or skipped.'),
  startedAt: epochMs,
  endedAt: epochMs.optional(),
  reason: z.string().optional(),
  note: z.string().optional(),
  key: z.string().optional().describe('Of the run that asked for it, if one did.'),
});
export type Cycle = z.infer<typeof cycleSchema>;

const runSchema = z.object({ key: z.string(), cycle: z.number(), chain_id: z.string(), by: z.string() });

export const missionSchema = z.object({
  id: z.string(),
  name: z.string().optional(),
  goal: z.string(),
  room: z.string(),
  status: z.enum(MISSION_STATUSES),
  reason: z.string().optional().describe('Why it ended.'),
  pausedBy: z.string().optional().describe('Who paused it, if that was done by hand.'),
  budgetRequest: z
    .object({ id: z.string().describe('For approve or deny.'), reason: z.string() })
    .optional()
    .describe('Set while it is paused until its budget is renewed.'),
  closedWindow: z
    .object({ opensAt: epochMs.optional().describe('Left out if it never opens again.') })
    .optional()
    .describe('Set while it is paused outside its time window.'),
  abandonable: z
    .enum(['room', 'self'])
    .optional()
    .describe('Set while this node may abandon it, and says for whom that would end it.'),
  fixedTerms: z.literal(true).optional().describe('An earlier release created it, so it cannot be run or updated.'),
  leader: z.string(),
  creator: z.string().optional().describe('Who started it, if another member leads it now.'),
  policy: z.enum(POLICIES),
  approvalGates: z.array(z.string()).optional().describe("Left out where the policy's default gates every action."),
  approvers: z.array(z.string()),
  team: z.array(z.string()).optional(),
  cadence: cadenceSchema,
  window: windowSchema.optional(),
  template: z.string().optional(),
  params: jsonObjectSchema.optional(),
  args: jsonObjectSchema.optional(),
  workspace: z.object({ repo: z.string(), base: z.string() }).optional(),
  researchPolicy: researchPolicySchema.optional(),
  from: z.string().optional().describe('The mission whose checkpoint it began from.'),
  maxCycles: z.number().optional(),
  budget: z.object(budgetShape).optional().describe('As it was given, which is what each renewal grants again.'),
  limits: limitsSchema.describe('The limits in force, the default one on steps included.'),
  spent: z.object({ steps: z.number(), ...spentSchema.shape }),
  cycles: z.array(cycleSchema),
  waitingRuns: z.array(runSchema).optional().describe('In order. If the mission has ended, they never started.'),
  nextCycleAt: epochMs.optional(),
  waiting: waitingSchema.extend({ step_id: z.string().optional().describe('Of the running cycle.') }).optional(),
  frontier: z.array(z.string()),
  hypotheses: z.array(hypothesisSchema),
  knowledgeCards: z.number(),
  createdAt: epochMs,
  endedAt: epochMs.optional(),
});
export type MissionInfo = z.infer<typeof missionSchema>;

const gateNames = z.array(nameSchema).max(LIMITS.capabilities);
const agents = z.array(didSchema).min(1, 'must name at least one agent').max(LIMITS.trustedAgents);

/** A daemon may run in another zone than the person who calls it, so the zone is filled in before the call leaves. */
function inCallersZone(input: Record<string, unknown>): Record<string, unknown> {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const zoned = (value: unknown): unknown =>
    typeof value === 'object' && value !== null && !('intervalMs' in value) && !Array.isArray(value)
      ? { ...value, timeZone: (value as { timeZone?: unknown }).timeZone ?? timeZone }
      : value;
  return Object.fromEntries(
    Object.entries(input).map(([field, value]) => [
      field,
      field === 'window' || field === 'cadence' ? zoned(value) : value,
    ]),
  );
}

const lastCycles = z.int().min(0).optional().describe('Include only this many of the latest cycles.');
const afterCycle = z.int().min(1).describe('The cycle that ended the page before.');

const onMission = { args: ['id'], input: { id }, output: missionSchema } as const;

export const MISSION_OPERATIONS = {
  createMission: operation({
    description: 'Start a mission, led by this node: a chain that runs in cycles, each building on the last.',
    input: {
      goal: goalSchema,
      name: nameSchema.optional(),
      room: room.optional(),
      policy: z.enum(POLICIES).default('semiautonomous'),
      approvalGates: gateNames.optional().describe('The actions that need approval.'),
      approvers: agents.optional().describe('Default: this node.'),
      cadence: cadenceInputSchema.default({ intervalMs: 3_600_000 }),
      window: windowInputSchema.optional(),
      template: nameSchema.optional(),
      steps: chainStepsSchema.optional(),
      params: paramsSchema.optional().describe('A JSON Schema for each parameter of the plan.'),
      args: jsonObjectSchema.optional().describe('Their values. A manual mission may leave some to its runs.'),
      workspace: planWorkspaceSchema.optional(),
      researchPolicy: researchPolicyInputSchema
        .optional()
        .describe('Makes it a research mission, as does a research template.'),
      allowSelfReview: planSettingsShape.allow_self_review,
      team: agents.optional().describe('The only agents who may take its steps.'),
      deputies: planSettingsShape.deputies,
      maxCycles: z.int().min(1).optional(),
      budget: budgetSchema.optional(),
      hypotheses: addedHypothesesSchema.optional().describe('Hypotheses to start with.'),
      from: checkpointSchema.optional().describe('A checkpoint of any mission, to carry on from.'),
    },
    together: notBoth('steps', 'template'),
    output: missionSchema.extend({ warnings: z.array(warningSchema) }),
    atCaller: inCallersZone,
  }),
  getMission: operation({
    description: 'A mission: its cycles, spending, hypotheses and why it waits.',
    scope: 'read',
    ...onMission,
    input: { id, lastCycles },
  }),
  listMissions: operation({
    description: 'Missions, oldest first.',
    scope: 'read',
    input: {
      room: room.optional(),
      status: z.enum(MISSION_STATUSES).optional(),
      lastCycles,
      ...pagingShape(id.describe('The id that ended the page before.'), 'name, goal, reason or ID'),
    },
    output: z.array(missionSchema),
  }),
  waitForMission: operation({
    description: 'Wait until a mission has completed or failed.',
    scope: 'read',
    ...onMission,
    input: { id, timeoutMs: durationMs.optional() },
    waits: 'timeoutMs',
  }),
  pauseMission: operation({
    description: 'Grant no more steps and start no more cycles. Running steps finish.',
    ...onMission,
  }),
  resumeMission: operation({ description: 'Undo a pause.', ...onMission }),
  updateMission: operation({
    description:
      "Change a mission's terms. A goal or plan holds from the next cycle, and the rest at once. An approver may " +
      'change any; a leader who is none may set the cadence, and tighten the gates, team and limits.',
    args: ['id'],
    input: {
      id,
      goal: goalSchema.optional(),
      steps: chainStepsSchema.optional(),
      template: nameSchema.optional(),
      params: paramsSchema.nullish().describe("In place of the plan's present parameters."),
      args: jsonObjectSchema.nullish().describe('New values for some of the parameters.'),
      workspace: planWorkspaceSchema.nullish().describe('Its base is looked up anew, and holds from the next cycle.'),
      cadence: cadenceInputSchema.optional(),
      window: windowInputSchema.nullish().describe('As for setMissionTimeWindow, but checked against the new cadence.'),
      budget: z
        .strictObject({
          maxSteps: budgetShape.maxSteps.nullable(),
          maxCost: budgetShape.maxCost.nullable(),
          maxTokens: budgetShape.maxTokens.nullable(),
        })
        .nullish()
        .describe('A limit that is left out stays as it is.'),
      maxCycles: z.int().min(1).nullish(),
      policy: z.enum(POLICIES).optional(),
      approvalGates: gateNames.nullish().describe('The whole new list.'),
      team: agents.nullish().describe('The whole new list.'),
      approvers: agents.optional().describe('The whole new list.'),
      hypotheses: addedHypothesesSchema
        .optional()
        .describe('To add, or with an id to reword. One that the mission has already is left as it is.'),
    },
    together: { ...notBoth('steps', 'template'), minProperties: 2 },
    output: missionSchema.extend({ warnings: z.array(warningSchema) }),
    atCaller: inCallersZone,
  }),
  runMission: operation({
    description: 'Ask for a cycle now, or after those that run or wait. Only the leader and approvers may.',
    args: ['id'],
    input: {
      id,
      args: jsonObjectSchema.optional().describe("Values for this cycle, in place of the mission's own."),
      key: nameSchema.optional().describe('A second run of the mission with the same key starts nothing.'),
    },
    output: receiptSchema.extend({
      key: z.string().describe('The one given, or else a new one. Its cycle shows it.'),
      cycle: z.number().optional().describe('Left out, with chain_id, while the run is queued.'),
      chain_id: z.string().optional().describe('For waitForChain, even before the cycle starts.'),
      repeated: z.boolean().describe('Whether this node knew of a run with this key already.'),
      waiting: waitingSchema.optional().describe('Why its cycle has not started.'),
    }),
  }),
  completeMission: operation({
    description: 'End a mission now, cancelling its running cycle and saving a last checkpoint.',
    args: ['id', 'reason'],
    input: { id, reason },
    output: missionSchema,
  }),
  setMissionTimeWindow: operation({
    description: 'Set the hours in which a mission works, or with null let it work at any time.',
    args: ['id', 'window'],
    input: { id, window: windowInputSchema.nullable() },
    output: missionSchema,
    atCaller: inCallersZone,
  }),
  listCycles: operation({
    description: "A mission's cycles, oldest first.",
    scope: 'read',
    args: ['id'],
    input: { id, status: z.enum(CYCLE_STATUSES).optional(), ...pagingShape(afterCycle, 'reason or note') },
    output: z.array(cycleSchema),
  }),
  listCheckpoints: operation({
    description: 'What a mission had learnt at the end of each cycle, oldest first.',
    scope: 'read',
    args: ['id'],
    input: { id, ...pagingShape(afterCycle, 'frontier or hypotheses') },
    output: z.array(checkpointSchema),
  }),
};
