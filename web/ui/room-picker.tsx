import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Room } from '../../src/operations/status.js';
import { useDirectory } from './agent.js';

/** The chosen room's ID, once the node has answered, and a control to change it where there is a choice. */
export function useRoomPicker(): { room?: string; picker: VNode | null } {
  const rooms = useDirectory().self?.rooms ?? [];
  const [chosen, choose] = useState<string>();
  // The room that a node makes for itself is its default, and is seldom the one meant.
  const appeal = (room: Room): number =>
    4 * Number(room.room_id === chosen) + 2 * Number(room.peers > 0) + Number(room.default);
  const [best] = rooms.toSorted((a, b) => appeal(b) - appeal(a));
  const room = best?.room_id;
  const hasPeers = Boolean(best?.peers);
  // A room that empties must not be swapped for another under someone who is watching it, or filling in a form.
  useEffect(() => {
    if (hasPeers) choose(room);
  }, [room, hasPeers]);
  const picker = (
    <label class="row">
      Room
      <select value={room} onChange={({ currentTarget }) => choose(currentTarget.value)}>
        {rooms.map(({ room_id, name, kind }) => (
          <option key={room_id} value={room_id}>
            {name} ({kind})
          </option>
        ))}
      </select>
    </label>
  );
  return { room, picker: rooms.length > 1 ? picker : null };
}
