import { shortDid } from '../../identity/did.js';
import type { Standing } from '../../rules/members/standing.js';

/** What new statements mean that their signers may not have meant, and that somebody should act on. */
export function noticesOf(before: Standing, after: Standing, room: string): string[] {
  const lapsed = [...before.removals].filter(
    ([did, removals]) => !after.isOut(did) && !removals.some((removal) => after.about(did).includes(removal)),
  );
  const notices = lapsed.map(
    ([did, [removal]]) =>
      `${did} is no longer removed from "${room}": ${shortDid(removal?.by ?? did)}, who removed it, had been removed itself. An admin can remove it again.`,
  );
  if (before.admins.length > 0 && after.admins.length === 0)
    notices.push(`"${room}" has no admin left, so nobody can replace its secret. Create a new room, and move there.`);
  return notices;
}
