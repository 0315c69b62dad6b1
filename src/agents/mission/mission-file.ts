import { mkdir, open, readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import pLimit from 'p-limit';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { messageOf, SocietyError } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import { savedText } from '../../saved-text.js';
import { actionsSchema, isPlainObject, sessionSchema } from './options.js';
import { remainderOf, stateSchema } from './state.js';

const HEADER = { format: 'society-node/mission', version: 1 };
const pathSchema = z.object({ path: z.string().min(1, 'must not be empty') });
const savedSchema = z.object({
  mission: stateSchema,
  session: sessionSchema,
  stallPolicy: actionsSchema.partial(),
  autoPlan: z.boolean().optional(),
});
type SavedMission = z.output<typeof savedSchema>;

/** Saves are written in the order in which they were called, so an older state never replaces a newer one. */
const inOrder = pLimit(1);

/** JSON silently turns a Map into `{}` and NaN into null, and a resumed mission would go on with those. */
export function requireJson(value: unknown, path = 'session', parents: readonly unknown[] = []): void {
  if (value === null || typeof value === 'string' || typeof value === 'boolean' || Number.isFinite(value)) return;
  const isList = Array.isArray(value);
  if (parents.includes(value) || !(isList || isPlainObject(value))) {
    const remedy = 'Keep only text, finite numbers, booleans, null, lists and plain objects there, with no cycles.';
    throw new SocietyError('invalid_input', `${path}: it is not JSON data, so it cannot be copied. ${remedy}`);
  }
  for (const [key, item] of isList ? value.entries() : Object.entries(value)) {
    if (isList || item !== undefined) requireJson(item, `${path}.${key}`, [...parents, value]);
  }
}

/** Serialises before its first `await`, so the file holds a single moment of a running mission. */
export async function writeMissionFile(path: string, saved: SavedMission): Promise<void> {
  const target = resolve(parseInput(pathSchema, { path }).path);
  requireJson(saved.session);
  const text = `${JSON.stringify({ ...HEADER, ...saved }, undefined, 2)}\n`;
  await inOrder(async () => {
    const outermost = dirname((await mkdir(dirname(target), { recursive: true })) ?? target);
    await writeFileAtomic(target, text, { mode: 0o600 });
    // A new name survives a power cut only once the folder that lists it is synced. Windows cannot sync a folder.
    for (let name = target; name !== outermost && process.platform !== 'win32'; name = dirname(name)) {
      const folder = await open(dirname(name), 'r');
      await folder.sync().finally(() => folder.close());
    }
  }).catch((cause) => {
    const message = `Cannot save the mission to ${path} (${messageOf(cause)}). Check the path, space and permissions.`;
    throw new SocietyError('storage_failed', message, { cause });
  });
}

export async function readMissionFile(path: string): Promise<SavedMission> {
  const bytes = await readFile(parseInput(pathSchema, { path }).path).catch((cause: NodeJS.ErrnoException) => {
    const code = cause.code === 'ENOENT' ? 'not_found' : 'invalid_input';
    throw new SocietyError(code, `Cannot resume ${path}: ${messageOf(cause)}.`, { cause });
  });
  try {
    const data = JSON.parse(savedText(bytes));
    if (data?.format !== HEADER.format || !(data.version >= 1)) throw new Error('it has no format and version');
    if (data.version === HEADER.version) {
      const saved = parseInput(savedSchema, data);
      const { steps } = saved.mission;
      checkPlan(steps.map(({ spec }) => spec));
      checkPlan(remainderOf(steps));
      const empty = steps.find(({ progress }) => progress.status === 'done' && !progress.result);
      if (empty) throw new Error(`step "${empty.spec.step_id}" is done, but has no result`);
      return saved;
    }
  } catch (cause) {
    const fault = `it is damaged, or is not a saved mission (${messageOf(cause)})`;
    throw new SocietyError('invalid_input', `Cannot resume ${path}: ${fault}. Name a file that save() wrote.`, {
      cause,
    });
  }
  const fault = `its format is newer than ${HEADER.version}, which this release reads`;
  throw new SocietyError('unsupported_format', `Cannot resume ${path}: ${fault}. Upgrade society-node.`);
}
