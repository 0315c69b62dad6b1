import { readFileSync } from 'node:fs';
import { deflateRawSync } from 'node:zlib';
import { createSource } from '../../src/index.js';
import { passagesOf } from '../../src/research/agent/text/passages.js';
import { placeOf } from '../../src/research/citations/places.js';
import type { SourceRecord } from '../../src/research/sources/record.js';
import { folderOf } from './sources-support.js';

export const sample = (name: string): Buffer => readFileSync(new URL(`documents/${name}`, import.meta.url));

export function open(files: Parameters<typeof folderOf>[0]) {
  const path = folderOf(files);
  const source = createSource('files', { path });
  return {
    path,
    source,
    find: async (query: string) => (await source.search({ query })).map(({ id }) => id),
    async skipped() {
      const lines: string[] = [];
      await source.search({ query: 'kelp', onSkipped: ({ id, reason }) => lines.push(`${id}: ${reason}`) });
      return lines.sort();
    },
  };
}

export async function read(name: string, content: string | Buffer = sample(name)): Promise<SourceRecord> {
  const record = await open({ [name]: content }).source.lookup(name, {
    onSkipped: ({ reason }) => {
      throw new Error(`${name} was skipped: ${reason}`);
    },
  });
  if (!record) throw new Error(`${name} was not found.`);
  return record;
}

/** Everything in the record that could become a finding, with its place. */
export const placedPassages = (record: SourceRecord) =>
  passagesOf(record).map(({ text, quote }) => [text, placeOf(record, quote)]);

/** A zip archive with no checksums. `statedSize` makes it lie about every part. */
export function zipOf(parts: Record<string, string>, statedSize?: number): Buffer {
  const numbers = (bytes: 2 | 4, ...values: number[]) =>
    Buffer.concat(values.map((value) => Buffer.from(Uint32Array.of(value).buffer, 0, bytes)));
  let body = Buffer.alloc(0);
  let directory = Buffer.alloc(0);
  for (const [path, text] of Object.entries(parts)) {
    const [name, data] = [Buffer.from(path), deflateRawSync(text)];
    const sizes = numbers(4, 0, data.length, statedSize ?? Buffer.byteLength(text));
    const header = Buffer.concat([numbers(2, 20, 0, 8, 0, 0), sizes, numbers(2, name.length, 0)]);
    const rest = [numbers(2, 0, 0, 0), numbers(4, 0, body.length), name];
    directory = Buffer.concat([directory, numbers(4, 0x02014b50), numbers(2, 20), header, ...rest]);
    body = Buffer.concat([body, numbers(4, 0x04034b50), header, name, data]);
  }
  const count = Object.keys(parts).length;
  const end = [numbers(4, 0x06054b50), numbers(2, 0, 0, count, count), numbers(4, directory.length, body.length)];
  return Buffer.concat([body, directory, ...end, numbers(2, 0)]);
}
