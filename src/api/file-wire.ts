/** A file is an HTTP body as it is. A folder is one line of JSON that lists its entries, and then its files' bytes. */
import type { IncomingHttpHeaders } from 'node:http';
import { SocietyError } from '../errors.js';
import { ByteReader, type FileStream } from '../files/streams.js';
import { parseInput } from '../operations/parse.js';
import { LIMITS } from '../protocol/limits.js';
import { listingSchema } from '../protocol/manifest.js';

export const FILE_TYPE = 'application/octet-stream';
export const FOLDER_TYPE = 'application/vnd.society.folder';
export const EXECUTABLE_HEADER = 'society-executable';
/** JSON is longer than the manifest that it comes to. */
const MAX_LISTING_BYTES = 4 * LIMITS.manifestBytes;

export interface FileBody {
  readonly headers: Record<string, string>;
  readonly body: AsyncIterable<Uint8Array>;
}

export function encodeFile({ entries, executable, bytes }: FileStream): FileBody & { listingBytes: number } {
  const listing = Buffer.from(entries ? `${JSON.stringify({ entries })}\n` : '');
  async function* body(): AsyncGenerator<Uint8Array> {
    yield listing;
    yield* bytes;
  }
  const type = { 'content-type': entries ? FOLDER_TYPE : FILE_TYPE };
  const headers = executable ? { ...type, [EXECUTABLE_HEADER]: 'true' } : type;
  return { headers, body: body(), listingBytes: listing.length };
}

function listingIn(line: Buffer | undefined): unknown {
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(line));
  } catch {
    throw new SocietyError('invalid_input', 'A folder starts with one line of JSON: {"entries": [{"path", "size"}]}.');
  }
}

export async function decodeFile(headers: IncomingHttpHeaders, body: AsyncIterable<Uint8Array>): Promise<FileStream> {
  if (!headers['content-type']?.toLowerCase().startsWith(FOLDER_TYPE))
    return { executable: headers[EXECUTABLE_HEADER] === 'true', bytes: body };
  const reader = new ByteReader(body);
  const { entries = [] } = parseInput(listingSchema, listingIn(await reader.line(MAX_LISTING_BYTES)));
  return { entries, bytes: reader.rest() };
}
