import { z } from 'zod';
import { safeParse } from '../protocol/codec.js';
import { LIMITS } from '../protocol/limits.js';

const ids = z.array(z.string());

const storedPlanSchema = z
  .array(
    z.object({
      step_id: z.string(),
      kind: z.string(),
      depends_on: ids,
      reviews: ids.optional(),
      action: z.string().optional(),
      requirements: z.object({ capabilities: ids.optional() }).optional(),
    }),
  )
  .min(1)
  .max(LIMITS.stepsPerChain);

export interface Step {
  readonly id: string;
  readonly isReview: boolean;
  readonly action: string | undefined;
  readonly capabilities: readonly string[];
  /** Its dependencies and its subjects. */
  readonly needs: Set<Step>;
  readonly neededBy: Step[];
  readonly subjects: Set<Step>;
  readonly reviews: Step[];
  /** Itself, and the reviews and subjects that are connected to it. They complete together. */
  group: ReadonlySet<Step>;
}

export type Plan = ReadonlyMap<string, Step>;

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function gatherGroups(plan: Plan): void {
  for (const step of plan.values()) {
    if (step.group.size > 0) continue;
    const group = new Set([step]);
    for (const member of group) {
      member.group = group;
      for (const other of [...member.subjects, ...member.reviews]) group.add(other);
    }
  }
}

/** Nothing if the plan is malformed, repeats an ID, names an unknown step, or has a review that judges no work. */
export function readPlan(json: string): Plan | undefined {
  const specs = safeParse(storedPlanSchema, parseJson(json)).data;
  if (!specs) return undefined;
  const plan = new Map<string, Step>();
  for (const { step_id: id, kind, action, requirements } of specs) {
    const links = {
      needs: new Set<Step>(),
      neededBy: [],
      subjects: new Set<Step>(),
      reviews: [],
      group: new Set<Step>(),
    };
    plan.set(id, { id, isReview: kind === 'review', action, capabilities: requirements?.capabilities ?? [], ...links });
  }
  if (plan.size < specs.length) return undefined;

  for (const { step_id, depends_on, reviews = [] } of specs) {
    const step = plan.get(step_id) as Step;
    const judged = new Set(reviews);
    if (step.isReview !== judged.size > 0) return undefined;
    for (const id of new Set([...depends_on, ...judged])) {
      const other = plan.get(id);
      if (!other || (judged.has(id) && other.isReview)) return undefined;
      step.needs.add(other);
      other.neededBy.push(step);
      if (!judged.has(id)) continue;
      step.subjects.add(other);
      other.reviews.push(step);
    }
  }
  gatherGroups(plan);
  return plan;
}
