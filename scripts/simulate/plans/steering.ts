/** Steers one chain or mission. Its signals and requests come early, late and twice, and some signals do not fit. */
import type { MissionInfo } from '../../../src/operations/missions.js';
import type { Chain } from '../../../src/operations/shapes.js';
import { POLICIES } from '../../../src/rules/mission/records.js';
import type { Json } from '../../../src/values/json.js';
import type { Run, Work } from '../run.js';
import { drawArgs, drawData, drawPlan, GATES, MISSING_SIGNAL, SIGNALS } from './draw.js';

export class Steering {
  #serial = 0;
  /** Every call that had a key, and so must do nothing if it is made again. */
  readonly #keyed: (() => Promise<unknown>)[] = [];

  constructor(
    private readonly run: Run,
    private readonly work: Work,
  ) {
    // A node that was restored or replaced may have lost its keys.
    if (work.summonAgain && !run.scenario.first) this.#keyed.push(() => this.#summonAgain());
  }

  attend(chain: Chain | undefined, mission: MissionInfo | undefined): void {
    const { random, isRecovering, recorder } = this.run;
    if (chain) this.#signal(chain);
    if (mission) this.#askForRun(mission);
    if (mission && !isRecovering && random.chance(0.15)) this.#update(mission);
    if (isRecovering || this.#keyed.length === 0 || !random.chance(0.3)) return;
    const again = random.pick(this.#keyed);
    again().then(() => recorder.count('calls repeated with their keys'), recorder.unlessRefused);
  }

  async #summonAgain(): Promise<void> {
    const { id, summonAgain } = this.work;
    const second = await summonAgain?.();
    if (second !== id) this.run.recorder.violate(`Once: the key of ${id} also started ${second}`);
  }

  #signal({ chain_id, steps }: Chain): void {
    const { random, isRecovering } = this.run;
    const awaited = new Set(steps.flatMap(({ waiting, wait_for }) => (waiting?.reason === 'signal' && wait_for) || []));
    for (const name of awaited)
      if (name !== MISSING_SIGNAL && random.chance(0.6)) this.#send(chain_id, name, 'awaited');
    if (!isRecovering && random.chance(0.25)) this.#send(chain_id, random.pick(SIGNALS), 'unasked');
  }

  #send(id: string, name: string, kind: string): void {
    const { random, isRecovering, recorder, checker } = this.run;
    const serial = ++this.#serial;
    const data: Json = !isRecovering && random.chance(0.3) ? { serial } : { ...drawData(random), serial };
    const by = this.work.creator.did;
    const send = () => this.work.creator.client.signalChain(id, name, data, { key: `${serial}` });
    this.#keyed.push(send);
    send().then(({ state }) => {
      if (state !== 'accepted') return;
      recorder.count(`signals sent ${kind}`);
      checker.acknowledged.record({ call: 'signalChain', id, by });
    }, recorder.unlessRefused);
  }

  /** The gates and the team stay, because the checker holds every action to an approval and adds hosts as it needs. */
  #update({ id }: MissionInfo): void {
    const { random, recorder } = this.run;
    const changes = random.pick<() => object>([
      () => ({ steps: drawPlan(random, true).steps }),
      () => ({ args: drawArgs(random) }),
      () => ({ cadence: random.pick(['manual' as const, { intervalMs: 1 }, { intervalMs: 2_000 }]) }),
      () => ({ budget: random.pick([null, { maxSteps: random.between([2, 9]) }]) }),
      () => ({ maxCycles: random.between([2, 4]) }),
      () => {
        const policy = random.pick(POLICIES);
        return { policy, approvalGates: policy === 'advisory' ? undefined : GATES };
      },
    ]);
    this.work.creator.client
      .updateMission(id, changes())
      .then(() => recorder.count('missions updated'), recorder.unlessRefused);
  }

  #askForRun({ id, cadence, cycles, waitingRuns = [] }: MissionInfo): void {
    const { random, isRecovering, recorder, checker } = this.run;
    const isIdle = cadence === 'manual' && waitingRuns.length === 0 && cycles.at(-1)?.status !== 'running';
    if (!random.chance(isIdle ? 0.8 : isRecovering ? 0 : 0.1)) return;
    const [key, args] = [`run ${++this.#serial}`, drawArgs(random)];
    const ask = () => this.work.creator.client.runMission(id, { key, args });
    checker.plans.askedFor(id, key, args);
    this.#keyed.push(ask);
    ask().catch(recorder.unlessRefused);
  }
}
