import { Refused, type Reply } from '../http/exchange.js';
import { unexpected } from '../http/service.js';
import { bareId, canonicalId, identifiers, withoutVersion } from '../ids.js';
import type { SourceRecord } from '../record.js';
import { all, type Element, rootOf, textAt, textOf } from './markup.js';
import { isWithdrawn, TITLE_MARK } from './retraction-marks.js';

function recordOf(entry: Element): SourceRecord {
  const versioned = canonicalId(textAt(entry, 'id'));
  if (!versioned) throw new Error('an entry of its reply has no ID');
  const id = withoutVersion(versioned);
  const title = textAt(entry, 'title');
  const abstract = textAt(entry, 'summary');
  const date = /^\d{4}-\d\d-\d\d/.exec(textAt(entry, 'published'))?.[0];
  return {
    ...identifiers(id, [versioned, textAt(entry, 'doi').split(/[,;]? /)[0]]),
    title,
    abstract,
    authors: all(entry, 'author/name').map(textOf),
    year: date ? Number(date.slice(0, 4)) : undefined,
    date,
    venue: textAt(entry, 'journal_ref') || undefined,
    url: `https://arxiv.org/abs/${bareId(id)}`,
    retracted: TITLE_MARK.test(title) || isWithdrawn(abstract, textAt(entry, 'comment')),
    sources: ['arxiv'],
  };
}

export function readFeed(reply: Reply): { total: number; records: SourceRecord[] } {
  const feed = rootOf(reply.text, 'feed');
  const entries = all(feed, 'entry');
  const error = entries.find((entry) => textAt(entry, 'id').includes('/api/errors'));
  if (error) throw new Refused(textAt(error, 'summary'), 'invalid_input');
  if (!feed || reply.status !== 200) throw unexpected(reply);
  return { total: Number(textAt(feed, 'totalResults')) || entries.length, records: entries.map(recordOf) };
}
