import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { tempFolder } from '../support/daemon.js';

export function git(cwd: string, args: string[], input?: string): string {
  const settings = ['user.name=t', 'user.email=t@example.org', 'protocol.file.allow=always'].flatMap((one) => [
    '-c',
    one,
  ]);
  return execFileSync('git', [...settings, ...args], { cwd, input, encoding: 'utf8', stdio: 'pipe' });
}

export function folderWith(files: Record<string, string | Buffer>): string {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export function repositoryWith(files: Record<string, string | Buffer>): string {
  const folder = folderWith(files);
  git(folder, ['init']);
  git(folder, ['add', '--all']);
  git(folder, ['commit', '--allow-empty', '-m', 'first']);
  return folder;
}

/** The live processes that have `word` among their arguments. A sandboxed command's own `$$` means nothing outside. */
export function processesWith(word: string): string[] {
  if (process.platform !== 'linux') {
    const lines = execFileSync('ps', ['-Aww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
    return lines.filter((line) => line.split(' ').includes(word));
  }
  // A small container has no `ps`.
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0').includes(word);
    } catch {
      return false;
    }
  });
}

export const PATCH = 'diff --git a/a.txt b/a.txt\n--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n';
