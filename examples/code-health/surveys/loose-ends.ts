import { count, list, place, quote, type Survey } from './survey.js';

/** Only at the start of a comment, so that prose and code which merely mention the words do not count. */
const NOTE = /(?:^|\s)(?:\/\/|\/?\*|#|--|;|<!--) ?(?:TODO|FIXME|HACK|XXX)\b/;
const CONFLICT = /^<{7} /;

export const looseEnds: Survey = {
  id: 'loose_ends',
  title: 'Loose ends',
  description: 'Find unresolved merge conflicts, and comments that mark unfinished work.',
  claims({ files }) {
    const find = (pattern: RegExp) =>
      files.flatMap(({ path, lines }) =>
        lines.flatMap((line, at) => (pattern.test(line) ? [`${place(path, at)} ${quote(line)}`] : [])),
      );
    const [conflicts, notes] = [find(CONFLICT), find(NOTE)];
    return [
      `${count(conflicts.length, 'merge conflict')} and ${count(notes.length, 'note')} of unfinished work.`,
      ...list([...conflicts, ...notes]),
    ];
  },
};
