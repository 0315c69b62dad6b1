/** Structured output: the schema that a provider is asked to hold a model's answer to. */
import type { HeldStep } from '../../operations/shapes.js';
import { isObject } from '../../values/data.js';
import type { Json, JsonObject } from '../../values/json.js';
import { withBoundsInWords } from './tool-schema.js';

export interface ResponseFormat {
  readonly schema: JsonObject;
  /** For OpenAI's strict mode, which guarantees a fit but takes only some schemas. */
  readonly isStrict: boolean;
}

/** A step whose caller needs findings from it, and knows the schema of an answer that would serve. */
export interface StepForModel extends HeldStep {
  readonly findingsSchema?: JsonObject;
}

const STRICT_KEYWORDS = /^(type|enum|const|title|description|properties|required|additionalProperties|items|anyOf)$/;

const fieldsOf = (value: Json | undefined): JsonObject => (value !== undefined && isObject(value) ? value : {});
const listOf = (value: Json | undefined): Json[] => (Array.isArray(value) ? value : []);

/**
 * Providers close an object to the fields that it lists, unless it says otherwise. So one that requires a field which it
 * does not list is marked as open, or no answer could fit.
 */
function withExplicitObjects(schema: Json): Json {
  if (!isObject(schema)) return schema;
  const { properties, items, anyOf, required } = schema;
  const listed = Object.entries(fieldsOf(properties));
  const isOpen = listed.length === 0 || listOf(required).some((name) => !listed.some(([key]) => key === name));
  return {
    ...((properties !== undefined || required !== undefined) && { additionalProperties: isOpen }),
    ...schema,
    ...(listed.length > 0 && {
      properties: Object.fromEntries(listed.map(([key, one]) => [key, withExplicitObjects(one)])),
    }),
    ...(items !== undefined && { items: withExplicitObjects(items) }),
    ...(anyOf !== undefined && { anyOf: listOf(anyOf).map(withExplicitObjects) }),
  };
}

/** Strict mode wants a type everywhere, closed objects whose fields are all required, and few other keywords. */
function suitsStrictMode(schema: Json | undefined): boolean {
  if (schema === undefined || !isObject(schema)) return false;
  if (!Object.keys(schema).every((keyword) => STRICT_KEYWORDS.test(keyword))) return false;
  const { type, properties, required, additionalProperties, items, anyOf } = schema;
  if (type === undefined) return anyOf !== undefined && listOf(anyOf).every(suitsStrictMode);
  const isRequired = ([name, field]: [string, Json]) => listOf(required).includes(name) && suitsStrictMode(field);
  const types = [type].flat();
  if (types.includes('array') && !suitsStrictMode(items)) return false;
  return (
    !types.includes('object') ||
    (additionalProperties === false && Object.entries(fieldsOf(properties)).every(isRequired))
  );
}

/** Whether its answer may need other fields than a status, a memo and an output, such as cards or steps. */
export const asksForMore = ({ mission_id, expands, edits }: HeldStep): boolean =>
  mission_id !== undefined || Boolean(expands || edits);

/** An object with just these fields, which a model writes in this order. */
export function closed(properties: JsonObject, required: string[] = Object.keys(properties)): JsonObject {
  return { type: 'object', properties, required, additionalProperties: false };
}

/** The formats to try, in order. */
export function formatsOf(schema: JsonObject): ResponseFormat[] {
  return (suitsStrictMode(schema) ? [true, false] : [false]).map((isStrict) => ({ schema, isStrict }));
}

/**
 * The output goes inside a result, since providers want an object at the top, and since a model that is held to the bare
 * value could not say that it had failed. The status is last, so that the model does the work before it says how that went.
 */
function resultSchema(step: HeldStep, wanted: NonNullable<HeldStep['output']>, mustDeliver: boolean): JsonObject {
  const output = withExplicitObjects(withBoundsInWords(wanted) as Json);
  const fields = {
    memo: { type: 'string' },
    output: mustDeliver ? output : { anyOf: [output, { type: 'null' }] },
    status: { type: 'string', enum: ['completed', 'failed', 'needs_input'] },
  };
  return { ...closed(fields), additionalProperties: asksForMore(step) };
}

function verdictSchema({ subjects = [] }: HeldStep): JsonObject {
  const fields = {
    feedback: { type: 'string' },
    decision: { type: 'string', enum: ['approve', 'request_revision', 'reject'] },
  };
  if (subjects.length < 2) return closed(fields);
  return closed(
    { ...fields, subjects: { type: 'array', items: { type: 'string', enum: subjects } } },
    Object.keys(fields),
  );
}

/** `mustDeliver` rules out a null output, for a model that has called the step completed and given none. */
export function formatsFor(step: StepForModel, mustDeliver = false): ResponseFormat[] {
  if (step.output) return formatsOf(resultSchema(step, step.output, mustDeliver));
  if (step.kind === 'review') return formatsOf(verdictSchema(step));
  return step.findingsSchema ? formatsOf(step.findingsSchema) : [];
}
