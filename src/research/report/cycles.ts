/** Which cycle a report is of, and what the cycles up to it recorded. */
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Cycle, MissionInfo } from '../../operations/missions.js';
import type { Chain } from '../../operations/shapes.js';
import { unlessMissing } from '../agent/history.js';

/** How many cycles are searched for the latest that recorded something. */
const LOOKS_BACK = 50;

export class Cycles {
  readonly #chains = new Map<string, Chain | undefined>();

  constructor(
    private readonly client: SocietyClient,
    private readonly mission: MissionInfo,
  ) {}

  async chain(id: string): Promise<Chain | undefined> {
    if (!this.#chains.has(id)) this.#chains.set(id, await unlessMissing(this.client.getChain(id)));
    return this.#chains.get(id);
  }

  /** Those that are not pruned, by ID. */
  async chains(ids: readonly (string | undefined)[]): Promise<Map<string, Chain>> {
    const chains = new Map<string, Chain>();
    for (const id of new Set(ids)) {
      const chain = id === undefined ? undefined : await this.chain(id);
      if (chain) chains.set(chain.chain_id, chain);
    }
    return chains;
  }

  /** By default the latest, unless that still runs and has added nothing to the one before. */
  async reported(asked: number | undefined): Promise<Cycle | undefined> {
    const { cycles } = this.mission;
    const latest = cycles.at(-1);
    if (asked !== undefined) {
      const found = cycles.find(({ cycle }) => cycle === asked);
      if (found) return found;
      const remedy = latest ? `Give one from 1 to ${latest.cycle}.` : 'None has started yet.';
      throw new SocietyError('not_found', `The mission has no cycle ${asked}. ${remedy}`);
    }
    if (latest?.status !== 'running') return latest;
    const { steps = [] } = (await this.chain(latest.chain_id)) ?? {};
    const hasAdded = steps.some(
      ({ status, result }) => status === 'completed' && (result?.findings || result?.citations?.length),
    );
    return hasAdded ? latest : (cycles.at(-2) ?? latest);
  }

  /** What `read` finds in the latest cycle, no later than `upTo`, in which it finds anything. */
  async latest<Value>(
    upTo: number,
    read: (chain: Chain) => Promise<Value | undefined>,
  ): Promise<{ value: Value; chain: Chain } | undefined> {
    const earlier = this.mission.cycles.filter(({ cycle }) => cycle <= upTo).slice(-LOOKS_BACK);
    for (const { chain_id } of earlier.toReversed()) {
      const chain = await this.chain(chain_id);
      const value = chain && (await read(chain));
      if (chain && value !== undefined) return { value, chain };
    }
    return undefined;
  }
}
