/** Naming and choosing rooms. */
import type { VNode } from 'preact';
import { useId, useState } from 'preact/hooks';
import type { Room } from '../../src/operations/status.js';
import { useQuery } from '../api/query.js';
import { Agent, useDirectory } from './agent.js';
import { spelt } from './prose.js';

const NAMES_SHOWN = 6;

export const useRooms = (): Room[] => useDirectory().self?.rooms ?? [];

/** How a call names a room. An open room's ID is its bare name, which means a private room if one shares that name. */
export const referenceTo = ({ kind, name, room_id }: Room): string => (kind === 'open' ? name : room_id);

/** "room lab". One that the node has left is shown by its ID. */
export function RoomName({ id }: { id: string }): VNode {
  const room = useRooms().find(({ room_id }) => room_id === id);
  return (
    <span class="muted" title={room && `${room.kind} room`}>
      room <bdi>{spelt(room?.name ?? id)}</bdi>
    </span>
  );
}

function Company({ room: { room_id, name, kind } }: { room: Room }): VNode {
  const { data } = useQuery('getPeers', {}, { on: ({ type }) => type === 'peer' || type === 'room' });
  const peers = data?.filter(({ rooms }) => rooms.includes(room_id));
  return (
    <>
      It goes to the {kind} room <strong>{spelt(name)}</strong>. {peers?.length === 0 && 'Nobody else is there now.'}
      {peers?.slice(0, NAMES_SHOWN).map(({ did }, at) => (
        <span key={did}>
          {at === 0 ? 'There now: ' : ', '}
          <Agent did={did} />
        </span>
      ))}
      {peers && peers.length > NAMES_SHOWN && ` and ${peers.length - NAMES_SHOWN} more`}
      {kind === 'open' && ' Anyone who can connect and knows its name can read it.'}
    </>
  );
}

function Options({ rooms }: { rooms: Room[] }): VNode {
  return (
    <>
      {rooms.map(({ room_id, name, kind, default: isDefault }) => (
        <option key={room_id} value={room_id}>
          {spelt(name)} ({kind}
          {isDefault && ', default'})
        </option>
      ))}
    </>
  );
}

/** A room's ID, or '' while none has been chosen, and how to change it. */
type Choice = readonly [chosen: string, choose: (room: string) => void];

interface Picked {
  room?: string;
  picker: VNode | null;
}

/**
 * For a form that writes to a room. It starts on the node's default, and with no default the person must choose.
 * `choice` keeps the room in a draft. `fixedBy` says why it cannot be changed here.
 */
export function useRoomPicker(choice?: Choice, fixedBy?: string): Picked {
  const id = useId();
  const rooms = useRooms();
  const own = useState('');
  const [chosen, choose] = choice ?? own;
  // A chosen room that has been left is not replaced by the default, since the work was not meant for that one.
  const room = rooms.find((one) => (chosen ? one.room_id === chosen : one.default));
  const picker = (
    <div class="field">
      <label for={id}>Room</label>
      <select
        id={id}
        required
        disabled={fixedBy !== undefined}
        aria-describedby={`${id}-hint`}
        value={room?.room_id ?? ''}
        onChange={({ currentTarget }) => choose(currentTarget.value)}
      >
        {!room && <option value="">Choose a room</option>}
        <Options rooms={rooms} />
      </select>
      <small id={`${id}-hint`} class="muted">
        {fixedBy} {room && <Company room={room} />}
        {!room &&
          rooms.length > 0 &&
          (chosen ? 'This node has left the chosen room.' : 'This node has no default room.')}
      </small>
    </div>
  );
  return { room: room && referenceTo(room), picker };
}

/** For a page that shows one room. With no default, it shows the first. */
export function useShownRoom([chosen, choose]: Choice): Picked {
  const rooms = useRooms();
  const shown = rooms.find(({ room_id }) => room_id === chosen) ?? rooms.find((one) => one.default) ?? rooms[0];
  if (!shown) return { picker: null };
  const room = shown.room_id;
  if (rooms.length === 1) return { room, picker: <RoomName id={room} /> };
  const picker = (
    <label class="row">
      Room
      <select value={room} onChange={({ currentTarget }) => choose(currentTarget.value)}>
        <Options rooms={rooms} />
      </select>
    </label>
  );
  return { room, picker };
}
