/** Tells a document's own DOI from those that it cites. */
import { extractIds } from '../../citations/extract.js';
import { bareId, DOI_START, kindOf } from '../ids.js';
import { isReferencesHeading } from './reference-lists.js';

const OPENING_CHARS = 2_000;
const LABELLED = String.raw`(?:\bdoi\b[\s:*]*|(?:https?:\/\/)?(?:dx\.)?doi\.org\/){1,2}${DOI_START}\/\S+`;
const ON_ITS_OWN = new RegExp(`^[ *_]{0,4}${LABELLED}$`, 'i');
/** As in a journal's header or footer. A sentence that cites a work goes on, or ends in punctuation. */
const BESIDE_OTHER_TEXT = new RegExp(String.raw`^${LABELLED}(?<![.,;)\]])\s|${LABELLED}(?<![.,;)\]])$`, 'i');

const doisIn = (text: string): string[] =>
  extractIds(text)
    .filter((id) => kindOf(id) === 'doi')
    .map(bareId);

export const doiIn = (field: string): string | undefined => doisIn(field)[0];

function onlyDoi(text: string, states: (line: string) => boolean): string | undefined {
  const lines = text.split('\n').map((line) => line.trim());
  const end = lines.findIndex(isReferencesHeading);
  const dois = doisIn((end < 0 ? lines : lines.slice(0, end)).filter(states).join('\n'));
  return dois.length === 1 ? dois[0] : undefined;
}

/** The one DOI that has a line to itself near the top. The last line of the opening may be cut short, so it is dropped. */
export const statedDoi = (text: string): string | undefined =>
  onlyDoi(text.slice(0, `${text}\n`.lastIndexOf('\n', OPENING_CHARS) + 1), (line) => ON_ITS_OWN.test(line));

export const doiOnFirstPage = (page: string): string | undefined =>
  onlyDoi(page, (line) => ON_ITS_OWN.test(line) || BESIDE_OTHER_TEXT.test(line));
