/** A model spends money and runs tools for whoever sends it a step, and anyone may be in an open room. */
import { SocietyError } from '../../errors.js';
import type { Engine, WorkHandler } from '../../operations/engine.js';
import type { Room } from '../../operations/status.js';

/** A property, which the client copies when it wraps a handler. */
const NEEDS_TRUST = Symbol('needs trust');

export function needingTrust(handler: WorkHandler): WorkHandler {
  return Object.assign(handler, { [NEEDS_TRUST]: true });
}

function refuseOpen(rooms: Room[]): void {
  const open = rooms.find(({ kind }) => kind === 'open');
  if (!open) return;
  const remedy = "Say whose steps it may run with trust: [DID] or trust: 'anyone', or use a private room.";
  throw new SocietyError(
    'not_authorized',
    `"${open.name}" is an open room, and a model runs what it is sent. ${remedy}`,
  );
}

/** For a node with no `trust`: a model cannot start work in an open room, nor run steps from one joined later. */
export async function guardingOpenRooms(engine: Engine): Promise<Engine> {
  const listRooms = (): Promise<Room[]> => engine.call('listRooms', {});
  // `work` is synchronous, so it uses the list of rooms that was last read.
  let rooms = await listRooms();
  return {
    did: engine.did,
    get addresses() {
      return engine.addresses;
    },
    get files() {
      return engine.files;
    },
    subscribe: (listener, onEnd) => engine.subscribe(listener, onEnd),
    close: () => engine.close(),
    async call(name, input, options) {
      const output = await engine.call(name, input, options);
      if (name === 'joinRoom' || name === 'leaveRoom') rooms = await listRooms();
      return output;
    },
    work(handler, options) {
      if (!(NEEDS_TRUST in handler)) return engine.work(handler, options);
      refuseOpen(rooms);
      return engine.work(async (step, context) => {
        refuseOpen((await listRooms()).filter(({ room_id }) => room_id === step.room_id));
        return handler(step, context);
      }, options);
    },
  };
}
