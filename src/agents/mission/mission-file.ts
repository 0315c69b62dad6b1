import { mkdir, open, readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import pLimit from 'p-limit';
import writeFileAtomic from 'write-file-atomic';
import { z } from 'zod';
import { messageOf, SocietyError } from '../../errors.js';
import { parseInput } from '../../operations/parse.js';
import { safeParse } from '../../protocol/codec.js';
import { checkPlan } from '../../rules/chain/check-plan.js';
import { stallActionsShape } from './options.js';
import { remainderOf } from './plan.js';
import { isPlainObject, requireJson, type Session } from './session.js';
import { stateSchema } from './state.js';

const FORMAT = 'society-node/mission';
const VERSION = 1;
const OWNER_ONLY = 0o600;

const pathSchema = z.object({ path: z.string().min(1, 'must not be empty') });
const headerSchema = z.looseObject({ format: z.literal(FORMAT), version: z.int().min(1) });
const savedSchema = z.object({
  mission: stateSchema,
  session: z.custom<Session>(isPlainObject, 'must be an object'),
  stallPolicy: z.strictObject(stallActionsShape),
  autoPlan: z.boolean().optional(),
});
export type SavedMission = z.output<typeof savedSchema>;

/** Saves land in the order in which they were called, so an older state never replaces a newer one. */
const inOrder = pLimit(1);

/** It takes its copy before it first waits, so the file holds one moment of a running mission. */
export async function writeMissionFile(path: string, saved: SavedMission): Promise<void> {
  const target = resolve(parseInput(pathSchema, { path }).path);
  requireJson(saved.session);
  const text = `${JSON.stringify({ format: FORMAT, version: VERSION, ...saved }, undefined, 2)}\n`;
  await inOrder(writeDurably, target, text).catch((cause) => {
    const message = `Cannot save the mission to ${path} (${messageOf(cause)}). Check the path, space and permissions.`;
    throw new SocietyError('storage_failed', message, { cause });
  });
}

async function writeDurably(path: string, text: string): Promise<void> {
  const firstMade = await mkdir(dirname(path), { recursive: true });
  await writeFileAtomic(path, text, { mode: OWNER_ONLY });
  if (process.platform === 'win32') return;
  // A name survives a power cut only once the folder that lists it is synced.
  const outermost = dirname(firstMade ?? path);
  for (let folder = dirname(path); ; folder = dirname(folder)) {
    const handle = await open(folder, 'r');
    await handle.sync().finally(() => handle.close());
    if (folder === outermost || folder === dirname(folder)) return;
  }
}

export async function readMissionFile(path: string): Promise<SavedMission> {
  const bytes = await readFile(parseInput(pathSchema, { path }).path).catch((cause: NodeJS.ErrnoException) => {
    throw cause.code === 'ENOENT'
      ? new SocietyError('not_found', `Cannot resume ${path}: there is no such file.`)
      : new SocietyError('invalid_input', `Cannot resume ${path}: ${messageOf(cause)}.`, { cause });
  });
  const unusable = (fault: string, cause?: unknown): SocietyError =>
    new SocietyError('invalid_input', `Cannot resume ${path}: ${fault} Name a file that save() wrote.`, { cause });

  let data: unknown;
  try {
    data = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (cause) {
    throw unusable('it is damaged, or is not JSON in UTF-8.', cause);
  }
  const version = safeParse(headerSchema, data).data?.version;
  if (version === undefined) throw unusable('it is not a saved mission.');
  if (version > VERSION) {
    const fault = `it has format ${version}, and this release reads format ${VERSION}`;
    throw new SocietyError('unsupported_format', `Cannot resume ${path}: ${fault}. Upgrade society-node.`);
  }
  try {
    const saved = parseInput(savedSchema, data);
    checkPlan(saved.mission.steps.map(({ spec }) => spec));
    checkPlan(remainderOf(saved.mission.steps));
    const empty = saved.mission.steps.find(({ progress }) => progress.status === 'done' && !progress.result);
    if (empty) throw new Error(`step "${empty.spec.step_id}" is done, but has no result.`);
    return saved;
  } catch (cause) {
    throw unusable(`it is damaged: ${messageOf(cause)}`, cause);
  }
}
