/** A folder with a cache of its own, and a small embedder that knows a few synonyms. */
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { onTestFinished, vi } from 'vitest';
import { createSource } from '../../src/research/sources/create-source.js';
import type { SearchRequest } from '../../src/research/sources/record.js';
import { folderOf } from './sources-support.js';

const DIMENSIONS = 1_024;
const SYNONYMS: Record<string, string> = { seaweed: 'kelp', automobile: 'car' };

/** `shared` is the similarity of texts that have no word in common, which is high under some real models. */
export function wordEmbedder({ id = 'words', shared = 0, onCall = () => {} } = {}) {
  const texts: string[] = [];
  function vectorOf(text: string): Float32Array {
    const counts = new Float32Array(DIMENSIONS);
    for (const word of text.toLowerCase().match(/\w{3,}/g) ?? []) {
      const at = 1 + (crc32(SYNONYMS[word] ?? word) % (DIMENSIONS - 1));
      counts[at] = (counts[at] ?? 0) + 1;
    }
    const scale = Math.sqrt(1 - shared) / Math.hypot(...counts);
    return counts.map((count, at) => (at === 0 ? Math.sqrt(shared) : count * scale));
  }
  const doEmbed = async ({ values }: { values: string[] }) => {
    onCall();
    texts.push(...values);
    return { embeddings: values.map((text) => [...vectorOf(text)]), warnings: [] };
  };
  const limits = { maxEmbeddingsPerCall: 64, supportsParallelCalls: false };
  return { specificationVersion: 'v3' as const, provider: 'test', modelId: id, ...limits, doEmbed, texts };
}

export function ownCache(path = folderOf({})): string {
  vi.stubEnv('XDG_CACHE_HOME', path);
  onTestFinished(() => void vi.unstubAllEnvs());
  return path;
}

/** Sources share only the disk, so a new one stands for a new process. */
export function finder(path: string, embedder?: ReturnType<typeof wordEmbedder>) {
  const source = createSource('files', { path, embedder });
  return async (query: string, more: Partial<SearchRequest> = {}) =>
    (await source.search({ query, ...more })).map(({ id }) => id.slice('file:'.length));
}

export const pathsIn = (folder: string): string[] =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' }).map((name) => join(folder, name));

export const filesIn = (folder: string): string[] =>
  pathsIn(folder).filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());

export const notes = (count: number): Record<string, string> =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`n${n}.txt`, `Entry number${n}`]));
