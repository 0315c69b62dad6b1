/** Fetches an artifact: its start for a preview, or all of it to save. */
import { makeZip } from 'client-zip';
import { imageDimensionsFromData } from 'image-dimensions';
import type { FolderEntry } from '../../../src/protocol/manifest.js';
import { artifactResponse } from '../../api/client.js';
import { plainName } from '../save.js';

export const TEXT_BYTES = 2 * 2 ** 20;
const IMAGE_BYTES = 32 * 2 ** 20;
/** A small file can hold an image that takes gigabytes to decode. */
const IMAGE_PIXELS = 50_000_000;
const LINE_END = 10;

export type Content =
  | { kind: 'text'; text: string; isWhole: boolean }
  | { kind: 'image'; image: ImageBitmap }
  | { kind: 'folder'; entries: FolderEntry[] }
  | { kind: 'none'; why: string };

type Bytes = Uint8Array<ArrayBuffer>;

/** Reads no further than the chunk for which `isEnough` holds. */
async function readUntil(body: Response['body'], isEnough: (chunk: Bytes, size: number) => boolean): Promise<Blob> {
  const reader = body?.getReader();
  const chunks: Bytes[] = [];
  for (let size = 0; reader; ) {
    const { value } = await reader.read();
    if (!value) break;
    chunks.push(value);
    size += value.length;
    if (isEnough(value, size)) break;
  }
  await reader?.cancel();
  return new Blob(chunks);
}

/** A folder comes as one line of JSON, and then its files' bytes. */
async function listingOf(body: Response['body']): Promise<{ entries: FolderEntry[]; size: number }> {
  let size = 0;
  const start = await readUntil(body, (chunk, read) => {
    size = read - chunk.length + chunk.indexOf(LINE_END) + 1;
    return chunk.includes(LINE_END);
  });
  return { entries: JSON.parse(await start.slice(0, size).text()).entries, size };
}

/** By its byte order mark, or else as UTF-8, or else as a Western code page. Nothing if it is not text. */
function textOf(bytes: Bytes, isWhole: boolean): string | undefined {
  const mark = bytes.subarray(0, 2).join();
  const encoding = { '255,254': 'utf-16le', '254,255': 'utf-16be' }[mark] ?? 'utf-8';
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: !isWhole });
  } catch {
    text = new TextDecoder('windows-1252').decode(bytes);
    if (/[^\P{Cc}\t\n\r\f]/u.test(text)) return undefined;
  }
  return text.includes('\0') ? undefined : text;
}

async function imageOf(file: Blob, isWhole: boolean, pixels: number): Promise<Content> {
  if (!isWhole || pixels > IMAGE_PIXELS) return { kind: 'none', why: 'This image is too large to preview.' };
  return createImageBitmap(file).then(
    (image) => ({ kind: 'image', image }),
    () => ({ kind: 'none', why: 'This image is damaged, or of a kind that the browser cannot read.' }),
  );
}

/** The bytes say what a file is, never its author. `textBytes` is the most text that is wanted. */
export async function contentOf(
  { cid, kind, size }: { cid: string; kind?: string; size: number },
  textBytes: number,
  signal: AbortSignal,
): Promise<Content> {
  const { body } = await artifactResponse(cid, signal);
  if (kind === 'folder') return { kind, entries: (await listingOf(body)).entries };
  const limit = Math.max(textBytes, kind && size <= IMAGE_BYTES ? size : 0);
  const file = await readUntil(body, (_, read) => read > limit);
  const bytes = new Uint8Array(await file.slice(0, textBytes).arrayBuffer());
  const image = imageDimensionsFromData(bytes);
  const isWhole = file.size <= textBytes;
  const text = textOf(bytes, isWhole);
  if (text !== undefined) return { kind: 'text', text, isWhole };
  if (image) return imageOf(file, file.size <= limit, image.width * image.height);
  return { kind: 'none', why: 'There is no preview of this kind of file.' };
}

export const fileOf = async (cid: string): Promise<Blob> => (await artifactResponse(cid)).blob();

export async function zipOf(cid: string): Promise<Blob> {
  const folder = await fileOf(cid);
  const listing = await listingOf(folder.stream());
  let at = listing.size;
  function* files() {
    for (const { path, size, executable } of listing.entries) {
      const name = path.split('/').map(plainName).join('/');
      if (size === undefined) yield { name };
      else yield { name, input: folder.slice(at, at + size), mode: executable ? 0o755 : 0o644 };
      at += size ?? 0;
    }
  }
  return new Response(makeZip(files())).blob();
}
