import { createSource } from '../../research/sources/create-source.js';
import { listDocuments } from '../../research/sources/files/listing.js';
import type { SourceRecord } from '../../research/sources/record.js';
import { folderFault, requireFolder } from './sources.js';

/** The first few documents that can be read. Throws, with the remedy, if there are none. */
export async function sampleDocuments(folder: string, most: number): Promise<SourceRecord[]> {
  requireFolder(folder);
  const source = createSource('files', { path: folder, embedder: false });
  const listed = await listDocuments(folder, () => {});
  const sample: SourceRecord[] = [];
  for (const { id } of listed) {
    if (sample.length === most) break;
    const record = await source.lookup(id);
    if (record) sample.push(record);
  }
  if (sample.length > 0) return sample;

  const reasons: string[] = [];
  await source.search({ query: 'any', onSkipped: ({ id, reason }) => reasons.push(` (${id}: ${reason})`) });
  throw folderFault(folder, `has no document to read${reasons[0] ?? ''}`);
}
