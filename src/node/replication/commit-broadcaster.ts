/**
 * Carries published commits to the room. Whoever waits for one gets it at once, on the open stream. The rest get them in
 * batches, which cost far less to send and to read. What is lost either way is left to sync.
 */
import type { Did } from '../../identity/did.js';
import type { Commit } from '../../protocol/commit.js';
import { kindOf } from '../../protocol/ids.js';
import { inFrames, type Signed } from '../../protocol/signed.js';
import type { Channel } from '../membership/channel.js';
import type { Presence } from '../membership/presence.js';
import type { Clock } from '../ports/index.js';
import { Alarm } from '../shared/timers.js';

/** Between batches, since each is a write to every neighbour. A commit after such a pause goes to everyone at once. */
const batchMsAmong = (neighbours: number): number => Math.min(500, Math.max(25, 5 * neighbours));

/** A new log, a change of leader, or an agent's own doc, whose cards must not arrive after the result that follows them. */
function concernsAll({ log, charter, consent, votes }: Commit): boolean {
  return kindOf(log) === 'agent' || (charter ?? consent ?? votes) !== undefined;
}

export class CommitBroadcaster {
  #batch: Signed[] = [];
  /** How much of the batch each member has had already. */
  readonly #sent = new Map<Did, number>();
  #lastBatchAt = Number.NEGATIVE_INFINITY;
  readonly #alarm: Alarm;

  constructor(
    private readonly clock: Clock,
    private readonly channel: Pick<Channel, 'broadcast' | 'sendToEach' | 'neighbours'>,
    private readonly presence: Pick<Presence, 'members' | 'isSelf'>,
  ) {
    this.#alarm = new Alarm(clock, () => this.flush());
  }

  /** `waiting` are the agents whose acts these answer, or to whom they grant a step. */
  carry(commits: readonly Commit[], waiting: Iterable<Did>): void {
    for (const { signed } of commits) this.#batch.push(signed);
    const urgent = [...waiting].filter((agent) => !this.presence.isSelf(agent));
    const waitMs = this.#lastBatchAt + batchMsAmong(this.channel.neighbours.size) - this.clock.monotonic();
    if (waitMs <= 0 || commits.some(concernsAll) || !this.#canStreamTo(urgent)) {
      this.flush();
      return;
    }
    this.#streamTo(urgent);
    this.#alarm.within(waitMs);
  }

  flush(): void {
    this.#alarm.clear();
    if (this.#batch.length === 0) return;
    const { neighbours } = this.channel;
    const live = [...this.presence.members()].map(({ by }) => by).filter((agent) => !this.presence.isSelf(agent));
    // Gossip is written to every neighbour too, and they then pass it on to each other.
    if (this.#canStreamTo(live)) this.#streamTo([...neighbours]);
    else for (const commits of inFrames(this.#batch)) this.channel.broadcast({ type: 'commits', commits });
    this.#batch = [];
    this.#sent.clear();
    this.#lastBatchAt = this.clock.monotonic();
  }

  #canStreamTo(agents: readonly Did[]): boolean {
    return agents.every((agent) => this.channel.neighbours.has(agent));
  }

  #streamTo(agents: readonly Did[]): void {
    const sentTo = (agent: Did): number => this.#sent.get(agent) ?? 0;
    for (const sent of new Set(agents.map(sentTo))) {
      const alike = agents.filter((agent) => sentTo(agent) === sent);
      for (const commits of inFrames(this.#batch.slice(sent)))
        this.channel.sendToEach(alike, { type: 'commits', commits });
    }
    for (const agent of agents) this.#sent.set(agent, this.#batch.length);
  }
}
