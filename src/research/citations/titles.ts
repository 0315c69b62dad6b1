import { indexTerms } from '../../search/terms.js';
import type { SourceRecord } from '../sources/record.js';
import { TITLE_MARK } from '../sources/services/retraction-marks.js';

const MIN_SHARED = 0.8;
const SUBTITLE = /(?:[:?.]\s|\s[-–—]\s|[—：]).*/s;

const termsOf = (title: string): Set<string> => new Set(indexTerms(title.replace(/<\/?\w+>/g, '')));

function areAlike(a: string, b: string): boolean {
  const [first, second] = [termsOf(a), termsOf(b)];
  const shared = [...first].filter((term) => second.has(term)).length;
  return shared >= MIN_SHARED * Math.max(first.size, second.size);
}

/** Ignores case, punctuation, a subtitle on one side only, and one word in five. A file also matches by its name. */
export function isTitleOf(given: string, { id, title }: SourceRecord): boolean {
  if (!title || id === `file:${given}` || (id.startsWith('file:') && id.endsWith(`/${given}`))) return true;
  const [cited = '', actual = ''] = [given, title].map((text) => text.replace(TITLE_MARK, ''));
  return (
    areAlike(cited, actual) ||
    areAlike(cited, actual.replace(SUBTITLE, '')) ||
    areAlike(cited.replace(SUBTITLE, ''), actual)
  );
}
