/** Turns a research policy as people write it into the SDK's shape. What it does not know, it leaves to the schema. */
import { isFields } from '../plan/data-file.js';

/** A year or a month means its first day. As a bare number, a year would be two seconds into 1970. */
function sinceOf(written: unknown): unknown {
  if (typeof written !== 'string' && typeof written !== 'number') return written;
  const [, year, month = '01'] = /^(\d{4})(?:-(\d\d))?$/.exec(String(written).trim()) ?? [];
  return year ? `${year}-${month}-01` : written;
}

export function researchPolicyOf(written: unknown): unknown {
  if (!isFields(written)) return written;
  const { sources, queries, since } = written;
  const names = typeof sources === 'string' ? sources.split(',') : sources;
  return {
    ...written,
    sources: Array.isArray(names) ? names.map((name) => String(name).trim().toLowerCase()) : names,
    queries: typeof queries === 'string' ? [queries] : queries,
    since: sinceOf(since),
  };
}
