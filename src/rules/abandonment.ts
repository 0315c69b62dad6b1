/** Giving up on a chain or mission whose leader is out of reach. The record is in the abandoner's own agent doc. */
import { z } from 'zod';
import { type Did, shortDid } from '../identity/did.js';
import { timeSchema } from '../protocol/commit.js';
import { LIMITS } from '../protocol/limits.js';
import type { RoomKey } from '../protocol/room.js';
import type { Standing } from './members/standing.js';

export const abandonmentRecordSchema = z.object({
  /** Stated, so that what a member gave up for itself does not end for everyone once it is made an admin. */
  for_room: z.boolean(),
  reason: z.string().max(LIMITS.reasonChars).optional(),
  at: timeSchema,
});
export type AbandonmentRecord = z.infer<typeof abandonmentRecordSchema>;

export interface Abandonment {
  readonly by: Did;
  readonly isForRoom: boolean;
  /** As it is shown, and as a leader that comes back commits it. */
  readonly reason: string;
  readonly at: number;
}

export function isEntitled(standing: Standing, did: Did, approvers: readonly Did[]): boolean {
  return standing.isAdmin(did) || standing.holdersOf(approvers).includes(did);
}

/** Removing a key must not revive what it abandoned. What it signs after its removal is cut from its log anyway. */
export function wasEverEntitled(
  { key, standing }: { readonly key: RoomKey; readonly standing: Standing },
  did: Did,
  approvers: readonly Did[],
): boolean {
  const wasAdmin = did === key.origin?.founder || standing.about(did).some(({ type }) => type === 'admin');
  return wasAdmin || standing.withSuccessors(approvers).includes(did);
}

/** The one that counts on `self`'s node: the earliest for the room, by someone entitled to that, or else its own. */
export function abandonmentAmong(
  records: readonly (readonly [Did, AbandonmentRecord])[],
  self: Did,
  mayAbandonForRoom: (did: Did) => boolean,
): Abandonment | undefined {
  const [forRoom] = records
    .filter(([by, { for_room }]) => for_room && mayAbandonForRoom(by))
    .sort(([a, one], [b, other]) => one.at - other.at || (a < b ? -1 : 1));
  const chosen = forRoom ?? records.find(([by]) => by === self);
  if (!chosen) return undefined;
  const [by, { reason, at }] = chosen;
  const text = `abandoned by ${shortDid(by)}${forRoom ? '' : ' for itself'}${reason ? `: ${reason}` : ''}`;
  return { by, isForRoom: forRoom !== undefined, reason: text.slice(0, LIMITS.reasonChars).toWellFormed(), at };
}
