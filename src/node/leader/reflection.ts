/** Asks this node's planner about a mission's last cycle, outside any batch, and records what it says. */
import { messageOf } from '../../errors.js';
import type { LogId } from '../../protocol/ids.js';
import { checkpointOf } from '../../rules/mission/checkpoint.js';
import { afterReflection, failedReflection, type Reflection } from '../../rules/mission/reflection.js';
import type { MissionState } from '../../rules/mission/state.js';
import type { MissionDoc } from '../../state/doc.js';
import type { Context } from '../context.js';
import type { Ledger } from '../log/ledger.js';
import type { Presence } from '../membership/presence.js';
import type { ReflectionRequest } from '../ports/planner.js';
import type { CommitWriter } from './commit-writer.js';

const PUBLISH_WAIT_MS = 10_000;

export class Reflector {
  readonly #asking = new Set<LogId>();

  constructor(
    private readonly node: Pick<Context, 'identity' | 'planner' | 'closing' | 'events' | 'watch'>,
    private readonly parts: {
      ledger: Ledger;
      writer: CommitWriter;
      presence: Pick<Presence, 'swarmOf'>;
      leads(log: LogId): boolean;
    },
  ) {}

  /** Does nothing if the planner is at it already. After a crash it is simply asked again. */
  begin({ log, draft }: MissionDoc, onDone: () => void): void {
    if (this.#asking.has(log)) return;
    this.#asking.add(log);
    this.#reflect(log, draft.course.cycle)
      .finally(() => this.#asking.delete(log))
      .then(onDone, this.node.events.report);
  }

  async #reflect(log: LogId, cycle: number): Promise<void> {
    const { ledger, writer } = this.parts;
    // The planner is shown only what is published, so the end of the cycle must be published first.
    const published = (): MissionState | undefined => {
      const mission = ledger.mission(log)?.state;
      return mission?.checkpoints.has(cycle) ? mission : undefined;
    };
    const mission = await this.node.watch.until(log, published, { timeoutMs: PUBLISH_WAIT_MS });
    if (!mission) return;
    const reflection = await this.#ask(mission, cycle);
    this.node.closing.throwIfAborted();

    await writer.write((batch) => {
      const doc = this.parts.leads(log) ? ledger.mission(log) : undefined;
      if (!doc?.draft.course.is_reflecting || doc.draft.course.cycle !== cycle || doc.draft.course.ending) return;
      const changes = afterReflection(doc.draft, reflection, ledger.blobs);
      batch.record(doc, changes, { blobs: changes.flatMap(doc.type.blobsIn) });
    });
  }

  async #ask(mission: MissionState, cycle: number): Promise<Reflection> {
    const { planner, closing } = this.node;
    if (!planner) return failedReflection('the leader was started with no model or command.');
    try {
      return await planner.reflect(this.#requestFor(mission, cycle), closing);
    } catch (error) {
      return failedReflection(messageOf(error));
    }
  }

  #requestFor(mission: MissionState, cycle: number): ReflectionRequest {
    const { ledger, presence } = this.parts;
    const { goal, team, allow_self_review, plan } = mission.header;
    const { gates } = mission.charter;
    const chain = ledger.chain(mission.chainOf(cycle))?.state;
    const steps = [...(chain?.graph.values() ?? [])].map((node) => {
      const { status = 'pending', reason } = chain?.step(node) ?? {};
      const memo = status === 'completed' ? chain?.resultOf(node)?.memo : undefined;
      return {
        step_id: node.id,
        description: node.spec.description,
        status,
        memo: memo && ledger.blobs.text(memo),
        reason,
      };
    });
    return {
      goal,
      agents: presence.swarmOf(this.node.identity.did, team).members,
      allowSelfReview: allow_self_review,
      actions: Array.isArray(gates) ? gates : [],
      learnt: checkpointOf(mission, cycle, ledger.blobs),
      cycle,
      firstPlan: JSON.parse(ledger.blobs.text(plan)),
      steps,
    };
  }
}
