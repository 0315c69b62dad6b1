import { factsOfCommandLine } from './command-line.js';
import { factsOfNames } from './names.js';
import { factsOfOptions } from './options.js';
import { factsOfServers } from './servers.js';
import { type Surface, surfaceOf } from './surface.js';
import { factsOfTypes } from './types.js';

/** The last release's surface, and the names that its user docs showed. */
export const RELEASED_SURFACE = new URL('../../../test/compatibility/surface.txt', import.meta.url);
export const RELEASED_NAMES = new URL('../../../test/compatibility/documented.txt', import.meta.url);

/** Of this checkout. It reads types from `dist`, so build first. */
export async function presentSurface(): Promise<Surface> {
  return surfaceOf([
    ...factsOfTypes(),
    ...factsOfOptions(),
    ...factsOfNames(),
    ...(await factsOfServers()),
    ...(await factsOfCommandLine()),
  ]);
}
