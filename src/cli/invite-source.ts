/** Invites from a file or the environment, where neither `ps` nor a shell's history shows them. */
import { existsSync } from 'node:fs';
import { messageOf, SocietyError } from '../errors.js';
import { decodeInvite } from '../protocol/invite.js';
import { looksLikeInvite } from '../protocol/invite-text.js';
import { readText } from './read-text.js';

/** A damaged invite is refused here, where the message can say which of several it is. */
export function checkedRoom(room: string, source: string): string {
  try {
    if (looksLikeInvite(room)) decodeInvite(room);
  } catch (error) {
    throw new SocietyError('invalid_input', `${source}: ${messageOf(error)}`);
  }
  if (room.trim() !== '') return room;
  throw new SocietyError('invalid_input', `${source} is empty. Give an invite, or the name of an open room.`);
}

/** The invite in a file, or in stdin for `-`, with whatever was pasted around it. A lone line may name an open room. */
export async function readRoomFile(path: string): Promise<string> {
  if (looksLikeInvite(path) && !existsSync(path)) {
    throw new SocietyError('invalid_input', 'An invite was given where a path belongs. Name the file that holds it.');
  }
  const source = path === '-' ? 'stdin' : path;
  const text = checkedRoom((await readText(path)).trim(), source);
  if (looksLikeInvite(text) || !/[\r\n]/.test(text)) return text;
  throw new SocietyError(
    'invalid_input',
    `${source} holds no invite. Put in it what "society-node room invite" prints, or one line with an open room's name.`,
  );
}
