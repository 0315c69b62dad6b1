/** What the members' clients do, with a record of everything that they were told had been done. */
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, SocietyError } from '../../src/errors.js';
import type { SocietyClient } from '../../src/operations/client.js';
import type { HeldStep } from '../../src/operations/shapes.js';
import { blobRefOf } from '../../src/protocol/content.js';
import type { Random } from '../../test/sim/random.js';
import { Acknowledgements } from '../support/acknowledged.js';
import type { Member } from './member.js';
import { Memos } from './memos.js';

const CALL_TIMEOUT_MS = 20_000;
const MAX_UNFINISHED = 6;
const ARTIFACT_CHARS = 100_000;

const STEPS = [
  { step_id: 'draft', description: 'Draft it.' },
  { step_id: 'gather', description: 'Gather data.' },
  { step_id: 'check', description: 'Check the draft.', kind: 'review' as const, depends_on: ['draft'] },
  { step_id: 'post', description: 'Post it.', action: 'publish', depends_on: ['check', 'gather'] },
];

type Activity = (client: SocietyClient, signal: AbortSignal) => Promise<void>;

export class Load {
  readonly acknowledgements = new Acknowledgements();
  /** Each acknowledged card, by its ID. */
  readonly cards = new Map<string, { content: string; by: string }>();
  readonly violations: string[] = [];
  readonly memos = new Memos(this.violations);
  /** While false, only work that exists is done. */
  isGrowing = true;
  #serial = 0;

  constructor(
    private readonly members: readonly Member[],
    private readonly random: Random,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    const activities: [pauseMs: number, Activity][] = [
      [600, (...args) => this.#work(...args)],
      [1_500, (...args) => this.#approve(...args)],
      [4_000, (...args) => this.#read(...args)],
      [8_000, (...args) => this.#startWork(...args)],
      [20_000, (...args) => this.#addCard(...args)],
      [30_000, (...args) => this.#handOver(...args)],
    ];
    await Promise.all(
      this.members.flatMap((member) => activities.map((activity) => this.#repeat(member, ...activity, signal))),
    );
  }

  /** Has a member add a card, so that its own log grows. */
  addCard(member: Member, stop: AbortSignal): Promise<void> {
    return this.#do(member, (...args) => this.#addCard(...args), stop);
  }

  /** Has a member start work that it can lead with nobody in reach. */
  lead(member: Member, stop: AbortSignal): Promise<void> {
    return this.#do(member, (client, signal) => this.#summon(client, [], signal), stop);
  }

  async #repeat(member: Member, pauseMs: number, activity: Activity, stop: AbortSignal): Promise<void> {
    while (await sleep(this.random.between([0, pauseMs]), true, { signal: stop }).catch(() => false))
      await this.#do(member, activity, stop);
  }

  async #do(member: Member, activity: Activity, stop: AbortSignal): Promise<void> {
    const signal = AbortSignal.any([stop, AbortSignal.timeout(CALL_TIMEOUT_MS)]);
    try {
      if (member.client) await activity(member.client, signal);
    } catch (error) {
      const isExcused = error instanceof SocietyError ? member.explains(error) : signal.aborted;
      if (!isExcused) this.violations.push(`A call to ${member.name} failed: ${messageOf(error)}`);
    }
  }

  async #read(client: SocietyClient, signal: AbortSignal): Promise<void> {
    const chains = await client.listChains({ signal });
    if (chains.length > 0) this.memos.checkChain(await client.getChain(this.random.pick(chains).chain_id, { signal }));
  }

  async #startWork(client: SocietyClient, signal: AbortSignal): Promise<void> {
    if ((await client.getStatus({ signal })).leaders.length >= MAX_UNFINISHED) return;
    const others = this.members.map(({ did }) => did).filter((did) => did !== client.did);
    const first = this.random.between([0, others.length - 2]);
    await this.#summon(client, this.random.pick([[], others.slice(first, first + 2), others]), signal);
  }

  async #summon(client: SocietyClient, deputies: string[], signal: AbortSignal): Promise<void> {
    if (!this.isGrowing) return;
    const { random } = this;
    const everyone = this.members.map(({ did }) => did);
    const spec = { goal: `Goal ${++this.#serial}`, steps: STEPS, deputies, signal };
    if (random.chance(0.6)) {
      const { chain_id } = await client.summon(spec);
      this.acknowledgements.record({ call: 'summon', id: chain_id, by: client.did });
    } else {
      const gates = { policy: 'autonomous' as const, approvalGates: ['publish'], approvers: everyone };
      const { id } = await client.createMission({ ...spec, ...gates, cadence: { intervalMs: 1_000 }, maxCycles: 3 });
      this.acknowledgements.record({ call: 'createMission', id, by: client.did });
    }
  }

  async #work(client: SocietyClient, signal: AbortSignal): Promise<void> {
    const [step] = await client.getPendingSteps({ waitMs: 2_000, signal });
    if (!step) return;
    this.memos.checkInputs(step.chain_id, step.inputs);
    // Steps take some time, so that faults hit running attempts.
    await sleep(this.random.between([0, 1_000]), undefined, { signal });
    await (step.kind === 'review' ? this.#review(client, step, signal) : this.#submit(client, step, signal));
  }

  async #submit(client: SocietyClient, { chain_id, step_id }: HeldStep, signal: AbortSignal): Promise<void> {
    const memo = this.memos.offer(chain_id, step_id);
    const contents = this.random.chance(0.15) ? [memo.padEnd(ARTIFACT_CHARS, memo)] : [];
    const artifacts = contents.map((content) => ({ artifact_type: 'data', content }));
    if ((await client.submitStep(step_id, { chain_id, memo, artifacts, signal })).state !== 'accepted') return;
    const origin = { id: chain_id, by: client.did };
    this.acknowledgements.record({ ...origin, call: 'submitStep', step_id, memo });
    for (const content of contents)
      this.acknowledgements.record({ ...origin, call: 'artifact', cid: blobRefOf(Buffer.from(content)).cid, content });
  }

  async #review(client: SocietyClient, { chain_id, step_id }: HeldStep, signal: AbortSignal): Promise<void> {
    const decision = this.random.chance(0.85) ? 'approve' : 'request_revision';
    const feedback = this.memos.offer(chain_id, step_id);
    const { state } = await client.reviewStep(step_id, { chain_id, decision, feedback, signal });
    if (state === 'accepted')
      this.acknowledgements.record({ call: 'reviewStep', id: chain_id, by: client.did, step_id });
  }

  async #approve(client: SocietyClient, signal: AbortSignal): Promise<void> {
    const open = (await client.listApprovals({ signal })).filter(({ approvers }) => approvers.includes(client.did));
    if (open.length === 0) return;
    const { id, chain_id, step_id, inputs } = this.random.pick(open);
    if (chain_id) this.memos.checkInputs(chain_id, inputs);
    if ((await client.approve(id, { signal })).state === 'accepted' && chain_id)
      this.acknowledgements.record({ call: 'approve', id: chain_id, by: client.did, step_id });
  }

  async #addCard(client: SocietyClient, signal: AbortSignal): Promise<void> {
    if (!this.isGrowing) return;
    const content = `Card ${++this.#serial}.`;
    this.cards.set((await client.addCard({ content, signal })).id, { content, by: client.did });
  }

  async #handOver(client: SocietyClient, signal: AbortSignal): Promise<void> {
    const led = (await client.getStatus({ signal })).leaders.filter(({ leader }) => leader === client.did);
    if (led.length === 0 || !this.isGrowing) return;
    const { id, voters } = this.random.pick(led);
    const eligible = voters.length > 1 ? voters : this.members.map(({ did }) => did);
    const to = this.random.pick(eligible.filter((did) => did !== client.did));
    await client
      .handOver(id, to, { signal })
      .then(() => this.acknowledgements.record({ call: 'handOver', id, by: client.did, to }));
  }
}
