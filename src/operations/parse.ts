import type { z } from 'zod';
import { en } from 'zod/locales';
import { SocietyError } from '../errors.js';

const ISSUES_SHOWN = 5;

/** Every copy of zod in a process shares one config, so the host program's locale would otherwise word these errors. */
const inEnglish = en().localeError;

type Issue = z.core.$ZodIssue;

function quote(value: unknown): string {
  const text = typeof value === 'object' && value !== null ? (Array.isArray(value) ? 'a list' : 'an object') : value;
  return typeof value === 'string' ? JSON.stringify(value.slice(0, 80)) : String(text);
}

function faultOf(issue: Issue): string {
  switch (issue.code) {
    case 'unrecognized_keys': {
      // Mission fields are in camelCase and step fields in snake_case, so people confuse the two.
      const isCamelInStep = issue.path[0] === 'steps' && issue.keys.some((key) => /[a-z][A-Z]/.test(key));
      return `unknown field ${issue.keys.map(quote).join(', ')}${isCamelInStep ? " (a step's fields are in snake_case)" : ''}`;
    }
    case 'invalid_value':
      return `${issue.input === undefined ? 'is required' : `${quote(issue.input)} is unknown`}; use one of ${issue.values.join(', ')}`;
    case 'invalid_type':
      if (issue.input === undefined) return 'is required';
      return `expected ${issue.expected === 'int' ? 'a whole number' : issue.expected}, got ${quote(issue.input)}`;
    default:
      return issue.message;
  }
}

/** People know a step by its ID, not by its index. */
function placeOf(path: PropertyKey[], input: unknown): string[] {
  const [field, index, ...rest] = path;
  if (field !== 'steps' || typeof index !== 'number') return [path.join('.')];
  const id = (input as { steps: ({ step_id?: unknown } | null)[] }).steps[index]?.step_id;
  const isNamed = (typeof id === 'string' && id !== '') || typeof id === 'number';
  return [isNamed ? `step ${quote(String(id))}` : `step number ${index + 1}`, rest.join('.')];
}

/** Zod compares the `length` of any value with a bound, and throws if that is an object with a field called `toString`. */
function safeParse<Schema extends z.ZodType>(schema: Schema, input: unknown): z.ZodSafeParseResult<z.output<Schema>> {
  try {
    return schema.safeParse(input, { reportInput: true, error: inEnglish });
  } catch (cause) {
    if (!(cause instanceof TypeError)) throw cause;
    throw new SocietyError('invalid_input', `A field has a value of the wrong type: ${cause.message}.`, { cause });
  }
}

/** Validates what a caller gave, and names each field at fault. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const parsed = safeParse(schema, input);
  if (parsed.success) return parsed.data;

  // A misspelt field is also a missing one, and the misspelling is the more useful to hear of first.
  const issues = parsed.error.issues.toSorted(
    (a, b) => Number(b.code === 'unrecognized_keys') - Number(a.code === 'unrecognized_keys'),
  );
  const lines = issues
    .slice(0, ISSUES_SHOWN)
    .map((issue) => [...placeOf(issue.path, input), faultOf(issue)].filter(Boolean).join(': '));
  if (issues.length > ISSUES_SHOWN) lines.push(`and ${issues.length - ISSUES_SHOWN} more`);

  const inPlan = issues.filter(({ path }) => path[0] === 'steps');
  const isTooLong = inPlan.some(({ code, path }) => code === 'too_big' && path.length === 1);
  const code = isTooLong ? 'too_large' : inPlan.length > 0 ? 'invalid_plan' : 'invalid_input';
  throw new SocietyError(code, `${lines.join('; ')}.`);
}
