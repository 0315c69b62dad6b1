import { distance } from 'fastest-levenshtein';

const MOST_SUGGESTIONS = 3;

/** The known names that `given` may be a slip for, nearest first. Case is ignored. */
export function nearNames(given: string, known: Iterable<string>): string[] {
  // Two letters that changed places count as two edits, and that is the commonest slip.
  const mostEdits = given.length < 4 ? 1 : Math.max(2, Math.floor(given.length / 4));
  return [...new Set(known)]
    .map((name) => ({ name, edits: distance(given.toLowerCase(), name.toLowerCase()) }))
    .filter(({ edits }) => edits <= mostEdits)
    .sort((a, b) => a.edits - b.edits)
    .slice(0, MOST_SUGGESTIONS)
    .map(({ name }) => name);
}

/** A sentence to append to a refusal, with its leading space, or nothing if no known name is near. */
export function didYouMean(given: string, known: Iterable<string>): string {
  const near = nearNames(given, known).map((name) => JSON.stringify(name));
  return near.length === 0 ? '' : ` Did you mean ${near.join(' or ')}?`;
}
