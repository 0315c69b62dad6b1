import type { SocietyEvent } from '../../../src/operations/events.js';
import type { Output } from '../../api/client.js';
import { type Query, useQuery } from '../../api/query.js';
import { changesCards } from '../knowledge/changes.js';

/** A mission's report, kept up to date. With no `cycle` it is of the mission as it stands. */
export function useReport(id: string, cycle?: number): Query<Output<'getMissionReport'>> {
  const on = (event: SocietyEvent): boolean =>
    changesCards(event) || (event.type === 'step' && event.chain_id.startsWith(`${id}.`));
  return useQuery('getMissionReport', { id, cycle, passageLinks: true }, { on });
}
