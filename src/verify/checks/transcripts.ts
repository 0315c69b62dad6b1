/** An attempt's transcript is the first that its own agent signed, and stays as it is. */
import { isDeepStrictEqual } from 'node:util';
import { shortDid } from '../../identity/did.js';
import { keyOf, parseKey } from '../records.js';
import type { Chain, Check } from '../turn.js';

export function transcripts({ doc }: Chain): Check {
  return (turn) => {
    const signed = new Set<string>();
    for (const { by, intent } of turn.all('submit', 'review', 'transcript')) {
      const key = keyOf(intent);
      if (intent.type === 'transcript' && doc.attempts.get(key)?.agent !== by)
        turn.report('Attributable', `it has a transcript by ${shortDid(by)}, who did not hold the grant`, intent.step);
      if (!intent.transcript || signed.has(key) || doc.transcripts.before(key)) continue;
      signed.add(key);
      if (!isDeepStrictEqual(doc.transcripts.get(key), intent.transcript))
        turn.report('Attributable', `the doc does not hold the transcript that ${shortDid(by)} signed`, intent.step);
    }
    for (const [key, { before }] of doc.transcripts.changes) {
      const step = parseKey(key)?.step;
      if (before) turn.report('Final', 'its transcript was replaced', step);
      else if (!signed.has(key)) turn.report('Attributable', 'it has a transcript that nobody signed', step);
    }
  };
}
