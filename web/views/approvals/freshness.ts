import type { SocietyEvent } from '../../../src/operations/events.js';

/** Who is in the room matters too, since a review waits for a person only while no worker can take it. */
export const changesInbox = ({ type }: SocietyEvent): boolean =>
  ['approval', 'question', 'queued', 'step', 'chain', 'mission', 'leader', 'peer', 'room'].includes(type);
