/** Invites from a file, where neither `ps` nor a shell's history shows them. */
import { SocietyError } from '../errors.js';
import { looksLikeInvite } from '../protocol/invite.js';
import { readText } from './read-text.js';

/** The invite in a file, or in stdin for `-`, with whatever was pasted around it. A lone line may name an open room. */
export async function readRoomFile(path: string): Promise<string> {
  if (looksLikeInvite(path)) {
    throw new SocietyError('invalid_input', 'An invite was given where a path belongs. Name the file that holds it.');
  }
  const text = (await readText(path)).trim();
  if (looksLikeInvite(text) || /^.+$/.test(text)) return text;
  throw new SocietyError(
    'invalid_input',
    `${path === '-' ? 'stdin' : path} ${text === '' ? 'is empty' : 'holds no invite'}. ` +
      'Put in it what "society-node room invite" prints, or one line with the name of an open room.',
  );
}
