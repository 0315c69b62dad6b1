import { readSavedText } from '../input/read-text.js';
import { startFaultCode } from '../node/adapters/start-fault.js';

/** A file that the user named, or stdin for `-`. */
export const readText = (path: string): Promise<string> => readSavedText(path, startFaultCode);

/** For text that means the same whichever line ends its editor uses. An artifact, such as a diff, does not. */
export async function readProse(path: string): Promise<string> {
  return (await readText(path)).replace(/\r\n?/g, '\n');
}
