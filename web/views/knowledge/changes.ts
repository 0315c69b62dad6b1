import type { SocietyEvent } from '../../../src/operations/events.js';

/**
 * Whether any card may look different after an event. A withdrawal has no event of its own: it comes with a step or a
 * checkpoint of a mission, which may be a later one than the card's own.
 */
export function changesCards(event: SocietyEvent): boolean {
  if (event.type === 'step') return event.status === 'completed' && event.chain_id.startsWith('mission_');
  return ['card', 'mission', 'room', 'fork'].includes(event.type);
}
