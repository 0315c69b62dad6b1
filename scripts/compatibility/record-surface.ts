/** Records what has been added to the public surface. It never records a removal. */
import { readFile, writeFile } from 'node:fs/promises';
import { SocietyError } from '../../src/errors.js';
import { runMain } from '../support/script.js';
import { presentSurface, RECORD } from './surface/present.js';
import { compare, readSurface, textOf } from './surface/surface.js';

await runMain(async () => {
  const present = await presentSurface();
  const { broken, unrecorded } = compare(readSurface(await readFile(RECORD, 'utf8')), present);
  if (broken.length > 0) {
    const lines = ['Nothing was recorded, because these would break programs. Undo them.', ...broken];
    throw new SocietyError('invalid_state', lines.join('\n  '));
  }
  await writeFile(RECORD, textOf(present));
  console.log(unrecorded.length > 0 ? unrecorded.join('\n') : 'Nothing is new.');
});
