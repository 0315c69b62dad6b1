/** What a node does while another copy of it runs: it tells its owner, keeps asking, and stays out of the other's way. */
import { SocietyError } from '../../errors.js';
import { twinWarning } from '../../views/twins.js';
import type { Room } from '../room.js';
import type { Host } from '../room-loop.js';
import type { PausableNetwork } from '../shared/pausable-network.js';
import { Alarm } from '../shared/timers.js';
import { TWIN_SILENCE_MS } from '../shared/twins.js';
import { TOPICS } from '../shared/watch.js';

const CHECK_MS = 500;
/** A large room's beats are too rare to tell that a twin is still there. */
const BEAT_MS = 3_000;

export class TwinWatch {
  readonly #alarm: Alarm;
  readonly #inReachSince = new Map<string, number>();
  #reported = new Set<string>();
  #wasHeld = false;
  #beatAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly host: Host,
    private readonly rooms: { readonly all: readonly Room[] },
    private readonly network: PausableNetwork,
  ) {
    this.#alarm = new Alarm(host.clock, () => this.#check());
    // The wait never succeeds, and ends when the node closes.
    host.watch.until(TOPICS.twins, () => void (this.#isQuiet || this.#alarm.within(0))).catch(() => {});
  }

  /** For a call that may write. It waits while the node is in doubt, and rejects if another copy came first. */
  async requireSole(signal: AbortSignal | undefined): Promise<void> {
    const { self, watch } = this.host;
    while (self.twins.isInDoubt) await watch.pause(CHECK_MS, signal);
    const { senior } = self.twins;
    if (!senior) return;
    const { message, remedy } = twinWarning(senior);
    throw new SocietyError('unavailable', `${message} ${remedy}`);
  }

  get #isQuiet(): boolean {
    const { twins } = this.host.self;
    return !this.#wasHeld && !twins.mustHold && this.#reported.size + twins.live.length === 0;
  }

  #check(): void {
    const { self, clock, localAgents } = this.host;
    const now = clock.monotonic();
    for (const { id, presence } of this.rooms.all) {
      if ([...presence.neighbours].every((peer) => localAgents?.has(peer))) this.#inReachSince.delete(id);
      else if (!this.#inReachSince.has(id)) this.#inReachSince.set(id, now);
    }
    // A twin in a room that this node has left can no longer answer, and is no longer in its way.
    self.twins.expire((room) => (this.rooms.all.some(({ id }) => id === room) ? this.#inReachSince.get(room) : 0));
    this.#report();

    const { mustHold, senior } = self.twins;
    // A member keeps one link for each key, so each dial of this copy's cuts the other off. It only looks in now and then.
    this.network.pauseDialling(senior?.isTold === true && now - senior.provedAt < TWIN_SILENCE_MS);
    if (mustHold !== this.#wasHeld || now - this.#beatAt >= BEAT_MS) {
      for (const room of this.rooms.all) room.post('offer');
      this.#beatAt = now;
    }
    this.#wasHeld = mustHold;
    if (this.#isQuiet) this.#inReachSince.clear();
    else this.#alarm.within(CHECK_MS);
  }

  #report(): void {
    const { self, events } = this.host;
    const { live } = self.twins;
    for (const twin of live.filter(({ boot }) => !this.#reported.has(boot))) {
      const { message, remedy } = twinWarning(twin);
      events.notice('warning', `${message} ${remedy}`);
    }
    if (live.length === 0 && this.#reported.size > 0) events.notice('info', 'The other copy of this node is gone.');
    this.#reported = new Set(live.map(({ boot }) => boot));
  }
}
