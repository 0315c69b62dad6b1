/** Reads the text files of a folder, in the same order for every agent, and within bounds that keep a survey short. */
import { closeSync, type Dirent, fstatSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import ignore, { type Ignore } from 'ignore';

const MAX_ENTRIES = 20_000;
const MAX_FILE_BYTES = 1024 * 1024;
const MAX_TOTAL_BYTES = 16 * MAX_FILE_BYTES;
const SNIFF_BYTES = 8_000;

/** Written by tools, so nothing in them is the project's to mend. */
const GENERATED = ['.git', 'node_modules', '.venv', '__pycache__', '*.lock', '*-lock.json', '*-lock.yaml', '*.min.*'];

export interface TextFile {
  /** From the root, with `/` between its parts. */
  path: string;
  lines: string[];
}

export interface Folder {
  root: string;
  files: TextFile[];
  /** How many entries were not read, by reason. */
  skipped: Map<string, number>;
  /** Where reading stopped, if the folder is too large. */
  stoppedAt?: string;
}

/** A `.gitignore`, and the path that its patterns start from. */
type Rules = readonly [prefix: string, patterns: Ignore];

export function readFolder(root: string): Folder {
  const folder: Folder = { root, files: [], skipped: new Map() };
  const skip = (reason: string) => void folder.skipped.set(reason, (folder.skipped.get(reason) ?? 0) + 1);
  let entriesSeen = 0;
  let bytesRead = 0;

  function visit(prefix: string, inherited: Rules[]): void {
    const entries = readdirSync(join(root, prefix), { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
    const rules = entries.some((entry) => entry.name === '.gitignore' && entry.isFile())
      ? [...inherited, rulesOf(prefix, readFileSync(join(root, prefix, '.gitignore'), 'utf8'))]
      : inherited;
    for (const entry of entries) {
      const path = prefix + entry.name;
      if (++entriesSeen > MAX_ENTRIES || bytesRead > MAX_TOTAL_BYTES) folder.stoppedAt ??= path;
      if (folder.stoppedAt !== undefined) return;
      try {
        if (!isIgnored(entry.isDirectory() ? `${path}/` : path, rules)) take(entry, path, rules);
      } catch {
        skip('unreadable');
      }
    }
  }

  function take(entry: Dirent, path: string, rules: Rules[]): void {
    if (entry.isDirectory()) {
      visit(`${path}/`, rules);
      return;
    }
    const content = entry.isFile() ? readContent(join(root, path)) : 'linked or special';
    if (typeof content === 'string') {
      skip(content);
      return;
    }
    bytesRead += content.length;
    const lines = new TextDecoder().decode(content).split(/\r?\n/);
    folder.files.push({ path, lines: lines.at(-1) === '' ? lines.slice(0, -1) : lines });
  }

  visit('', [rulesOf('', GENERATED)]);
  return folder;
}

function rulesOf(prefix: string, patterns: string | string[]): Rules {
  return [prefix, ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns)];
}

/** As in Git, the innermost file that has an opinion decides. */
function isIgnored(path: string, rules: Rules[]): boolean {
  const opinions = rules.map(([prefix, patterns]) => patterns.test(path.slice(prefix.length)));
  return opinions.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}

/** The bytes of a text file, or the reason not to read it. */
function readContent(path: string): Buffer | string {
  const file = openSync(path, 'r');
  try {
    const start = Buffer.alloc(SNIFF_BYTES);
    if (start.subarray(0, readSync(file, start, 0, SNIFF_BYTES, 0)).includes(0)) return 'binary';
    return fstatSync(file).size > MAX_FILE_BYTES ? 'over 1 MiB' : readFileSync(file);
  } finally {
    closeSync(file);
  }
}
