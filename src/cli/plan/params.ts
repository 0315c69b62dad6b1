/** `--param NAME=VALUE` and `--param NAME@FILE`. The text is read by the parameter's schema. */
import { InvalidArgumentError, Option } from 'commander';
import { SocietyError } from '../../errors.js';
import type { JsonObject } from '../../values/json.js';
import { bindParams, type Params } from '../../values/params.js';
import type { GivenParam } from './param-value.js';

export interface ParamFlags {
  param?: GivenParam[];
}

function givenParam(flag: string, earlier: GivenParam[] = []): GivenParam[] {
  const [, name, mark, text = ''] = /^([^=@]+)([=@])(.*)$/s.exec(flag) ?? [];
  if (name === undefined)
    throw new InvalidArgumentError('Give NAME=VALUE, or NAME@FILE to read the value from a file.');
  if (earlier.some((one) => one.name === name))
    throw new InvalidArgumentError(`"${name}" is given twice. Give a list as JSON, such as '${name}=["a", "b"]'.`);
  return [...earlier, { name, text, isFile: mark === '@' }];
}

export function paramOption(): Option {
  const description = "a value for one of the plan's params, or NAME@FILE to read it from a file; repeatable";
  return new Option('--param <name=value>', description).argParser(givenParam);
}

/** The values of the flags alone. Each fits its parameter. */
export async function argsFrom(params: Params = {}, given: readonly GivenParam[] = []): Promise<JsonObject> {
  const args: JsonObject = {};
  for (const one of given) {
    const { readParam } = await import('./param-value.js');
    args[one.name] = await readParam(params, one);
  }
  return args;
}

/**
 * A plan or a mission with a value for every parameter: the flag's, or else the file's, or else the default. So two
 * command lines that mean the same give the same plan.
 */
export async function withArgs<Plan extends { params?: Params; args?: JsonObject }>(
  plan: Plan,
  given: readonly GivenParam[] | undefined,
): Promise<Plan> {
  const args = { ...plan.args, ...(await argsFrom(plan.params, given)) };
  if (!plan.params) return plan;
  const missing = Object.entries(plan.params).flatMap(([name, schema]) =>
    Object.hasOwn(args, name) || Object.hasOwn(schema, 'default') ? [] : `--param ${name}=VALUE`,
  );
  if (missing.length > 0) throw new SocietyError('invalid_input', `The plan needs ${missing.join(' ')}`);
  const bound = bindParams(plan.params, args);
  if ('fault' in bound) throw new SocietyError('invalid_input', bound.fault);
  return { ...plan, args: bound.values };
}
