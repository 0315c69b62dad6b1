import { isFields } from './data.js';
import { momentOf } from './schedule.js';

/** In `since`, a year or a month means its first day. As a bare number, a year would be two seconds into 1970. */
export function researchPolicyOf(written: unknown): unknown {
  if (!isFields(written) || !['string', 'number'].includes(typeof written.since)) return written;
  const [, year, month = '01'] = /^(\d{4})(?:-(\d\d))?$/.exec(String(written.since).trim()) ?? [];
  return { ...written, since: year ? `${year}-${month}-01` : momentOf(written.since) };
}
