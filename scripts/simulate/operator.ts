/** The person who runs one chain or mission from its creator's node. No write is awaited, since a node that crashes never answers. */

import type { MissionInfo } from '../../src/operations/missions.js';
import type { Chain } from '../../src/operations/shapes.js';
import type { Host } from '../../test/sim/world.js';
import { Steering } from './plans/steering.js';
import { answerQuestions } from './questions.js';
import { likelyLeader, type Run, type Work } from './run.js';
import { WINDOWS } from './workload.js';

export interface WorkState {
  readonly hasEnded: boolean;
  readonly chain?: Chain;
  readonly mission?: MissionInfo;
  /** By a pause or a window. */
  readonly isHeld?: boolean;
  readonly why?: string;
}

export class Operator {
  /** Whether its creator has shown the mission ended, or the chain completed. */
  hasEnded = false;
  /** Hosts that it has tried to hand the work to. Any of them may be about to lead. */
  readonly successors = new Set<Host>();
  /** Calls that repeat one another can share a commit, so each is recorded once. */
  readonly #recorded = new Set<string>();

  readonly #steering: Steering;

  #isAbandoned = false;
  #mayBeCancelled = false;

  constructor(
    private readonly run: Run,
    readonly work: Work,
  ) {
    this.#steering = new Steering(run, work);
  }

  /** The chain, or the mission's latest, as one host shows it. */
  async stateOn({ client }: Host): Promise<WorkState> {
    const { id, isMission } = this.work;
    const mission = isMission ? await client.getMission(id) : undefined;
    const chain_id = mission ? mission.cycles.at(-1)?.chain_id : id;
    const chain = chain_id === undefined ? undefined : await client.getChain(chain_id);
    if (chain) this.run.checker.checkExplained(chain);
    if (chain && this.run.scenario.hasDynamicPlans) this.run.checker.plans.observe(chain);
    const endings = this.#isAbandoned ? ['cancelled'] : ['completed', ...(this.#mayBeCancelled ? ['cancelled'] : [])];
    if (!mission) return { chain, hasEnded: endings.includes(chain?.status ?? '') };
    const hasEnded = mission.endedAt !== undefined;
    const isHeld = mission.status === 'paused' || mission.window !== undefined;
    return { chain, mission, hasEnded, isHeld, why: `${mission.status}: ${mission.waiting?.detail}` };
  }

  /** Answers requests for approval and questions, and retries or skips failed steps. */
  async attend(): Promise<WorkState> {
    const { random, recorder } = this.run;
    const { creator, isMission } = this.work;
    const { client } = creator;
    await this.#answerRequests();
    if (this.run.scenario.hasQuestions) await answerQuestions(this.run, this.work);
    const state = await this.stateOn(creator);
    this.hasEnded = state.hasEnded;
    const { chain_id, steps = [] } = state.chain ?? {};
    for (const { step_id, status } of steps) {
      if ((status !== 'failed' && status !== 'rejected') || (isMission && state.hasEnded)) continue;
      client[random.pick(['retryStep', 'skipStep'] as const)](step_id, { chain_id }).catch(recorder.unlessRefused);
    }
    if (isMission && !this.run.isRecovering) this.#interfere(chain_id);
    if (this.run.scenario.hasDynamicPlans && !state.hasEnded) this.#steer(state);
    return state;
  }

  /** Ends any pause or window that would keep a mission waiting. */
  liftHolds(): void {
    const { id, creator } = this.work;
    creator.client.resumeMission(id).catch(this.run.recorder.unlessRefused);
    creator.client.setMissionTimeWindow(id, null).catch(this.run.recorder.unlessRefused);
  }

  /** For work whose leader is gone for good. */
  async abandon(): Promise<void> {
    const { id, creator } = this.work;
    if (this.#isAbandoned) return;
    const { forRoom } = await creator.client.abandon(id, 'Its leader was removed.');
    if (!forRoom)
      this.run.recorder.violate(`${creator.name} is the approver of ${id}, and abandoned it only for itself`);
    this.run.recorder.count('abandonments');
    this.#isAbandoned = true;
  }

  handOver(): void {
    const { world, random, recorder, checker, down } = this.run;
    const { id, voters } = this.work;
    const from = likelyLeader(this.run, this.work);
    if (down.has(from)) return;
    const to = random.pick((voters.length > 0 ? voters : world.hosts).filter((host) => host !== from));
    if (this.run.pruning.has(to)) return;
    this.successors.add(to);
    recorder.trace(`${from.name} hands over to ${to.name}`);
    from.client.handOver(id, to.did).then(() => {
      if (this.#isFirst(from.did + to.did))
        checker.acknowledged.record({ call: 'handOver', id, by: from.did, to: to.did });
    }, recorder.unlessRefused);
  }

  async #answerRequests(): Promise<void> {
    const { random, recorder, checker } = this.run;
    const { client, did: by } = this.work.creator;
    for (const request of await client.listApprovals()) {
      if ((request.mission_id ?? request.chain_id) !== this.work.id) continue;
      const call = random.chance(0.08) ? 'deny' : 'approve';
      if (call === 'approve') checker.willApprove(request);
      client[call](request.id).then(({ state }) => {
        if (state === 'accepted' && this.#isFirst(request.id))
          checker.acknowledged.record({ call, id: this.work.id, by, step_id: request.step_id });
      }, recorder.unlessRefused);
    }
  }

  #steer({ chain, mission }: WorkState): void {
    const { random, recorder, isRecovering } = this.run;
    const { id, isMission, creator } = this.work;
    this.#steering.attend(chain, mission);
    if (isMission || isRecovering || !random.chance(0.015)) return;
    this.#mayBeCancelled = true;
    creator.client.cancelChain(id).then(() => recorder.count('chains cancelled'), recorder.unlessRefused);
  }

  #interfere(cycle: string | undefined): void {
    const { random, recorder } = this.run;
    const { id, creator } = this.work;
    const { client } = creator;
    const calls: [number, () => Promise<unknown>][] = [
      [0.04, () => client.pauseMission(id)],
      [0.2, () => client.resumeMission(id)],
      [0.02, () => client.setMissionTimeWindow(id, random.pick([null, ...WINDOWS]))],
      [0.02, () => client.cancelChain(cycle ?? id)],
      [0.005, () => client.completeMission(id)],
    ];
    for (const [chance, call] of calls) if (random.chance(chance)) call().catch(recorder.unlessRefused);
  }

  #isFirst(call: string): boolean {
    return this.#recorded.size < this.#recorded.add(call).size;
  }
}
