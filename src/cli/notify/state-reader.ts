/** Reads the node's state for `dueNotifications`, leaving out the work of leaders who are not trusted. */
import type { SocietyClient } from '../../operations/client.js';
import type { MissionInfo } from '../../operations/missions.js';
import type { NodeState } from './news.js';

export class StateReader {
  /** An ended mission is read from disk and changes no more, so it is listed once and kept. */
  readonly #missions = new Map<string, MissionInfo>();
  readonly #changed = new Set<string>();
  readonly #unsubscribes: (() => void)[];
  #isListed = false;

  constructor(
    private readonly client: SocietyClient,
    private readonly isTrusted: (leader: string) => boolean,
    onChange: () => void,
  ) {
    this.#unsubscribes = [
      client.on('approval', onChange),
      client.on('question', onChange),
      client.on('mission', ({ id }) => {
        this.#changed.add(id);
        onChange();
      }),
      client.on('room', () => {
        this.#isListed = false;
        onChange();
      }),
    ];
  }

  async poll(): Promise<Omit<NodeState, 'now' | 'startedAt'>> {
    await this.#readMissions().catch((error: unknown) => {
      this.#isListed = false;
      throw error;
    });
    const [{ rooms, leaders }, approvals, questions] = await Promise.all([
      this.client.getStatus(),
      this.client.listApprovals({ maxMemoBytes: 0 }),
      this.client.listQuestions(),
    ]);
    const trusted = new Set(leaders.filter(({ leader }) => this.isTrusted(leader)).map(({ id }) => id));
    return {
      rooms: rooms.map(({ room_id }) => room_id),
      missions: [...this.#missions.values()].filter(({ leader }) => this.isTrusted(leader)),
      approvals: approvals.filter(({ mission_id, chain_id }) => trusted.has(mission_id ?? chain_id ?? '')),
      questions: questions.filter(({ mission_id, chain_id }) => trusted.has(mission_id ?? chain_id)),
    };
  }

  close(): void {
    for (const stop of this.#unsubscribes) stop();
  }

  async #readMissions(): Promise<void> {
    const unfinished = [...this.#missions.values()].filter(({ endedAt }) => endedAt === undefined);
    const ids = new Set([...this.#changed, ...unfinished.map(({ id }) => id)]);
    this.#changed.clear();
    const isListed = this.#isListed;
    this.#isListed = true;
    if (!isListed) this.#missions.clear();
    const read = isListed ? Promise.all([...ids].map((id) => this.client.getMission(id))) : this.client.listMissions();
    for (const mission of await read) this.#missions.set(mission.id, mission);
  }
}
