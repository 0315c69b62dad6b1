import type { Did } from '../../../identity/did.js';
import { agentLabel } from '../../../identity/names.js';
import type { DecidedApproval, InboxEntry, InboxStep } from '../../../operations/inbox.js';
import { cycleOf } from '../../../protocol/ids.js';
import { openApprovalOf } from '../../../rules/chain/gates.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import { isStuck } from '../../../rules/chain/records.js';
import type { ChainState } from '../../../rules/chain/state.js';
import { askingByName, objectionTo } from '../../../rules/swarm/eligibility.js';
import { swarmFor } from '../../../rules/swarm/team.js';
import { pageOf } from '../../../views/page.js';
import { inSlices } from '../../shared/slices.js';
import { knownNames } from '../names.js';
import { type Calls, roomsMeant, type Service, unfinishedChains } from '../service.js';
import { openSteps, type Place } from '../work/open-steps.js';
import { approvalViews, type OpenRequest, openRequests } from './approvals.js';
import { openQuestions } from './questions.js';

type Pending = Pick<InboxEntry, 'key' | 'since' | 'mine'> & { readonly isQueued?: boolean } & (
    | { readonly entry: InboxEntry }
    /** Its inputs are read only if it is shown. */
    | { readonly request: OpenRequest }
  );

function lastEndOf(chain: ChainState, steps: readonly StepNode[]): number {
  return steps.reduce((at, step) => Math.max(at, chain.lastAttempt(step)?.ended_at ?? 0), chain.header.created_at);
}

function pendingStep({ room, doc: { state: chain } }: Place, node: StepNode, kind: InboxStep['kind']): Pending {
  const { grant, reason } = chain.step(node);
  const key = `${kind} ${chain.id} ${grant} ${node.id}`;
  const common = { key, since: lastEndOf(chain, [node, ...node.subjects]), mine: true };
  const entry: InboxStep = {
    kind,
    ...common,
    room_id: room.id,
    mission_id: cycleOf(chain.id)?.mission_id,
    chain_id: chain.id,
    step_id: node.id,
    goal: chain.header.goal,
    description: node.spec.description,
    reason: kind === 'escalated' ? reason : undefined,
  };
  return { ...common, entry };
}

/** One that asks the approvers whether to retry it is listed as that request. */
function escalatedSteps({ self }: Service, { room, doc: { log, state: chain } }: Place): StepNode[] {
  const stuck = [...chain.graph.values()].filter((node) => isStuck(chain.step(node).status));
  if (stuck.length === 0) return [];
  const owners = [room.ledger.leaderOf(log), ...room.standing.holdersOf(chain.charter.approvers)];
  return owners.includes(self.did) ? stuck.filter((node) => !openApprovalOf(chain, node)) : [];
}

/** A review that some worker will take in its turn does not wait for a person. */
function reviewsForPerson({ self, clock }: Service, place: Place): StepNode[] {
  const { room, doc } = place;
  const ready = [...doc.state.ready.values()].flatMap((steps) => [...steps]);
  const reviews = ready.filter(({ spec }) => spec.kind === 'review');
  if (reviews.length === 0) return [];
  const swarm = swarmFor(room.presence, doc.state, room.ledger.leaderOf(doc.log) as Did);
  const workers = swarm.members.filter(({ hasWorker }) => hasWorker);
  const unwanted = new Set(
    reviews.filter((node) => workers.every((worker) => objectionTo(doc.state, node, worker, swarm))),
  );
  const me = { did: self.did, capabilities: self.settings.capabilities };
  const capabilities = new Set([...unwanted].flatMap((node) => askingByName(node, me).capabilities));
  return unwanted.size === 0
    ? []
    : [...openSteps(self, place, clock.now(), [...capabilities])].filter((node) => unwanted.has(node));
}

function pendingOf(node: Service): Pending[] {
  const asked = ({ id, asked_at, approvers }: { id: string; asked_at: number; approvers: readonly string[] }) => ({
    key: `${id} ${asked_at}`,
    since: asked_at,
    mine: approvers.includes(node.self.did),
  });
  return [
    ...openRequests(node).map((request) => ({ ...asked(request), isQueued: request.queued !== undefined, request })),
    ...openQuestions(node).map((question) => ({
      ...asked(question),
      isQueued: question.queued !== undefined,
      entry: { kind: 'question' as const, ...asked(question), ...question },
    })),
    ...unfinishedChains(node).flatMap((place) => [
      ...escalatedSteps(node, place).map((step) => pendingStep(place, step, 'escalated')),
      ...reviewsForPerson(node, place).map((step) => pendingStep(place, step, 'review')),
    ]),
  ];
}

export const inboxCalls = {
  getInbox(node, { limit, maxMemoBytes }) {
    const all = pendingOf(node).sort((a, b) => Number(b.mine) - Number(a.mine) || a.since - b.since);
    const shown = all.slice(0, limit);
    const viewOf = approvalViews(
      shown.flatMap((one) => ('request' in one ? one.request : [])),
      maxMemoBytes,
    );
    return {
      entries: shown.map(({ key, since, mine, ...one }) =>
        'entry' in one
          ? one.entry
          : Object.assign(viewOf(one.request), { kind: 'approval' as const, key, since, mine }),
      ),
      more: all.slice(limit).map(({ key }) => key),
    };
  },

  countInbox: (node) => ({ count: pendingOf(node).filter(({ mine, isQueued }) => mine && !isQueued).length }),

  async listApprovalHistory(node, { room, status, ...paging }, options) {
    const all = new Map<string, DecidedApproval>();
    for (const { id: room_id, ledger } of roomsMeant(node, room)) {
      for (const verdict of await inSlices(node, await ledger.verdicts.list(), options))
        all.set(verdict.id, { ...verdict, room_id });
    }
    const labels = new Map(knownNames(node).map((agent) => [agent.did, agentLabel(agent)]));
    const page = pageOf(
      {
        keys: [...all.values()].map(({ id, decided_at, asked_at }) => ({ id, at: decided_at ?? asked_at })),
        read: (id) => (status === undefined || all.get(id)?.status === status ? all.get(id) : undefined),
        textsOf: ({ id, chain_id, mission_id, action, step_id, goal, reason, decided_by }) => [
          ...[action, step_id, goal, reason, labels.get(decided_by)],
          ...[decided_by, id, chain_id, mission_id],
        ],
      },
      paging,
    );
    return inSlices(node, page, options);
  },
} satisfies Partial<Calls>;
