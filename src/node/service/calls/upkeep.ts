import type { StuckWork } from '../../../operations/upkeep.js';
import { waitsForPerson } from '../../../rules/chain/questions.js';
import { stuckWork } from '../../../views/stuck.js';
import { twinWarning } from '../../../views/twins.js';
import type { Room } from '../../room.js';
import type { Calls, Service } from '../service.js';

const CHECK_MS = 50;

/** A step that waits for a person may wait for days, and a result for an absent leader is safe once it is queued. */
function undeliveredIn({ attempts, outbox }: Room): number {
  const working = attempts.running.filter(
    ({ doc, node, signal }) => !signal.aborted && !waitsForPerson(doc.state, node),
  );
  return working.length + outbox.resultsUnderWay;
}

export function stuckIn({ rooms, clock, self }: Service): StuckWork[] {
  const { senior } = self.twins;
  const stuck = rooms.all.flatMap((room) => stuckWork(room, clock.now()));
  // The usual remedy for a recovery is no use while another copy runs.
  return stuck.map((work) =>
    senior && work.reason === 'recovering' ? { ...work, detail: twinWarning(senior).message } : work,
  );
}

export const upkeepCalls = {
  async drain({ slots, rooms, clock, watch }, { timeoutMs = Number.POSITIVE_INFINITY }, { signal }) {
    const deadline = clock.monotonic() + timeoutMs;
    slots.isDraining = true;
    for (;;) {
      // Going through each loop tells the leaders, and lets a result that was just posted reach the outbox.
      await Promise.all(rooms.all.map((room) => room.submit('offer')));
      const count = (): number => rooms.all.reduce((sum, room) => sum + undeliveredIn(room), 0);
      if (count() === 0 || clock.monotonic() >= deadline) return { running: count() };
      while (count() > 0 && clock.monotonic() < deadline) await watch.pause(CHECK_MS, signal);
    }
  },
} satisfies Partial<Calls>;
