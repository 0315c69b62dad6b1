import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

/** The browser that `CHROMIUM` names, or else the first on the `PATH`. */
export function findChromium(): string | undefined {
  const onPath = (process.env.PATH ?? '')
    .split(delimiter)
    .flatMap((folder) => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => join(folder, name)));
  return process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
}
