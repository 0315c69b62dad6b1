import { posix } from 'node:path';
import { code, count, list, type Survey } from './survey.js';

const LONGEST_SHOWN = 5;

export const size: Survey = {
  id: 'size',
  title: 'Size',
  description: 'Count the files and lines of each type, and name the longest files.',
  claims({ files, skipped, stoppedAt }) {
    const types = new Map<string, { files: number; lines: number }>();
    let total = 0;
    for (const { path, lines } of files) {
      const type = posix.extname(path).toLowerCase();
      const sum = types.get(type) ?? { files: 0, lines: 0 };
      types.set(type, { files: sum.files + 1, lines: sum.lines + lines.length });
      total += lines.length;
    }
    const byType = [...types]
      .sort(([, a], [, b]) => b.lines - a.lines)
      .map(
        ([type, sum]) =>
          `${type ? code(type) : 'no extension'}: ${count(sum.lines, 'line')} in ${count(sum.files, 'file')}`,
      );
    const longest = files
      .toSorted((a, b) => b.lines.length - a.lines.length)
      .slice(0, LONGEST_SHOWN)
      .map(({ path, lines }) => `${code(path)}: ${count(lines.length, 'line')}`);
    const unread = [...skipped].map(([reason, amount]) => `${amount} ${reason}`).join(', ');
    const limit = stoppedAt
      ? ` The folder is too large to read whole, so every survey stops at ${code(stoppedAt)}.`
      : '';
    return [
      `${count(total, 'line')} in ${count(files.length, 'text file')}.${unread && ` Not read: ${unread}.`}${limit}`,
      ...list(byType),
      ...(files.length > 0 ? ['', 'The longest:', ...list(longest)] : []),
    ];
  },
};
