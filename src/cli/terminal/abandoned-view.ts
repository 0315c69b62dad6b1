import type { Abandoned } from '../../operations/abandon.js';
import { shortId } from '../ids.js';
import { oneLine } from './text.js';

export function abandonedLines({ id, status, reason = '', forRoom }: Abandoned): string[] {
  return [
    `${shortId(id)} is ${status}: ${oneLine(reason)}`,
    forRoom
      ? 'It has ended for the whole room.'
      : 'It has ended on this node alone. One of its approvers, or an admin, can end it for the room.',
  ];
}
