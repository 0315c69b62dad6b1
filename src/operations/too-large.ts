/** An answer travels as one JSON string, and the runtime has no strings longer than about 512 MiB. */
import { SocietyError } from '../errors.js';

/** The most text that one answer may hold. It leaves room for the JSON around the text. */
export const MAX_ANSWER_BYTES = 500 * 1024 * 1024;

const LEAVE_OUT_MEMOS = 'Give maxMemoBytes, such as 65536, to leave out larger memos, and fetch each with getArtifact.';
const READ_A_PAGE = 'Give limit and after to read it a page at a time.';
export const FEWER_INPUTS = 'Have each step depend on fewer large results.';

/** `fields` are those of the operation's input. */
export function remedyAmong(fields: object): string {
  if ('maxMemoBytes' in fields) return LEAVE_OUT_MEMOS;
  return 'limit' in fields ? READ_A_PAGE : `Split the work into smaller chains. ${FEWER_INPUTS}`;
}

export function tooLargeToDeliver(what: string, remedy = LEAVE_OUT_MEMOS): SocietyError {
  return new SocietyError('too_large', `${what} is too large to deliver: the limit is 500 MiB. ${remedy}`);
}

export function isStringTooLong(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return error.message === 'Invalid string length' || ('code' in error && error.code === 'ERR_STRING_TOO_LONG');
}
