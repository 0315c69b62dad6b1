/** Giving up on a chain or mission whose leader is out of reach. The record is in the abandoner's own agent doc. */
import { z } from 'zod';
import { type Did, shortDid } from '../identity/did.js';
import { timeSchema } from '../protocol/commit.js';
import { LIMITS } from '../protocol/limits.js';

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
