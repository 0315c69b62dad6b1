/** The checker's own reading of a list of stored steps: a plan, a group's steps, or those that a result gave. */
import { z } from 'zod';
import { safeParse } from '../protocol/codec.js';
import { LIMITS } from '../protocol/limits.js';
import { jsonObjectSchema, jsonSchema } from '../values/json.js';

const text = z.string();
const ids = z.array(text);

const specSchema = z.object({
  step_id: text,
  kind: text,
  depends_on: ids,
  reviews: ids.optional(),
  action: text.optional(),
  requirements: z.object({ capabilities: ids.optional() }).optional(),
  timeout_ms: z.number().optional(),
  run: text.optional(),
  /** Schemas are read only when they are used, since a plan may hold thousands of costly ones. */
  output: jsonObjectSchema.optional(),
  when: text.optional(),
  for_each: z.union([text, z.array(jsonSchema)]).optional(),
  max_parallel: z.number().optional(),
  repeat: z.object({ until: text, max: z.number() }).optional(),
  /** Read when the group starts, so that no depth of nesting can overflow the stack. */
  steps: z.array(z.unknown()).optional(),
  params: z.record(text, jsonObjectSchema).optional(),
  with: z.record(text, text).optional(),
  expands: z.boolean().optional(),
  wait_for: text.optional(),
  sleep: z.number().optional(),
});
const specsSchema = z.array(specSchema).min(1).max(LIMITS.stepsPerChain);

export type Spec = z.infer<typeof specSchema>;

/** The leader runs every form but `agent`. */
export type Form = 'fan_out' | 'repeat' | 'group' | 'signal' | 'sleep' | 'agent';

const FORM_FIELDS = [
  ['for_each', 'fan_out'],
  ['repeat', 'repeat'],
  ['steps', 'group'],
  ['wait_for', 'signal'],
  ['sleep', 'sleep'],
] as const;

export const formOf = (spec: Spec): Form => FORM_FIELDS.find(([field]) => spec[field] !== undefined)?.[1] ?? 'agent';

/** One step of a list, with the others that it names. */
export interface Entry {
  readonly spec: Spec;
  /** Its dependencies in the list, and its subjects. */
  readonly needs: Entry[];
  readonly subjects: Entry[];
  /** The names of its dependencies outside the list. */
  readonly outer: string[];
  /** Whether it is work on which no other work builds. A group's result is that of such steps. */
  isLast: boolean;
}

export type Layout = readonly Entry[];

function link(entry: Entry, byName: ReadonlyMap<string, Entry>): boolean {
  const { kind, depends_on, reviews = [] } = entry.spec;
  const judged = new Set(reviews);
  const mayJudge = (kind === 'review' || kind === 'verification') && formOf(entry.spec) === 'agent';
  if (judged.size > 0 ? !mayJudge : kind === 'review') return false;
  for (const name of new Set([...depends_on, ...judged])) {
    const other = byName.get(name);
    if (other) entry.needs.push(other);
    else entry.outer.push(name);
    if (!judged.has(name)) continue;
    if (!other || other.spec.reviews?.length || formOf(other.spec) !== 'agent') return false;
    entry.subjects.push(other);
  }
  return true;
}

function read(list: readonly unknown[]): Layout | undefined {
  const specs = safeParse(specsSchema, list).data;
  if (!specs) return undefined;
  const entries = specs.map((spec): Entry => ({ spec, needs: [], subjects: [], outer: [], isLast: false }));
  const byName = new Map(entries.map((entry) => [entry.spec.step_id, entry]));
  if (byName.size < entries.length || !entries.every((entry) => link(entry, byName))) return undefined;

  const work = entries.filter(({ subjects }) => subjects.length === 0);
  const builtOn = new Set(work.flatMap(({ needs }) => needs));
  for (const { needs } of builtOn) for (const need of needs) builtOn.add(need);
  for (const entry of work) entry.isLast = !builtOn.has(entry);
  return entries;
}

const layouts = new WeakMap<readonly unknown[], Layout | undefined>();

/** Nothing if the list is malformed, repeats an ID, or has a review that judges anything but an agent's work in it. */
export function layoutOf(list: unknown): Layout | undefined {
  if (!Array.isArray(list)) return undefined;
  if (!layouts.has(list)) layouts.set(list, read(list));
  return layouts.get(list);
}
