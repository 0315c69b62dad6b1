import type { Warning } from '../operations/shapes.js';

/** What to tell the owner of a node that no member of `room` has yet confirmed. It holds with no unfinished work too. */
export function restoredWarning(room: string): Warning {
  return {
    code: 'recovering',
    message: `This node was restored, copied or repaired, and may lack work in "${room}" until it meets a member.`,
    remedy: 'Start a member, or name one with --peer. If none will come back, run: society-node recover --alone',
  };
}
