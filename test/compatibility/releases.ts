import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const FOLDER = fileURLToPath(new URL('releases', import.meta.url));

/** What each release wrote. Open only a copy of a home: LevelDB writes to whatever it opens. */
export const RELEASES = readdirSync(FOLDER, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => ({ version: name, folder: join(FOLDER, name) }));
