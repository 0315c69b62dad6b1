/** Kills and freezes members on a timetable that does not wait for restarts, so a slow machine sees as many kills. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../test/sim/random.js';
import type { Member } from './member.js';

export const MIN_KILLS_PER_MINUTE = 10;
const ROUND_MS = 4_500;

export class Faults {
  kills = 0;
  freezes = 0;
  /** The members that are down or frozen, until they recover. */
  readonly #ailing = new Map<Member, Promise<unknown>>();

  constructor(
    private readonly members: readonly Member[],
    private readonly random: Random,
    private readonly signal: AbortSignal,
    private readonly fail: (error: unknown) => void,
  ) {}

  async strikeFor(durationMs: number): Promise<void> {
    const { random, signal } = this;
    const startMs = performance.now();
    const until = (atMs: number) => sleep(Math.max(0, startMs + atMs - performance.now()), undefined, { signal });
    for (let roundMs = 0; roundMs < durationMs; roundMs += ROUND_MS) {
      await until(Math.min(durationMs, roundMs + random.between([0, ROUND_MS])));
      // Two at once can take a majority away.
      for (let victims = random.chance(0.15) ? 2 : 1; victims > 0; victims--) this.#kill();
      if (random.chance(0.3)) this.#freeze();
    }
    await until(durationMs);
  }

  /** Resolves once every member is running, or has given up because the run was aborted. */
  async healed(): Promise<void> {
    await Promise.all(this.#ailing.values());
  }

  #kill(): void {
    // Some stay down for longer than an election or a lease, and some come back within one.
    const downMs = this.random.between([0, this.random.chance(0.5) ? 8_000 : 500]);
    this.#afflict(async (member) => {
      this.kills++;
      await member.kill();
      await sleep(downMs, undefined, { signal: this.signal });
      await member.start(this.signal);
    });
  }

  #freeze(): void {
    const frozenMs = this.random.between([500, 8_000]);
    this.#afflict((member) => {
      this.freezes++;
      return member.freeze(frozenMs, this.signal);
    });
  }

  #afflict(fault: (member: Member) => Promise<void>): void {
    const well = this.members.filter((member) => !this.#ailing.has(member));
    if (well.length === 0) return;
    const member = this.random.pick(well);
    const recovery = fault(member).catch(this.fail);
    this.#ailing.set(
      member,
      recovery.then(() => this.#ailing.delete(member)),
    );
  }
}
