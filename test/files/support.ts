import { createCipheriv } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { hashOf } from '../../src/protocol/codec.js';

export const CHUNK = 256 * 1024;

/** The same for the same seed, and never valid text. */
export function noise(length: number, seed = 0): Buffer {
  return createCipheriv('aes-128-ctr', Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(length));
}

/** A new folder with these files. A path that ends in `/` is an empty folder, and one that ends in `.sh` is executable. */
export function folderWith(files: Record<string, string | Uint8Array> = {}): string {
  const top = mkdtempSync(join(tmpdir(), 'society-files-'));
  onTestFinished(() => rmSync(top, { recursive: true, force: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(top, `${path}x`)), { recursive: true });
    if (!path.endsWith('/')) writeFileSync(join(top, path), content, { mode: path.endsWith('.sh') ? 0o755 : 0o644 });
  }
  return top;
}

/** Each entry's kind, executable bit and hash. */
export function treeOf(top: string): Record<string, string> {
  const describe = (path: string): string => {
    const stats = statSync(path);
    return stats.isDirectory() ? 'folder' : `${stats.mode & 0o100 ? 'x' : '-'} ${hashOf(readFileSync(path))}`;
  };
  const paths = readdirSync(top, { recursive: true, encoding: 'utf8' });
  return Object.fromEntries(paths.map((path) => [path, describe(join(top, path))]));
}
