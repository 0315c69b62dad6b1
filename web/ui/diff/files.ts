/** A patch as the files that it changes, and a file's hunks as numbered lines. */
import { parsePatch, type StructuredPatch } from 'diff';
import { onOneLine } from './code.js';

export interface ChangedFile {
  /** After the change, unless the file was deleted. */
  path: string;
  /** What the lines do not show, such as a rename. */
  notes: string[];
  hunks: StructuredPatch['hunks'];
  added: number;
  removed: number;
  /** Its part of the patch, if that could not be parsed. */
  unparsed?: string;
}

export interface Line {
  kind: 'added' | 'removed' | 'unchanged' | 'remark';
  /** In the file as it was for a removed line, and otherwise as it is now. */
  number?: number;
  text: string;
}

export const SIGNS = { added: '+', removed: '-', unchanged: ' ', remark: '' };

/** The daemon puts a readable copy, commented out, before the binary patch of a file that is not UTF-8. */
const COMMENT = '# ';
/** No line of a hunk can start like this. `^` will not do, as it also matches after a carriage return. */
const FILE_START = /(?<=\n)(?=(?:# )?diff --git )/;
const HEADER_END = /\n(?=--- |@@ |GIT binary patch)/;
const NO_FILE = '/dev/null';
const MODES: Record<string, string> = {
  100644: 'plain file',
  100755: 'executable',
  120000: 'link',
  160000: 'submodule',
};

const pathOf = (name = ''): string => onOneLine(name.replace(/^[ab]\//, ''));
const modeOf = (mode: string): string => MODES[mode] ?? `mode ${mode}`;

function fileOf(patch: StructuredPatch): ChangedFile {
  const { oldFileName, newFileName, oldMode, newMode, hunks } = patch;
  const isDeleted = patch.isDelete || newFileName === NO_FILE;
  const notes = [
    (patch.isCreate || oldFileName === NO_FILE) && 'new',
    isDeleted && 'deleted',
    patch.isRename && `renamed from ${pathOf(oldFileName)}`,
    patch.isCopy && `copied from ${pathOf(oldFileName)}`,
    newMode && (oldMode ? `${modeOf(oldMode)} → ${modeOf(newMode)}` : newMode !== '100644' && modeOf(newMode)),
    patch.isBinary && 'binary',
  ].filter((note) => typeof note === 'string');
  const count = (sign: string): number =>
    hunks.reduce((sum, { lines }) => sum + lines.filter((line) => line[0] === sign).length, 0);
  return { path: pathOf(isDeleted ? oldFileName : newFileName), notes, hunks, added: count('+'), removed: count('-') };
}

/** The library passes over added and removed lines that stand outside a hunk, and a reviewer must not. */
function isAllIn(files: readonly ChangedFile[], part: string): boolean {
  const changes = part.match(/\n(?!--- |\+\+\+ |---?[ \r]*\n)[-+]/g)?.length ?? 0;
  return changes <= files.reduce((sum, { added, removed }) => sum + added + removed, 0);
}

function filesIn(part: string): ChangedFile[] {
  if (part.startsWith(`${COMMENT}diff --git `)) {
    const copies = filesIn(part.slice(COMMENT.length).replaceAll(`\n${COMMENT}`, '\n'));
    return copies.map((file) => ({ ...file, notes: ['not UTF-8: a readable copy of the binary change below'] }));
  }
  const [header = ''] = part.split(HEADER_END, 1);
  let named: StructuredPatch | undefined;
  try {
    // The header alone gives the exact name: the library trims the one in the line `+++`.
    if (part.startsWith('diff --git ')) [named] = parsePatch(header.replaceAll('\r', ''));
    if (named && part.startsWith('\nGIT binary patch', header.length)) return [fileOf({ ...named, isBinary: true })];
    const files = parsePatch(part).map((patch, at) => {
      const isSameName = at === 0 && named?.newFileName?.trimEnd() === patch.newFileName;
      return fileOf(
        at === 0 && named && (isSameName || patch.hunks.length === 0) ? { ...named, hunks: patch.hunks } : patch,
      );
    });
    if (files.some(({ path, hunks }) => path !== '' || hunks.length > 0) && isAllIn(files, part)) return files;
  } catch {
    // One broken part, such as a hunk that a model miscounted, must not hide the others.
  }
  return [
    { path: pathOf(named?.newFileName), notes: ['shown as it came'], hunks: [], added: 0, removed: 0, unparsed: part },
  ];
}

export const changedFiles = (patch: string): ChangedFile[] =>
  patch
    .replace(/^\ufeff/, '')
    .split(FILE_START)
    .filter((part) => part.trim() !== '')
    .flatMap(filesIn);

/** A carriage return at the end of a line is left out only if every line has one, so a change of line ends shows. */
export function linesOf({ hunks }: ChangedFile): Line[] {
  const isUnended = (line = ''): boolean => line[0] === '\\';
  const isCrlf = hunks.every(({ lines }) =>
    lines.every((line, at) => line.endsWith('\r') || isUnended(line) || isUnended(lines[at + 1])),
  );
  return hunks.flatMap(({ oldStart, newStart, lines }, at) => {
    let [before, after] = [oldStart, newStart];
    const numbered = lines.map((line): Line => {
      const text = (isCrlf ? line.replace(/\r$/, '') : line).slice(1);
      if (isUnended(line)) return { kind: 'remark', text: text.trim() };
      if (line[0] === '+') return { kind: 'added', number: after++, text };
      if (line[0] === '-') return { kind: 'removed', number: before++, text };
      before++;
      return { kind: 'unchanged', number: after++, text };
    });
    return at === 0 && newStart <= 1 ? numbered : [{ kind: 'remark', text: '⋯' } as const, ...numbered];
  });
}
