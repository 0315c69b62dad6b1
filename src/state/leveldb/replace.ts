/** Puts a rebuilt store in the place of a damaged one, so that a crash at any point leaves one or the other. */
import { existsSync, renameSync } from 'node:fs';
import { open, rm } from 'node:fs/promises';
import { dirname } from 'node:path';

async function syncFolder(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const folder = await open(path, 'r');
  await folder.sync().finally(() => folder.close());
}

/** Completes a replacement that a crash stopped after the damaged folder had been set aside. */
export function finishReplacing(path: string): void {
  if (!existsSync(path) && existsSync(`${path}.rebuilt`)) renameSync(`${path}.rebuilt`, path);
}

/** `build` fills a new folder, or throws to leave things as they are. Returns where the damaged folder has gone. */
export async function replaceFolder(path: string, build: (folder: string) => Promise<void>): Promise<string> {
  const [building, built] = [`${path}.rebuilding`, `${path}.rebuilt`];
  const discard = (folder: string): Promise<void> => rm(folder, { recursive: true, force: true });
  await Promise.all([discard(building), discard(built)]);
  try {
    await build(building);
  } catch (error) {
    await discard(building);
    throw error;
  }
  renameSync(building, built);
  await syncFolder(dirname(path));
  const aside = `${path}.damaged-${new Date().toISOString().replace(/[-:.]/g, '')}`;
  renameSync(path, aside);
  finishReplacing(path);
  await syncFolder(dirname(path));
  return aside;
}
