import type { z } from 'zod';
import { en } from 'zod/locales';
import { type ErrorCode, SocietyError } from '../errors.js';
import { nearNames } from '../near-names.js';

const ISSUES_SHOWN = 5;

/** Every copy of zod in a process shares one config, so the host program's locale would otherwise word these errors. */
const inEnglish = en().localeError;

type Issue = z.core.$ZodIssue;
type Path = readonly PropertyKey[];

export interface Fault {
  readonly path: Path;
  readonly text: string;
}

export function describeFaults(texts: readonly string[], unshown = 0): string {
  const joined = [...texts, ...(unshown > 0 ? [`and ${unshown} more`] : [])].join('; ');
  return /[.?]$/.test(joined) ? joined : `${joined}.`;
}

/** Each fault has the path of its field, so that a file's reader can name the line. */
export class InputFault extends SocietyError {
  constructor(
    code: ErrorCode,
    readonly faults: readonly Fault[],
    readonly unshown = 0,
  ) {
    super(
      code,
      describeFaults(
        faults.map(({ text }) => text),
        unshown,
      ),
    );
  }
}

/** For the unknown fields of an object, the names that its schema has. Only an error map is shown the schema. */
const knownFields = new WeakMap<readonly string[], string[]>();

const wordIssue: z.core.$ZodErrorMap = (issue) => {
  if (issue.code === 'unrecognized_keys')
    knownFields.set(issue.keys, Object.keys((issue.inst as z.ZodObject | undefined)?.shape ?? {}));
  if ((issue.code === 'too_small' || issue.code === 'too_big') && issue.origin === 'number') {
    return issue.code === 'too_small'
      ? `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`
      : `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}`;
  }
  return inEnglish(issue);
};

function quote(value: unknown): string {
  const text = typeof value === 'object' && value !== null ? (Array.isArray(value) ? 'a list' : 'an object') : value;
  return typeof value === 'string' ? JSON.stringify(value.slice(0, 80)) : String(text);
}

function unknownField(key: string, { keys, path }: z.core.$ZodIssueUnrecognizedKeys): string {
  const known = knownFields.get(keys) ?? [];
  const slips = nearNames(key.slice(0, 80), known);
  const near = slips.length > 0 ? slips : known.filter((name) => name.split('_').includes(key));
  // Mission fields are in camelCase and step fields in snake_case, so people confuse the two.
  const style = path[0] === 'steps' && /[a-z][A-Z]/.test(key) ? " (a step's fields are in snake_case)" : '';
  return `unknown field ${quote(key)}${style}${near.length > 0 ? ` (did you mean ${near.map(quote).join(' or ')}?)` : ''}`;
}

function faultOf(issue: Issue): string {
  switch (issue.code) {
    case 'invalid_value':
      return `${issue.input === undefined ? 'is required' : `${quote(issue.input)} is unknown`}; use one of ${issue.values.join(', ')}`;
    case 'invalid_type':
      if (issue.input === undefined) return 'is required';
      return `expected ${issue.expected === 'int' ? 'a whole number' : issue.expected}, got ${quote(issue.input)}`;
    default:
      return issue.message;
  }
}

type Written = { step_id?: unknown; steps?: unknown } | null | undefined;

/** People know a step by its ID, not by its index. */
function placeOf(path: Path, input: unknown, idOf = (id: unknown) => id): string[] {
  let step = input as Written;
  let ids: string[] = [];
  let name = '';
  let at = 0;
  for (; path[at] === 'steps' && typeof path[at + 1] === 'number'; at += 2) {
    const index = path[at + 1] as number;
    step = (Array.isArray(step?.steps) ? step.steps[index] : step?.steps) as Written;
    const id = idOf(step?.step_id);
    const isNamed = (typeof id === 'string' && id !== '') || typeof id === 'number';
    ids = [...ids, isNamed ? String(id) : `#${index + 1}`];
    name = isNamed ? `step ${quote(ids.join('/'))}` : `step number ${index + 1}${name && ` of ${name}`}`;
  }
  return [name, path.slice(at).join('.')].filter(Boolean);
}

/** One fault in a field of `input`. `idOf` reads a step's ID from input that is not yet plain data. */
export function faultIn(input: unknown, path: Path, message: string, idOf?: (id: unknown) => unknown): InputFault {
  const text = [...placeOf(path, input, idOf), message].join(': ');
  return new InputFault(path[0] === 'steps' ? 'invalid_plan' : 'invalid_input', [{ path, text }]);
}

function faultsOf(issue: Issue, input: unknown): Fault[] {
  const textOf = (message: string): string => [...placeOf(issue.path, input), message].join(': ');
  if (issue.code !== 'unrecognized_keys') return [{ path: issue.path, text: textOf(faultOf(issue)) }];
  const shown = issue.keys.slice(0, ISSUES_SHOWN);
  return shown.map((key) => ({ path: [...issue.path, key], text: textOf(unknownField(key, issue)) }));
}

/** The faults that a union has as its one alternative of the right type, since its own message names no field. */
function withinUnion(issue: Issue): Issue[] {
  if (issue.code !== 'invalid_union') return [issue];
  const isOtherType = ({ code, path }: Issue): boolean =>
    path.length === 0 && (code === 'invalid_type' || code === 'invalid_value');
  const [meant, another] = issue.errors.filter((issues) => !issues.every(isOtherType));
  return meant && !another ? meant.map((inner) => ({ ...inner, path: [...issue.path, ...inner.path] })) : [issue];
}

/** Zod compares the `length` of any value with a bound, and throws if that is an object with a field called `toString`. */
function safeParse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.ZodSafeParseResult<z.output<Schema>> {
  try {
    return schema.safeParse(input, { reportInput: true, error: wordIssue });
  } catch (cause) {
    // Groups are read by recursion, which runs out of stack before their depth can be checked.
    if (cause instanceof RangeError)
      throw new SocietyError('invalid_input', 'The input is nested too deeply.', { cause });
    if (!(cause instanceof TypeError)) throw cause;
    throw new SocietyError('invalid_input', `A field has a value of the wrong type: ${cause.message}.`, { cause });
  }
}

/** Validates what a caller gave, and names each field at fault. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = safeParse(schema, input);
  if (parsed.success) return parsed.data;

  // A misspelt field is also a missing one, and the misspelling is the more useful to hear of first.
  const issues = parsed.error.issues
    .flatMap(withinUnion)
    .toSorted((a, b) => Number(b.code === 'unrecognized_keys') - Number(a.code === 'unrecognized_keys'));
  const faults = issues
    .slice(0, ISSUES_SHOWN)
    .flatMap((issue) => faultsOf(issue, input))
    .slice(0, ISSUES_SHOWN);
  const count = issues.reduce((sum, issue) => sum + (issue.code === 'unrecognized_keys' ? issue.keys.length : 1), 0);

  const inPlan = issues.filter(({ path }) => path[0] === 'steps');
  const isTooLong = inPlan.some(({ code, path }) => code === 'too_big' && path.length === 1);
  const code = isTooLong ? 'too_large' : inPlan.length > 0 ? 'invalid_plan' : 'invalid_input';
  throw new InputFault(code, faults, count - faults.length);
}
