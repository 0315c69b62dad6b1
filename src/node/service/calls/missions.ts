import { SocietyError } from '../../../errors.js';
import type { Did } from '../../../identity/did.js';
import { refuseKindTerms } from '../../../mission-kinds/index.js';
import type { MissionInfo } from '../../../operations/missions.js';
import type { InputOf } from '../../../operations/table.js';
import type { Charter } from '../../../protocol/commit.js';
import { attachmentsOf } from '../../../protocol/content.js';
import { requiredBy } from '../../../protocol/features.js';
import type { Intent } from '../../../protocol/intents.js';
import { attachmentsOfWorkspace } from '../../../protocol/workspace.js';
import { refuseTeamFeature } from '../../../rules/chain/team-template.js';
import { warningsFor } from '../../../rules/chain/warnings.js';
import { distinctNames, type Named } from '../../../rules/distinct-names.js';
import { votersOf } from '../../../rules/election/voting.js';
import { updateHypotheses } from '../../../rules/knowledge/hypotheses.js';
import { faultInArguments } from '../../../rules/mission/arguments.js';
import { checkpointOf, type Learnt } from '../../../rules/mission/checkpoint.js';
import { gatesOf } from '../../../rules/mission/policy.js';
import { FIRST_COURSE, type MissionChange, type MissionHeader } from '../../../rules/mission/records.js';
import { requireWorkableWindow } from '../../../rules/mission/schedule.js';
import type { MissionState } from '../../../rules/mission/state.js';
import { missionWarnings } from '../../../rules/mission/warnings.js';
import { ONLY } from '../../../rules/tables.js';
import { type Listed, listedMission } from '../../../state/catalogue.js';
import type { MissionDoc } from '../../../state/doc.js';
import { valueText } from '../../../values/text.js';
import { missionView, runWaiting } from '../../../views/mission.js';
import { type Key, pageOf } from '../../../views/page.js';
import { search } from '../../../views/search.js';
import type { Room } from '../../room.js';
import { inSlices } from '../../shared/slices.js';
import { type Calls, refuseIfPruned, requireFound, roomsMeant, type Service } from '../service.js';
import { refuseIfUnsupported } from '../upgrades.js';
import { abandonableFor } from './abandon.js';
import { deputyWarnings } from './leadership.js';
import { changesFor, differs } from './mission-changes.js';
import { planFrom, planned, roomFor, storedPlan, unplannedWarning } from './plans.js';
import { workspaceFor } from './workspaces.js';

const DEFAULT_TEMPLATE = 'mission_cycle';
const RUN_KEY_BYTES = 8;

export interface MissionPlace {
  readonly room: Room;
  readonly doc: MissionDoc;
}

function findMission({ rooms }: Service, id: string): MissionPlace | undefined {
  for (const room of rooms.all) {
    const doc = room.ledger.mission(id);
    if (doc) return { room, doc };
  }
  return undefined;
}

export function requireMission(node: Service, id: string): Promise<MissionPlace> {
  return requireFound(node, 'mission', id, findMission);
}

/** The unfinished ones in every joined room. Members who were apart may have given two of them one name. */
function namedMissions({ rooms }: Service): Named[] {
  return rooms.all
    .flatMap(({ ledger }) => [...ledger.liveMissions()])
    .flatMap(({ id, state: { finished, header } }) => (finished || !header.name ? [] : { id, name: header.name }));
}

function requireFreeName(node: Service, name: string | undefined): void {
  const taken = namedMissions(node).find((mission) => mission.name === name);
  if (!taken) return;
  throw new SocietyError(
    'invalid_input',
    `name: ${taken.id} is called "${name}", and has not ended. Choose another name, or complete that mission.`,
  );
}

function viewOf(node: Service, { room, doc }: MissionPlace, names = distinctNames(namedMissions(node))): MissionInfo {
  const view = missionView(room, room.ledger.mission(doc.id) ?? doc, node.clock.now());
  return { ...view, name: names.get(doc.id) ?? view.name, abandonable: abandonableFor(node, room, doc.log) };
}

function withLastCycles(mission: MissionInfo, count = Number.POSITIVE_INFINITY): MissionInfo {
  return { ...mission, cycles: mission.cycles.slice(Math.max(0, mission.cycles.length - count)) };
}

async function missionIndex(node: Service, room: string | undefined): Promise<Listed[]> {
  return (await Promise.all(roomsMeant(node, room).map(({ ledger }) => ledger.summaries.missionIndex()))).flat();
}

const keyOfCycle = (cycle: number): Key<number> => ({ id: cycle, at: cycle });

async function steer(node: Service, id: string, intent: Intent): Promise<MissionInfo> {
  const place = await requireMission(node, id);
  await place.room.submit('act', place.doc, intent);
  return viewOf(node, place);
}

function beginningOf({ from, hypotheses = [] }: InputOf<'createMission'>, now: number): Learnt {
  const { frontier = [], knowledgeCards = 0, rechecks } = from ?? {};
  return {
    frontier,
    knowledgeCards,
    hypotheses: updateHypotheses(from?.hypotheses ?? [], hypotheses),
    rechecks,
    timestamp: from?.timestamp ?? now,
  };
}

export const missionCalls = {
  async createMission(node, spec, { signal }) {
    const { goal, name, policy, cadence, window, team, budget } = spec;
    const voters = votersOf(node.self.did, spec.deputies);
    if (!node.missionKind) refuseKindTerms(spec);
    const ofKind = node.missionKind?.prepare(spec);
    const fallback = ofKind ? storedPlan(ofKind) : planFrom(node, spec, DEFAULT_TEMPLATE);
    const fault = faultInArguments(spec.params, spec.args, cadence);
    if (fault) throw new SocietyError('invalid_input', fault);
    requireWorkableWindow(window, cadence, node.clock.now());
    requireFreeName(node, name);
    const { room, warnings } = await roomFor(node, spec.room);
    const { blobs } = room.ledger;
    const { did } = node.self;
    const allowSelfReview = spec.allowSelfReview ?? false;
    const learnt = beginningOf(spec, node.clock.now());
    const request = { goal, allowSelfReview, actions: spec.approvalGates ?? [], learnt };
    const ofPlanner = ofKind ? undefined : await planned(node, room, spec, request, signal);
    const { steps, text, template } = ofPlanner ?? fallback;
    const gates = gatesOf(policy, spec.approvalGates, steps);
    const { warnings: ofWorkspace, ...pinned } = await workspaceFor(node, room, spec, steps, signal);
    const charter: Charter = {
      kind: 'mission',
      nonce: node.entropy.bytes(16),
      voters,
      approvers: spec.approvers ?? [did],
      gates,
    };

    const plan = blobs.putText(text);
    const beginning = blobs.putText(JSON.stringify(learnt));
    const terms = {
      allow_self_review: allowSelfReview,
      is_planned: ofPlanner && true,
      ...ofKind?.header,
      max_cycles: spec.maxCycles,
      from: spec.from?.missionId,
    };
    const header: MissionHeader = {
      goal,
      name,
      policy,
      cadence,
      plan,
      template,
      params: spec.params && blobs.putText(valueText('params', spec.params)),
      args: spec.args && Object.keys(spec.args).length > 0 ? blobs.putText(valueText('args', spec.args)) : undefined,
      team,
      budget,
      ...terms,
      ...pinned,
      trust: node.self.trustedCircle,
      lease_ms: node.self.settings.leaseMs,
      created_at: Math.floor(node.clock.now()),
    };
    charter.requires = requiredBy(node.self.release.features, { header: { ...header, window }, steps });
    const changes: MissionChange[] = [
      { table: 'header', key: ONLY, value: header },
      { table: 'checkpoints', key: '0', value: beginning },
    ];
    if (ofPlanner)
      changes.push({
        table: 'course',
        key: ONLY,
        value: { ...FIRST_COURSE, spent: { steps: 0, ...ofPlanner.usage } },
      });
    if (window) changes.push({ table: 'window', key: ONLY, value: window });
    const doc = (await room.submit('create', charter, changes, [
      ...attachmentsOf(plan, beginning, header.params, header.args),
      ...attachmentsOfWorkspace(header.workspace),
    ])) as MissionDoc;

    const { members } = room.presence.swarmOf(did, team);
    warnings.push(
      ...ofWorkspace,
      ...warningsFor(steps, header.allow_self_review, members, header.workspace?.repo),
      ...missionWarnings(gates, steps),
      ...(await deputyWarnings(node, room, doc.log)),
    );
    if (node.planner && !ofKind && template !== spec.template) warnings.push(unplannedWarning(DEFAULT_TEMPLATE));
    return { ...viewOf(node, { room, doc }), warnings };
  },

  getMission: async (node, { id, lastCycles }) =>
    withLastCycles(viewOf(node, await requireMission(node, id)), lastCycles),

  async listMissions(node, { room, status, lastCycles, ...paging }, options) {
    const keys = await missionIndex(node, room);
    const names = distinctNames(namedMissions(node));
    const page = pageOf(
      {
        keys,
        read(id) {
          const place = findMission(node, id);
          if (!place || (status && place.doc.state.status !== status)) return undefined;
          return withLastCycles(viewOf(node, place, names), lastCycles);
        },
        textsOf: ({ name, goal, reason, id }) => [name, goal, reason, id],
      },
      paging,
    );
    return inSlices(node, page, options);
  },

  async searchMissions(node, { room, ...wanted }, options) {
    const index = await missionIndex(node, room);
    const names = distinctNames(namedMissions(node));
    const whole = (id: string) => {
      const place = findMission(node, id);
      return place && listedMission(place.doc.state);
    };
    const read = (id: string) => {
      const place = findMission(node, id);
      return place && withLastCycles(viewOf(node, place, names), 1);
    };
    return inSlices(node, search({ index, whole, read }, wanted), options);
  },

  async waitForMission(node, { id, timeoutMs }, { signal }) {
    if (!id.startsWith('mission_')) throw new SocietyError('invalid_input', `id: "${id}" is not the ID of a mission.`);
    const ended = (): MissionInfo | undefined => {
      const place = findMission(node, id);
      if (!place) refuseIfPruned(node, id);
      if (!place) refuseIfUnsupported(node.rooms.all, id);
      return place?.doc.state.finished ? viewOf(node, place) : undefined;
    };
    const mission = await node.watch.until(id, ended, { timeoutMs, signal });
    if (mission) return mission;
    const place = findMission(node, id);
    const why = place
      ? (viewOf(node, place).waiting?.detail ?? 'A cycle is running.')
      : 'This node has not heard of it.';
    throw new SocietyError('timeout', `${id} had not ended after ${timeoutMs} ms. ${why}`);
  },

  pauseMission: (node, { id }) => steer(node, id, { type: 'pause' }),
  resumeMission: (node, { id }) => steer(node, id, { type: 'resume' }),
  completeMission: (node, { id, reason }) => steer(node, id, { type: 'complete', reason }),

  async updateMission(node, { id, ...given }, { signal }) {
    if (Object.values(given).every((value) => value === undefined))
      throw new SocietyError('invalid_input', 'Give something to change, such as steps, cadence, budget or team.');
    const place = await requireMission(node, id);
    const { room, doc } = place;
    const { window = doc.state.window, cadence = doc.state.header.cadence } = given;
    if (given.cadence || given.window) requireWorkableWindow(window, cadence, node.clock.now());
    const { changes, steps } = changesFor(node, doc.state, given, room.ledger.blobs);
    const { workspace } = given;
    const pinned = workspace ? await workspaceFor(node, room, { workspace }, steps, signal) : undefined;
    const before = doc.state.header.workspace;
    if (!(workspace === undefined ? before : workspace)) refuseTeamFeature(steps);
    if (
      workspace !== undefined &&
      (before?.repo !== pinned?.workspace?.repo || before?.base !== pinned?.workspace?.base)
    )
      changes.workspace = pinned?.workspace ?? null;
    // Sent even if nothing differs, so that the leader says whether the caller may steer, and the mission still runs.
    await room.submit('act', doc, { type: 'update', changes });
    if (given.window !== undefined && differs(window, doc.state.window))
      await room.submit('act', doc, { type: 'window', window: window ?? undefined });

    const { header, charter } = (room.ledger.mission(id) ?? doc).state;
    const { members } = room.presence.swarmOf(room.ledger.leaderOf(doc.log) as Did, header.team);
    const warnings = [
      ...(pinned?.warnings ?? []),
      ...warningsFor(steps, header.allow_self_review, members, header.workspace?.repo),
      ...missionWarnings(charter.gates, steps),
    ];
    return { ...viewOf(node, place), warnings };
  },

  async runMission(node, { id, args, key = Buffer.from(node.entropy.bytes(RUN_KEY_BYTES)).toString('hex') }) {
    const { room, doc } = await requireMission(node, id);
    const { ledger } = room;
    const mission = (): MissionState => (ledger.mission(id) ?? doc).state;
    return node.keyed.take(`${id} ${key}`, async () => {
      const repeated = mission().runKeys.has(key);
      const content = args && !repeated ? ledger.blobs.putText(valueText('args', args)) : undefined;
      if (!repeated) await room.submit('act', doc, { type: 'run', key, args: content });
      const cycle = mission().runKeys.get(key);
      if (cycle === undefined) return { state: 'queued', key, repeated } as const;
      const waiting = runWaiting(room, mission(), cycle, node.clock.now());
      return { state: 'accepted', key, cycle, chain_id: mission().chainOf(cycle), repeated, waiting } as const;
    });
  },

  async setMissionTimeWindow(node, { id, window }) {
    const { doc } = await requireMission(node, id);
    requireWorkableWindow(window, doc.state.header.cadence, node.clock.now());
    return steer(node, id, { type: 'window', window: window ?? undefined });
  },

  async listCycles(node, { id, status, ...paging }, options) {
    const cycles = new Map(viewOf(node, await requireMission(node, id)).cycles.map((one) => [one.cycle, one]));
    const page = pageOf(
      {
        keys: [...cycles.keys()].map(keyOfCycle),
        read: (cycle) => (!status || cycles.get(cycle)?.status === status ? cycles.get(cycle) : undefined),
        textsOf: ({ reason, note }) => [reason, note],
      },
      paging,
    );
    return inSlices(node, page, options);
  },

  async listCheckpoints(node, { id, ...paging }, options) {
    const { room, doc } = await requireMission(node, id);
    const page = pageOf(
      {
        keys: [...doc.state.cycles.keys()].map(keyOfCycle),
        read: (cycle) => checkpointOf(doc.state, cycle, room.ledger.blobs),
        textsOf: ({ frontier, hypotheses }) => [...frontier, ...hypotheses.flatMap((one) => [one.id, one.statement])],
      },
      paging,
    );
    return inSlices(node, page, options);
  },
} satisfies Partial<Calls>;
