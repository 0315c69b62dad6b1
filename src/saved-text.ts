import { isUtf8 } from 'node:buffer';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { SocietyError } from './errors.js';

/** A file that a person saved, read as a browser would: Windows PowerShell's `>` writes UTF-16 with a byte order mark. */
export function savedText(bytes: Uint8Array): string {
  const text = legacyHookDecode(bytes);
  if (text.includes('\ufffd') && !isUtf8(bytes))
    throw new SocietyError('invalid_input', 'it is not UTF-8 text. Save it as UTF-8');
  return text;
}
