/** A flag whose value is JSON, or `@FILE` with JSON or YAML. */
import { SocietyError } from '../errors.js';
import type { Json } from '../values/json.js';

export async function jsonFrom(name: string, flag: string): Promise<Json> {
  const [{ conformTo }, { parseJson }, { readDataFile }] = await Promise.all([
    import('../input/conform.js'),
    import('../input/json.js'),
    import('./plan/data-file.js'),
  ]);
  const plain = (data: unknown) => conformTo({ holds: 'data' }, data) as Json;
  if (flag.startsWith('@')) return readDataFile(flag.slice(1), 'invalid_input', plain);
  try {
    return plain(parseJson({ text: flag }));
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    throw new SocietyError('invalid_input', `${name}: ${error.message} Give JSON in quotes, such as '{"ok": true}'.`);
  }
}
