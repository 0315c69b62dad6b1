/**
 * Reads the answer to a step that has a schema, or that expands. Its data may be the bare JSON value, or the `output` and
 * `steps` of a result. A value is taken exactly as it was written: no type is converted to make it fit.
 */
import type { HeldStep, StepResult } from '../../operations/shapes.js';
import { isObject } from '../../values/data.js';
import type { Json, JsonObject } from '../../values/json.js';
import { misfitOf, type ValueSchema } from '../../values/schema.js';
import { cut } from '../cutting.js';
import { failureOf, REASONS, RESULT_NAMES, saysFailed } from './failure.js';
import { MARK, marked } from './forms.js';
import { lastValuesIn, type Printed, textAround } from './json-values.js';
import { Answer, type Found } from './objects.js';
import { readResult, resultOf } from './result.js';

const QUOTED_CHARS = 300;
const IF_OUTPUT = `If that is the output, name its fields in the step's schema, or end with:\n${marked('{"output": VALUE}')}`;

/** Reads what an answer says besides its data. */
export type ProseReader = (answer: Answer, step: HeldStep) => StepResult | string;

const asResult = (read: StepResult | string): StepResult => (typeof read === 'string' ? { memo: read } : read);
const fits = (schema: ValueSchema, value: Json): boolean => misfitOf(schema, value, 'output') === undefined;
const listOf = (value: Json | undefined): Json[] => (value === undefined ? [] : Array.isArray(value) ? value : [value]);

/** The schema, and those that it is a choice or a combination of. */
function branchesOf(schema: Json): JsonObject[] {
  if (!isObject(schema)) return [];
  return [schema, ...[schema.anyOf, schema.oneOf, schema.allOf].flatMap(listOf).flatMap(branchesOf)];
}

/** The fields that the schema names at its top. */
export function declaredIn(schema: ValueSchema): Set<Json> {
  const namesOf = ({ properties = {}, required }: JsonObject) => [
    ...(isObject(properties) ? Object.keys(properties) : []),
    ...listOf(required),
  ];
  return new Set(branchesOf(schema).flatMap(namesOf));
}

/** A program prints a string without quotes. One from a fixed list may also follow other lines. */
function unquotedString(schema: ValueSchema, text: string): string | undefined {
  const branches = branchesOf(schema);
  const lastLine = text.slice(text.lastIndexOf('\n') + 1).trim();
  if (branches.some((one) => [...listOf(one.enum), one.const].includes(lastLine))) return lastLine;
  return branches.some(({ type }) => listOf(type).includes('string')) && fits(schema, text) ? text : undefined;
}

function objectOf({ text }: Printed): [Answer, Found] | undefined {
  const answer = new Answer(text);
  const [found] = text.startsWith('{') ? answer.objects() : [];
  return found && [answer, found];
}

/** A `status` or an `error` is data only if the schema asks for it. Otherwise it may be the agent's own failure. */
function failureIn(printed: Printed, schema: ValueSchema): StepResult | undefined {
  const [answer, found] = objectOf(printed) ?? [];
  if (!answer || !found) return undefined;
  const declared = fits(schema, printed.value as Json) ? declaredIn(schema) : new Set();
  const others = found.members.filter(({ key, value }) => !declared.has(key) && !/^[\d.-]+$/.test(value));
  // Such as a status that the schema allows, with a memo that says why the step itself has failed.
  const isExplained =
    others.some(({ key }) => REASONS.includes(key)) &&
    found.members.every(({ key }) => [...RESULT_NAMES, ...REASONS].includes(key));
  if (!saysFailed(answer, isExplained ? found : { ...found, members: others })) return undefined;
  const failure = failureOf(answer, found, '');
  return fits(schema, printed.value as Json) ? { ...failure, memo: `${failure.memo}\n\n${IF_OUTPUT}` } : failure;
}

/** Whether it is a result, or a wrapper's count of usage, and not the bare value. */
function isResult({ value, isMarked }: Printed, schema: ValueSchema, followsValue: boolean): boolean {
  if (value === undefined || !isObject(value)) return false;
  const keys = Object.keys(value);
  if (isMarked && 'output' in value) return true;
  if (keys.length === 0 || !keys.every((key) => RESULT_NAMES.includes(key))) return false;
  if (isMarked || !fits(schema, value)) return true;
  const declared = declaredIn(schema);
  if (keys.every((key) => declared.has(key))) return false;
  if (value.status === 'completed' && !declared.has('status')) return true;
  if (value.output !== undefined && !declared.has('output'))
    return isObject(value.output) || fits(schema, value.output);
  return followsValue && keys.every((key) => key === 'cost' || key === 'tokens');
}

function fieldsIn(printed: Printed): StepResult {
  const [answer, found] = objectOf(printed) as [Answer, Found];
  return saysFailed(answer, found) ? failureOf(answer, found, '') : resultOf(answer, found);
}

/** The text around the data is the memo, and a failure there outweighs the data. */
function withProse(data: StepResult, prose: StepResult): StepResult {
  if (prose.status === 'failed' && data.status !== 'failed') return prose;
  const artifacts = [...(prose.artifacts ?? []), ...(data.artifacts ?? [])];
  return { ...prose, ...data, artifacts, memo: [...new Set([prose.memo, data.memo])].filter(Boolean).join('\n\n') };
}

function noOutput(text: string, last: Printed | undefined): Error {
  if (last && last.value === undefined) {
    const quoted = cut(last.text, QUOTED_CHARS);
    return new Error(`The output is not valid JSON, breaks off, or is nested too deeply: ${quoted}`);
  }
  return new Error(
    `The answer has no output, and the step has a schema for one. End with the JSON value on lines of its own, or with a ${MARK} block that has "output". ` +
      `It ended: ${JSON.stringify(text.slice(-QUOTED_CHARS))}`,
  );
}

/** Throws if there is no output. One that does not fit is returned, and refused when it is submitted. */
export function readOutput(
  text: string,
  step: HeldStep,
  schema: ValueSchema,
  readProse: ProseReader = readResult,
): StepResult {
  const proseAround = (...values: Printed[]) => asResult(readProse(new Answer(textAround(text, ...values)), step));
  const [last, before] = lastValuesIn(text);
  const report = last && isResult(last, schema, before !== undefined) ? [last] : [];
  const fields = report[0] ? fieldsIn(report[0]) : {};
  if (fields.status === 'failed' || fields.output !== undefined) return withProse(fields, proseAround(...report));

  const bare = report[0] ? before : last;
  const isFitting = bare?.value !== undefined && fits(schema, bare.value);
  if (bare?.value !== undefined) {
    const failure = failureIn(bare, schema);
    const data = failure ?? (isFitting && { output: bare.value });
    if (data) return withProse({ ...fields, ...data }, proseAround(...report, bare));
  }
  // The result may be inside a sentence, or need repair.
  const whole = withProse(fields, proseAround(...report));
  if (whole.status === 'failed' || whole.output !== undefined) return whole;
  const string = unquotedString(schema, whole.memo ?? '');
  if (string !== undefined) return { ...whole, output: string };
  if (bare?.value === undefined) throw noOutput(text, bare);
  return { ...whole, output: bare.value };
}

/** The text with a bare list of steps at its end put into a result. */
export function withStepsMarked(text: string): string {
  const [last] = lastValuesIn(text);
  const isStep = (item: Json): boolean => isObject(item) && 'step_id' in item;
  if (!Array.isArray(last?.value) || !last.value.some(isStep)) return text;
  return `${textAround(text, last)}\n\n${marked(`{"steps": ${last.text}}`)}`;
}
