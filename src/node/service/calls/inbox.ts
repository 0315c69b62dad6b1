import type { Did } from '../../../identity/did.js';
import { agentLabel } from '../../../identity/names.js';
import type { DecidedApproval, InboxEntry, InboxStep } from '../../../operations/inbox.js';
import type { LogId } from '../../../protocol/ids.js';
import { cycleOf } from '../../../protocol/ids.js';
import { unaskedEscalations } from '../../../rules/chain/at-rest.js';
import type { StepNode } from '../../../rules/chain/graph.js';
import type { ChainState } from '../../../rules/chain/state.js';
import { type Demand, meets } from '../../../rules/swarm/demand.js';
import { askingByName, objectionTo } from '../../../rules/swarm/eligibility.js';
import { swarmFor } from '../../../rules/swarm/team.js';
import { pageOf } from '../../../views/page.js';
import type { Room } from '../../room.js';
import { inSlices } from '../../shared/slices.js';
import { knownNames } from '../names.js';
import { approvalViews, isQuestion, type OpenAsk, openAsks, shownQuestion } from '../open-asks.js';
import { type Calls, roomsMeant, type Service } from '../service.js';
import { isOpenTo, openSteps, type Place } from '../work/open-steps.js';

type Pending = Pick<InboxEntry, 'key' | 'since' | 'mine'> & { readonly isQueued?: boolean } & (
    | { readonly entry: InboxEntry }
    | { readonly ask: OpenAsk }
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

function answersFor({ self }: Service, room: Room, log: LogId, approvers: readonly Did[]): boolean {
  return [room.ledger.leaderOf(log), ...room.standing.holdersOf(approvers)].includes(self.did);
}

/** One that asks the approvers whether to retry it is listed as that request. */
function escalatedSteps(node: Service, { room, doc: { log, state: chain } }: Place): StepNode[] {
  const steps = unaskedEscalations(chain);
  return steps.length > 0 && answersFor(node, room, log, chain.charter.approvers) ? steps : [];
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

function isReviewForPerson({ self }: Service, room: Room, demand: Demand): boolean {
  if (demand.step.spec.kind !== 'review') return false;
  const swarm = swarmFor(room.presence, demand.admission, demand.leader);
  const me = askingByName(demand.step, { did: self.did, capabilities: self.settings.capabilities });
  return (
    isOpenTo(self, room, demand, me.capabilities) &&
    !swarm.members.some((member) => member.hasWorker && meets(demand, member, swarm))
  );
}

/** The chains that are in memory, and those of the parked ones that have a step for this node's owner. */
function* placesIn(node: Service, room: Room): Generator<Place> {
  const { ledger } = room;
  const reviews = new Set(ledger.parked.demands().filter((demand) => isReviewForPerson(node, room, demand)));
  for (const { head, roles, offers, hasUnaskedEscalation } of ledger.parked.all()) {
    const hasStep =
      offers.some(({ demand }) => reviews.has(demand)) ||
      (hasUnaskedEscalation && answersFor(node, room, head.log, roles.approvers));
    const doc = hasStep && ledger.chain(head.log);
    if (doc) yield { room, doc };
  }
  for (const doc of [...ledger.activeChains()]) yield { room, doc };
}

function pendingOf(node: Service): Pending[] {
  const pending: Pending[] = openAsks(node).map((ask) => ({
    key: `${ask.id} ${ask.asked_at}`,
    since: ask.asked_at,
    mine: ask.asker.approvers.includes(node.self.did),
    isQueued: ask.room.outbox.queuedResponse(ask.id) !== undefined,
    ask,
  }));
  for (const room of node.rooms.all) {
    for (const place of placesIn(node, room)) {
      for (const step of escalatedSteps(node, place)) pending.push(pendingStep(place, step, 'escalated'));
      for (const step of reviewsForPerson(node, place)) pending.push(pendingStep(place, step, 'review'));
    }
  }
  return pending;
}

export const inboxCalls = {
  getInbox(node, { limit, maxMemoBytes }) {
    const all = pendingOf(node).sort((a, b) => Number(b.mine) - Number(a.mine) || a.since - b.since);
    const shown = all.slice(0, limit);
    const viewOf = approvalViews(
      shown.flatMap((one) => ('ask' in one ? one.ask : [])),
      maxMemoBytes,
    );
    return {
      entries: shown.map(({ key, since, mine, ...one }) => {
        if ('entry' in one) return one.entry;
        return isQuestion(one.ask)
          ? { kind: 'question' as const, key, since, mine, ...shownQuestion(one.ask) }
          : Object.assign(viewOf(one.ask), { kind: 'approval' as const, key, since, mine });
      }),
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
