/** What the user's cache holds, for `models`, `research` and `doctor`. */
import type { Finding } from '../../operations/rooms.js';
import { bytesOf, LOCAL_MODELS, type LocalModel, megabytes } from '../../research/meaning/catalogue.js';
import { type FileState, folderOf, stateOf } from '../../research/meaning/store.js';
import { table } from '../terminal/table.js';

export interface ListedModel extends Omit<LocalModel, 'files'> {
  readonly state: FileState;
  readonly bytes: number;
  readonly folder: string;
}

async function listed(model: LocalModel): Promise<ListedModel> {
  const { files, ...about } = model;
  const states = await Promise.all(files.map((file) => stateOf(model, file)));
  const state = (['damaged', 'missing'] as const).find((fault) => states.includes(fault)) ?? 'ready';
  return { ...about, state, bytes: bytesOf(files), folder: folderOf(model) };
}

export const listModels = (models = LOCAL_MODELS): Promise<ListedModel[]> => Promise.all(models.map(listed));

export function modelLines(models: readonly ListedModel[]): string[] {
  const rows = models.map((one) => [one.role, one.repository, megabytes(one.bytes), one.licence, one.state]);
  return table(rows, ['ROLE', 'MODEL', 'SIZE', 'LICENCE', 'STATE']);
}

/** A node works without the models, so only damage is worth a warning. */
export async function modelsFinding(): Promise<Finding> {
  const models = await listModels();
  const states = models.map(({ role, state }) => `the ${role} is ${state === 'missing' ? 'not downloaded' : state}`);
  return {
    level: models.some(({ state }) => state === 'damaged') ? 'warning' : 'ok',
    code: 'local_models',
    message: `Local models: ${states.join(', and ')}.`,
    ...(models.some(({ state }) => state !== 'ready') && {
      remedy: 'To search and judge by meaning, run: society-node models pull',
    }),
  };
}
