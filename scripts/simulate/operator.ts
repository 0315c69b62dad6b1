/** The person at the creator's node. No call is waited for, since a node that crashes never answers. */
import type { Chain } from '../../src/operations/shapes.js';
import type { Host } from '../../test/sim/world.js';
import { type Stage, supposedLeader, type Undertaking } from './stage.js';
import { WINDOWS } from './undertaking.js';

export interface Sight {
  readonly isOver: boolean;
  readonly chain?: Chain;
  /** By a pause or a window. */
  readonly isHeldBack?: boolean;
  readonly why?: string;
}

export class Operator {
  /** Calls that repeat one another can share a commit, so each is recorded once. */
  readonly #recorded = new Set<string>();

  constructor(
    private readonly stage: Stage,
    private readonly undertaking: Undertaking,
  ) {}

  /** The chain, or the mission's latest, as one host shows it. */
  async look({ client }: Host): Promise<Sight> {
    const { id, isMission } = this.undertaking;
    const mission = isMission ? await client.getMission(id) : undefined;
    const chain_id = mission ? mission.cycles.at(-1)?.chain_id : id;
    const chain = chain_id === undefined ? undefined : await client.getChain(chain_id);
    if (chain) this.stage.checker.checkExplained(chain);
    if (!mission) return { chain, isOver: chain?.status === 'completed' };
    const isOver = mission.endedAt !== undefined;
    const isHeldBack = mission.status === 'paused' || mission.window !== undefined;
    return { chain, isOver, isHeldBack, why: `${mission.status}: ${mission.waiting?.detail}` };
  }

  /** Answers requests, and sees to failed steps. */
  async attend(): Promise<Sight> {
    const { random, findings } = this.stage;
    const { creator, isMission } = this.undertaking;
    const { client } = creator;
    await this.#answerRequests();
    const sight = await this.look(creator);
    const { chain_id, steps = [] } = sight.chain ?? {};
    for (const { step_id, status } of steps) {
      if ((status !== 'failed' && status !== 'rejected') || (isMission && sight.isOver)) continue;
      client[random.pick(['retryStep', 'skipStep'] as const)](step_id, { chain_id }).catch(findings.unlessRefused);
    }
    if (isMission && !this.stage.isCalm) this.#meddle(chain_id);
    return sight;
  }

  /** Undoes any meddling that would keep a mission waiting. */
  relent(): void {
    const { id, creator } = this.undertaking;
    creator.client.resumeMission(id).catch(this.stage.findings.unlessRefused);
    creator.client.setMissionTimeWindow(id, null).catch(this.stage.findings.unlessRefused);
  }

  handOver(): void {
    const { world, random, findings, checker, down } = this.stage;
    const { id, voters } = this.undertaking;
    const from = supposedLeader(this.stage, this.undertaking);
    if (down.has(from)) return;
    const to = random.pick((voters.length > 0 ? voters : world.hosts).filter((host) => host !== from));
    findings.tell(`${from.name} hands over to ${to.name}`);
    from.client.handOver(id, to.did).then(() => {
      if (this.#isNews(from.did + to.did))
        checker.acknowledged.record({ call: 'handOver', id, by: from.did, to: to.did });
    }, findings.unlessRefused);
  }

  async #answerRequests(): Promise<void> {
    const { random, findings, checker } = this.stage;
    const { client, did: by } = this.undertaking.creator;
    for (const request of await client.listApprovals()) {
      const call = random.chance(0.08) ? 'deny' : 'approve';
      if (call === 'approve') checker.willApprove(request);
      client[call](request.id).then(({ state }) => {
        if (state === 'accepted' && this.#isNews(request.id))
          checker.acknowledged.record({ call, id: this.undertaking.id, by, step_id: request.step_id });
      }, findings.unlessRefused);
    }
  }

  #meddle(cycle: string | undefined): void {
    const { random, findings } = this.stage;
    const { id, creator } = this.undertaking;
    const { client } = creator;
    const whims: [number, () => Promise<unknown>][] = [
      [0.04, () => client.pauseMission(id)],
      [0.2, () => client.resumeMission(id)],
      [0.02, () => client.setMissionTimeWindow(id, random.pick([null, ...WINDOWS]))],
      [0.02, () => client.cancelChain(cycle ?? id)],
      [0.005, () => client.completeMission(id)],
    ];
    for (const [chance, whim] of whims) if (random.chance(chance)) whim().catch(findings.unlessRefused);
  }

  #isNews(call: string): boolean {
    return this.#recorded.size < this.#recorded.add(call).size;
  }
}
