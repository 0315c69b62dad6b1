import { SocietyError } from '../errors.js';
import { didYouMean } from '../near-names.js';
import { faultIn, parseInput } from '../operations/parse.js';
import type { Room } from '../operations/status.js';
import { OPERATIONS } from '../operations/table.js';
import { decodeInvite, looksLikeInvite } from '../protocol/invite.js';
import { conform } from './conform.js';
import { isFields } from './data.js';
import { parseDocument } from './document.js';
import { withLines } from './lines.js';
import { type Plan, planOf } from './plan.js';
import { paramCalled, typedValue } from './typed-value.js';

const roomField = OPERATIONS.summon.input.pick({ room: true });

type PastedPlan = Plan & { room?: string };

/** `summon` may join an open room by its name, so a misspelt one would publish the plan. Only a joined room will do here. */
function joinedRoom(written: unknown, rooms: readonly Room[]): string {
  const refusal = (fault: string) => faultIn(undefined, ['room'], fault);
  const { room: reference } = parseInput(roomField, conform(roomField, { room: written }));
  // An empty value is most likely an unset variable, and the default room is not what it meant.
  if (reference === undefined) throw refusal('has no value. Name a room, or remove it');
  const isInvite = looksLikeInvite(reference);
  const meant = isInvite ? decodeInvite(reference).key.id : reference.trim().normalize('NFC');
  const room = rooms.find(({ name }) => !isInvite && name === meant) ?? rooms.find(({ room_id }) => room_id === meant);
  if (room) return room.name;
  if (isInvite) throw refusal('this node is not in the room of that invite. Join it first.');
  const names = rooms.map(({ name }) => name);
  const hint = didYouMean(meant, names) || ` Its rooms are ${names.map((name) => `"${name}"`).join(', ')}.`;
  throw refusal(`this node is not in a room "${meant}".${hint} To enter another, join it.`);
}

function planIn(text: string, goal: string | undefined, rooms: readonly Room[]): PastedPlan {
  let data: unknown;
  try {
    data = parseDocument({ text });
    if (!isFields(data) || !('room' in data)) return planOf(data, goal);
    const { room, ...fields } = data;
    return { ...planOf(fields, goal), room: joinedRoom(room, rooms) };
  } catch (error) {
    if (!(error instanceof SocietyError)) throw error;
    throw new SocietyError(error.code === 'invalid_input' ? 'invalid_plan' : error.code, withLines(error, data));
  }
}

/**
 * The text of a plan file, given in a request. `goal` replaces the plan's own, and `values` are typed for its parameters.
 * Unlike a file it is for one run, so it may name one of `rooms`.
 */
export function readPastedPlan(
  text: string,
  goal?: string,
  values: Record<string, string> = {},
  rooms: readonly Room[] = [],
): PastedPlan {
  const plan = planIn(text, goal, rooms);
  const args = Object.entries(values).map(([name, typed]) => [
    name,
    typedValue(typed, name, paramCalled(plan.params ?? {}, name)),
  ]);
  return args.length > 0 ? { ...plan, args: { ...plan.args, ...Object.fromEntries(args) } } : plan;
}
