/**
 * Makes and reads the parts of A2A messages and artifacts, for the client and the server. A memo is text, an output is
 * data, and a file is bytes or a URL.
 */
import { randomUUID } from 'node:crypto';
import type { Message, Part, Role } from '@a2a-js/sdk';
import { namesIn, numbered } from '../files/free-path.js';
import { asBuffer } from '../files/streams.js';

interface Described {
  name?: string;
  mediaType?: string;
}

/** Its name and media type are as the other side gave them. `fileNameOf` makes the name safe. */
export type FilePart = Described & ({ bytes: Uint8Array; url?: undefined } | { url: string; bytes?: undefined });

function partOf(content: Part['content'], { name = '', mediaType = '' }: Described): Part {
  return { content, filename: name, mediaType, metadata: undefined };
}

export const textPart = (text: string): Part => partOf({ $case: 'text', value: text }, { mediaType: 'text/plain' });

export const dataPart = (value: unknown): Part => partOf({ $case: 'data', value }, { mediaType: 'application/json' });

export const bytesPart = ({ bytes, ...described }: Described & { bytes: Uint8Array }): Part =>
  partOf({ $case: 'raw', value: asBuffer(bytes) }, described);

export const urlPart = ({ url, ...described }: Described & { url: string }): Part =>
  partOf({ $case: 'url', value: url }, described);

/** Text that has a file's name is a file, and is left out. */
export function textOf(parts: readonly Part[], between = '\n'): string {
  return parts
    .flatMap(({ content, filename }) => (content?.$case === 'text' && !filename ? content.value : []))
    .join(between);
}

export function dataOf(parts: readonly Part[]): unknown[] {
  return parts.flatMap(({ content }): unknown[] => (content?.$case === 'data' ? [content.value] : []));
}

export function filesOf(parts: readonly Part[]): FilePart[] {
  return parts.flatMap(({ content, filename, mediaType }): FilePart[] => {
    const described = { name: filename || undefined, mediaType: mediaType || undefined };
    if (content?.$case === 'raw') return [{ ...described, bytes: content.value }];
    if (content?.$case === 'url') return [{ ...described, url: content.value }];
    return content?.$case === 'text' && filename ? [{ ...described, bytes: Buffer.from(content.value) }] : [];
  });
}

/** The last name in the given path, made safe and distinct from those in `taken`, to which it is added. */
export function fileNameOf(given: string | undefined, taken: Set<string>): string {
  const last = given?.slice(Math.max(given.lastIndexOf('/'), given.lastIndexOf('\\')) + 1);
  const [wanted] = namesIn(last || 'file') as [string];
  let name = wanted;
  for (let number = 2; taken.has(name); number++) name = numbered(wanted, number);
  taken.add(name);
  return name;
}

export function messageWith(
  role: Role,
  parts: Part[],
  { taskId = '', contextId = '' }: { taskId?: string; contextId?: string } = {},
): Message {
  const rest = { metadata: undefined, extensions: [], referenceTaskIds: [] };
  return { messageId: randomUUID(), role, parts, taskId, contextId, ...rest };
}
