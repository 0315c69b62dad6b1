/** Tells the user which room a command acted in. */
import type { SocietyClient } from '../operations/client.js';
import type { Room } from '../operations/status.js';
import { tell } from './terminal/streams.js';

export function nameAmong(rooms: Room[], id: string): string {
  return rooms.find(({ room_id }) => room_id === id)?.name ?? id;
}

/** For a command that was given no room, on a node that is in several. */
export async function tellDefaultRoom(client: SocietyClient, named: string | undefined): Promise<void> {
  if (named !== undefined) return;
  const rooms = await client.listRooms();
  const used = rooms.find((room) => room.default);
  if (used && rooms.length > 1) tell(`In the default room, "${used.name}". To see the others: society-node room list`);
}
