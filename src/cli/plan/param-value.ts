/** What the text of one `--param` means. */
import { SocietyError } from '../../errors.js';
import { conformTo } from '../../input/conform.js';
import { paramCalled, typedValue } from '../../input/typed-value.js';
import { typesIn } from '../../input/user-data.js';
import type { Json } from '../../values/json.js';
import type { Params } from '../../values/params.js';
import { misfitOf, type ValueSchema } from '../../values/schema.js';
import { readProse } from '../read-text.js';
import { readDataFile } from './data-file.js';

export interface GivenParam {
  readonly name: string;
  readonly text: string;
  /** Set if the text is the path of a file that holds the value. */
  readonly isFile: boolean;
}

/** A file holds text for a parameter that takes text, and JSON or YAML for any other. */
async function valueInFile(path: string, name: string, schema: ValueSchema): Promise<Json> {
  if (typesIn(schema).has('string')) return typedValue((await readProse(path)).replace(/\n$/, ''), name, schema);
  return readDataFile(path, 'invalid_input', (data) => {
    const value = conformTo({ holds: 'data' }, data, schema) as Json;
    const misfit = misfitOf(schema, value, name);
    if (misfit) throw new SocietyError('invalid_input', misfit);
    return value;
  });
}

export async function readParam(params: Params, { name, text, isFile }: GivenParam): Promise<Json> {
  const schema = paramCalled(params, name);
  if (isFile) return valueInFile(text, name, schema);
  // Only text can start with "@", so for any other parameter that names a file, as it does for other flags.
  const types = typesIn(schema);
  const namesFile = text.startsWith('@') && types.size > 0 && !types.has('string');
  return namesFile ? valueInFile(text.slice(1), name, schema) : typedValue(text, name, schema);
}
