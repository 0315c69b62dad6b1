/** How beats and forwarded commits name members, in a tenth of the bytes that their DIDs would take. */
import { z } from 'zod';
import type { Did } from '../identity/did.js';
import { countSchema } from './codec.js';
import { BOUNDS } from './limits.js';

const TAG_CHARS = 6;
/** A beat lists this many neighbours. A connection is known to the room if either of its ends lists it. */
const NEIGHBOURS_LISTED = 12;

/** Of two members with the same tag, one may have to get its commits by sync. */
export const memberTagOf = (did: Did): string => did.slice(-TAG_CHARS);

export const neighbourTagsSchema = z.string().max((TAG_CHARS + 1) * NEIGHBOURS_LISTED);

export function neighbourTagsOf(neighbours: ReadonlySet<Did>): string {
  return [...neighbours].slice(0, NEIGHBOURS_LISTED).map(memberTagOf).join(' ');
}

/**
 * A tree in preorder: each member's tag, and how many of the entries that follow are below it. A tag comes only once,
 * or one frame could be made to pass between two members a thousand times.
 */
export const routeSchema = z
  .array(z.tuple([z.string().max(TAG_CHARS), countSchema]))
  .max(BOUNDS.rememberedMembers)
  .refine((route) => new Set(route.map(([tag]) => tag)).size === route.length);
export type Route = z.infer<typeof routeSchema>;
