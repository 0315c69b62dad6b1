/** Kills and freezes members on a timetable that does not wait for restarts, so a slow machine sees as many kills. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Random } from '../../test/sim/random.js';
import type { Member } from './member.js';

export const MIN_KILLS_PER_MINUTE = 10;
const ROUND_MS = 4_500;

export class Faults {
  kills = 0;
  freezes = 0;
  /** The members that are down, frozen or spared, until they recover. */
  readonly #ailing = new Map<Member, Promise<unknown>>();
  readonly #pauses = new Map<Member, AbortController>();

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

  /** Cuts short the member's downtime or freeze, and keeps kills and freezes off it during the task. */
  async spare<Value>(member: Member, task: () => Promise<Value>): Promise<Value> {
    while (this.#ailing.has(member)) {
      this.#pauses.get(member)?.abort();
      await this.#ailing.get(member);
    }
    this.signal.throwIfAborted();
    const done = task().finally(() => this.#ailing.delete(member));
    this.#ailing.set(member, done.catch(this.fail));
    return done;
  }

  /** For a member that is being spared. */
  kill(member: Member): Promise<void> {
    this.kills++;
    return member.kill();
  }

  #kill(): void {
    // Some stay down for longer than an election or a lease, and some come back within one.
    const downMs = this.random.between([0, this.random.chance(0.5) ? 8_000 : 500]);
    this.#afflict(async (member, pause) => {
      await this.kill(member);
      await pause(downMs);
      await member.start(this.signal);
    });
  }

  #freeze(): void {
    const frozenMs = this.random.between([500, 8_000]);
    this.#afflict((member, pause) => {
      this.freezes++;
      return member.frozenDuring(() => pause(frozenMs));
    });
  }

  #afflict(fault: (member: Member, pause: (ms: number) => Promise<void>) => Promise<void>): void {
    const well = this.members.filter((member) => !this.#ailing.has(member));
    if (well.length === 0) return;
    const member = this.random.pick(well);
    const cutShort = new AbortController();
    this.#pauses.set(member, cutShort);
    const signal = AbortSignal.any([this.signal, cutShort.signal]);
    const pause = (ms: number) => sleep(ms, undefined, { signal }).catch(() => this.signal.throwIfAborted());
    const recovery = fault(member, pause).catch(this.fail);
    this.#ailing.set(
      member,
      recovery.then(() => this.#ailing.delete(member)),
    );
  }
}
