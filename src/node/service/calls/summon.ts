/** Starts a chain from a plan. */

import { SocietyError } from '../../../errors.js';
import type { Warning } from '../../../operations/shapes.js';
import type { InputOf, OutputOf } from '../../../operations/table.js';
import { type Hash, hashOfParts } from '../../../protocol/codec.js';
import type { Charter } from '../../../protocol/commit.js';
import { attachmentsOf } from '../../../protocol/content.js';
import { requiredBy } from '../../../protocol/features.js';
import type { LogId } from '../../../protocol/ids.js';
import type { Usage } from '../../../protocol/intents.js';
import { attachmentsOfWorkspace } from '../../../protocol/workspace.js';
import { hasUsage } from '../../../rules/budget/meter.js';
import type { PlanStep } from '../../../rules/chain/plan.js';
import type { ChainHeader } from '../../../rules/chain/records.js';
import { warningsFor } from '../../../rules/chain/warnings.js';
import { votersOf } from '../../../rules/election/voting.js';
import { allSteps } from '../../../rules/flow/forms.js';
import { ONLY } from '../../../rules/tables.js';
import type { ChainDoc } from '../../../state/doc.js';
import type { Room } from '../../room.js';
import { type Calls, requireChain, type Service } from '../service.js';
import { fittingViewOf } from './chains.js';
import { deputyWarnings } from './leadership.js';
import { argumentsFor, planFrom, planned, roomFor, unplannedWarning } from './plans.js';
import { chainWithKey } from './summon-keys.js';
import { workspaceFor } from './workspaces.js';

const DEFAULT_TEMPLATE = 'simple_task';
/** The first decisions follow in the next commit, unless the chain's deputies are out of reach. */
const FIRST_DECISIONS_MS = 1_000;

type Terms = Omit<ChainHeader, 'trust' | 'lease_ms' | 'created_at'>;

/** The caller has put the blobs that `terms` names in the room. */
export async function startChain(
  node: Service,
  room: Room,
  terms: Terms,
  steps: readonly PlanStep[],
  { voters, key }: Pick<Charter, 'voters' | 'key'>,
  planning: Usage = {},
): Promise<OutputOf<'summon'>> {
  const { did, trustedCircle, settings, release } = node.self;
  const created_at = Math.floor(node.clock.now());
  const header: ChainHeader = { ...terms, trust: trustedCircle, lease_ms: settings.leaseMs, created_at };
  const charter: Charter = {
    kind: 'chain',
    nonce: node.entropy.bytes(16),
    voters,
    approvers: [did],
    gates: 'every_action',
    requires: requiredBy(release.features, { header, steps }),
    key,
  };
  const blobs = [
    ...attachmentsOf(header.plan, header.params, header.args, header.rerun?.offers),
    ...attachmentsOfWorkspace(header.workspace),
  ];
  const doc = (await room.submit(
    'create',
    charter,
    [
      { table: 'header', key: ONLY, value: header },
      ...(hasUsage(planning) ? [{ table: 'account', key: ONLY, value: { planning } }] : []),
    ],
    blobs,
  )) as ChainDoc;
  // So that a caller who asks for steps at once finds those of a fan-out or a group.
  const isDecided = (): boolean => doc.state.due.size === 0 || doc.state.finished;
  if (!isDecided()) await node.watch.until(doc.id, () => isDecided() || undefined, { timeoutMs: FIRST_DECISIONS_MS });

  const warnings: Warning[] = [
    ...warningsFor(steps, header.allow_self_review, room.presence.swarmOf(did).members, header.workspace?.repo),
    ...(await deputyWarnings(node, room, doc.log)),
  ];
  const gated = allSteps(steps).find(({ action }) => action !== undefined);
  if (gated) {
    const message = `"${gated.step_id}" will wait for approval of its action, ${gated.action}.`;
    warnings.push({ code: 'needs_approval', message, remedy: 'Answer it with approve or deny when it is asked.' });
  }
  return Object.assign(fittingViewOf(node, { room, doc }), { warnings });
}

async function summonedBefore(node: Service, id: LogId): Promise<OutputOf<'summon'>> {
  const pruned = node.rooms.all.some(({ ledger }) => ledger.logs.pruned(id));
  if (pruned)
    throw new SocietyError(
      'not_found',
      `This key started ${id}, which has ended and was pruned. Nothing new was started.`,
    );
  const message = 'This key had been used before, so this is the chain that it started then.';
  const warnings: Warning[] = [{ code: 'repeated_key', message, remedy: 'Use another key to start a new chain.' }];
  return Object.assign(fittingViewOf(node, await requireChain(node, id)), { warnings });
}

async function summon(
  node: Service,
  {
    goal,
    room: named,
    allow_self_review = false,
    on_max_retries = 'abort',
    deputies,
    budget,
    args,
    ...given
  }: InputOf<'summon'>,
  signal: AbortSignal | undefined,
  key?: Hash,
): Promise<OutputOf<'summon'>> {
  if (node.missionKind?.templates.some(({ name }) => name === given.template)) {
    throw new SocietyError(
      'invalid_input',
      `template: ${given.template} is for missions. Create one, with maxCycles 1 for a single pass.`,
    );
  }
  const voters = votersOf(node.self.did, deputies);
  const fallback = planFrom(node, given, DEFAULT_TEMPLATE);
  const storeArguments = argumentsFor(given.params, args);
  const { room, warnings } = await roomFor(node, named);
  const first = key && (await chainWithKey(node, key, room));
  if (first) return summonedBefore(node, first);
  const request = { goal, allowSelfReview: allow_self_review, actions: [] };
  const ofPlanner = await planned(node, room, given, request, signal);
  const { steps, text, template } = ofPlanner ?? fallback;
  const { warnings: ofWorkspace, ...pinned } = await workspaceFor(node, room, given, steps, signal);

  const { blobs } = room.ledger;
  const plan = blobs.putText(text);
  const terms = { goal, plan, template, ...storeArguments(blobs), budget, allow_self_review, on_max_retries };
  const chain = await startChain(node, room, { ...terms, ...pinned }, steps, { voters, key }, ofPlanner?.usage);
  chain.warnings.push(
    ...warnings,
    ...ofWorkspace,
    ...(template === given.template ? [] : [unplannedWarning(DEFAULT_TEMPLATE)]),
  );
  return chain;
}

export const summonCalls = {
  summon(node, input, { signal }) {
    if (input.key === undefined) return summon(node, input, signal);
    const key = hashOfParts(node.self.did, input.key);
    return node.keyed.take(key, () => summon(node, input, signal, key));
  },
} satisfies Partial<Calls>;
