import { type Calls, roomsMeant, untilRecovered } from '../service.js';

export const recoveryCalls = {
  async recover(node, { room: named }) {
    const recovered = new Set<string>();
    for (const room of roomsMeant(node, named)) {
      await untilRecovered(node, room);
      for (const { log, state } of room.ledger.liveDocs())
        if (!state.finished && room.ledger.awaitsMembers(log)) recovered.add(log);
      for (const { head } of room.ledger.parked.all()) if (room.ledger.awaitsMembers(head.log)) recovered.add(head.log);
      await room.submit('recover');
    }
    return { recovered: [...recovered] };
  },
} satisfies Partial<Calls>;
