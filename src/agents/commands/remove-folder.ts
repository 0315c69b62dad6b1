import { chmod, lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';

async function makeWritable(path: string): Promise<void> {
  if (!(await lstat(path)).isDirectory()) return;
  await chmod(path, 0o700);
  for (const name of await readdir(path)) await makeWritable(join(path, name));
}

/** Follows no link. Tools such as Go leave read-only folders behind, which cannot be emptied as they are. */
export async function removeFolder(path: string): Promise<void> {
  const remove = (): Promise<void> => rm(path, { recursive: true, force: true });
  await remove()
    .catch(() => makeWritable(path).then(remove))
    // What cannot be removed must not fail a step that is done, or a start. The next start tries again.
    .catch(() => {});
}
