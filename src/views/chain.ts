import { type Did, shortDid } from '../identity/did.js';
import type { Chain, Step } from '../operations/shapes.js';
import { sizeOfPieces } from '../protocol/content.js';
import { missingFeatures, namedFeatures } from '../protocol/features.js';
import type { LogId } from '../protocol/ids.js';
import type { Usage } from '../protocol/intents.js';
import { hasDeputies, majorityOf } from '../protocol/succession.js';
import { addUsage, hasUsage, spentOf } from '../rules/budget/meter.js';
import { chainAccount, holdOnChain } from '../rules/chain/budget.js';
import type { ChainStep } from '../rules/chain/chain-step.js';
import type { StepNode } from '../rules/chain/graph.js';
import { skipCauseOf } from '../rules/chain/progress.js';
import { isHeld } from '../rules/chain/records.js';
import { shownStatus } from '../rules/chain/shown-status.js';
import type { ChainState } from '../rules/chain/state.js';
import { type Outlook, RECOVERING, type Waiting, waitingOf } from '../rules/chain/waiting.js';
import { acceptedCommits } from '../rules/flow/commits.js';
import { type ShownResult, shownResultOf } from '../rules/flow/results.js';
import { holdOn } from '../rules/mission/hold.js';
import { swarmFor } from '../rules/swarm/team.js';
import type { ChainDoc } from '../state/doc.js';
import { transcriptView } from './output.js';
import { artifactsUpTo, detailOf, resultBehind, resultView } from './results.js';
import type { RoomState } from './room.js';
import { lateReports, limitsView, usageByStep } from './spending.js';
import { setValue } from './values.js';

const REASONS_SHOWN = 5;
const ENDING_DECISIONS = ['finish', 'skip', 'keep', 'stop', 'fail'] as const;

/** The live voters who cannot vote in a log, with the features that each lacks. */
function outdatedVoters({ ledger, presence }: RoomState, log: LogId): Map<Did, string[]> {
  const requires = ledger.requirements.of(log);
  const voters =
    requires.length > 0 ? [...presence.members()].filter(({ by }) => ledger.logs.voters(log).includes(by)) : [];
  const lacking = voters.map(({ by, features }): [Did, string[]] => [by, missingFeatures(requires, features)]);
  return new Map(lacking.filter(([, missing]) => missing.length > 0));
}

/** A sentence for each of them, with a space before it. */
export function describeOutdatedVoters(room: RoomState, log: LogId): string {
  return [...outdatedVoters(room, log)]
    .map(([voter, missing]) => ` ${shortDid(voter)} lacks ${namedFeatures(missing)}, and must upgrade to vote.`)
    .join('');
}

export function isMajorityInReach(room: RoomState, log: LogId): boolean {
  const { ledger, presence } = room;
  const voters = ledger.logs.voters(log);
  if (!hasDeputies(voters)) return presence.isLive(ledger.leaderOf(log));
  return (
    voters.filter((voter) => presence.isLive(voter)).length - outdatedVoters(room, log).size >=
    majorityOf(voters.length)
  );
}

export function lackOfMajority(room: RoomState, log: LogId): Waiting | undefined {
  if (!hasDeputies(room.ledger.logs.voters(log)) || isMajorityInReach(room, log)) return undefined;
  return {
    reason: 'no_majority',
    detail: `Fewer than a majority of its voters are in reach. Nothing is decided until more return.${describeOutdatedVoters(room, log)}`,
  };
}

/** What keeps this node from following a log to its end. */
export function holdOnLog({ ledger }: RoomState, log: LogId): Waiting | undefined {
  const fault = ledger.quarantined.get(log);
  if (fault !== undefined) return { reason: 'set_aside', detail: `This node no longer follows the chain: ${fault}.` };
  return ledger.showsRecovering(log) ? RECOVERING : undefined;
}

/** What keeps a whole chain from being granted, beyond the chain itself. */
export function holdOf(room: RoomState, doc: ChainDoc, isFree = false): Waiting | undefined {
  const { ledger } = room;
  const onLog = holdOnLog(room, doc.log);
  if (onLog) return onLog;
  const mission = ledger.mission(doc.log);
  const hold = mission && holdOn(mission.state, doc.state, isFree);
  if (hold) return { reason: 'paused', detail: hold.detail };
  return lackOfMajority(room, doc.log) ?? holdOnChain(doc.state, isFree);
}

export function outlookOf(room: RoomState, doc: ChainDoc, now: number): Outlook {
  const leader = room.ledger.leaderOf(doc.log) as Did;
  const swarm = swarmFor(room.presence, doc.state, leader);
  return {
    leader,
    isLeaderLive: room.presence.isLive(leader),
    swarm,
    now,
    hold: holdOf(room, doc),
    holdIfFree: holdOf(room, doc, true),
  };
}

/** A group's steps are left out, since they are listed as its children. */
function specView(chain: ChainState, node: StepNode, maxMemoBytes = Number.POSITIVE_INFINITY) {
  const { earlier, steps, params, ...fields }: ChainStep = node.spec;
  const spec: Omit<Step, 'status' | 'attempts' | 'history' | 'spent'> = fields;
  const { parent, item, outerInputs } = node;
  if (steps) spec.group = true;
  if (chain.decisionAt(node, 'keep') && chain.step(node).attempts === 0) spec.kept = true;
  if (!parent) return spec;
  spec.parent = parent.id;
  if (outerInputs.length > 0) spec.depends_on = [...outerInputs.map(({ id }) => id), ...spec.depends_on];
  if (parent.form === 'fan_out' && item && JSON.stringify(item.value).length <= maxMemoBytes)
    spec.item = structuredClone(item.value);
  return spec;
}

function stepView(
  { ledger: { blobs } }: RoomState,
  chain: ChainState,
  node: StepNode,
  outlook: Outlook,
  usage: Usage | undefined,
  reports: ReadonlyMap<string, Usage>,
  maxMemoBytes?: number,
): Step {
  const { agent, attempts, reason, status } = chain.step(node);
  // No record says so, but an abandonment withdraws what was running, as a cancel does.
  const isWithdrawn = chain.isAbandoned && isHeld(status);
  const result = shownResultOf(chain, node);
  const history: Step['history'] = [...chain.attemptsAt(node)].reverse().map(([key, attempt]) => {
    const { agent, outcome, started_at, ended_at } = attempt;
    const decision = chain.results.get(key)?.decision;
    return {
      agent,
      outcome: isWithdrawn && outcome === 'running' ? 'withdrawn' : outcome,
      decision,
      started_at,
      ended_at,
      detail: detailOf(blobs, chain, key, attempt, maxMemoBytes),
      transcript: transcriptView(chain, key),
      ...addUsage(chain.results.get(key), reports.get(key)),
    };
  });
  const superseded = [...(chain.superseded.get(node.id) ?? [])].filter(([act]) => act !== chain.resultOf(node)?.act);
  for (const [, { agent, detail, at }] of superseded.sort(([a], [b]) => (a < b ? 1 : -1)))
    history.unshift({ agent, outcome: 'superseded', started_at: at, ended_at: at, detail });
  return Object.assign(specView(chain, node, maxMemoBytes), {
    status: shownStatus(chain, node),
    skip_cause: skipCauseOf(chain, node),
    assigned_to: isWithdrawn ? undefined : agent,
    attempts,
    history,
    decided_at: ENDING_DECISIONS.map((type) => chain.decisionAt(node, type)).find(Boolean)?.at,
    spent: spentOf(usage),
    result: result && resultView(blobs, chain, result, artifactsUpTo(maxMemoBytes), maxMemoBytes),
    reason,
    waiting: waitingOf(chain, node, outlook),
  });
}

/** The results whose text a view of the chain holds. */
export function shownResults(chain: ChainState): ShownResult[] {
  return [
    ...[...chain.graph.values()].flatMap((node) => shownResultOf(chain, node) ?? []),
    ...[...chain.attempts].flatMap(([key, attempt]) => resultBehind(chain, key, attempt) ?? []),
  ];
}

/** Undefined while the log's creator leads it. */
export function creatorOf({ ledger }: RoomState, log: LogId): Did | undefined {
  const [creator] = ledger.logs.voters(log);
  return creator === ledger.leaderOf(log) ? undefined : creator;
}

export function chainView(room: RoomState, doc: ChainDoc, now: number, maxMemoBytes?: number): Chain {
  const chain = doc.state;
  const { allow_self_review, on_max_retries, params, args, rerun } = chain.header;
  const outlook = outlookOf(room, doc, now);
  const usage = usageByStep(room, doc);
  const reports = lateReports(room, doc);
  const steps = [...chain.inOrder()].map((node) =>
    stepView(room, chain, node, outlook, usage.get(node), reports, maxMemoBytes),
  );
  const view: Chain = Object.assign(room.ledger.summaries.of(doc), { allow_self_review, on_max_retries, steps });
  view.creator = creatorOf(room, doc.log);
  const { budget } = chain.header;
  if (budget)
    Object.assign(view, { budget, limits: limitsView(chainAccount(chain)), budget_request: chain.openRequest });
  if (rerun) view.rerun_of = rerun.of;
  const { planning = {} } = chain.account;
  if (hasUsage(planning)) view.planning = spentOf(planning);
  const { workspace } = chain.header;
  if (workspace)
    view.workspace = {
      repo: workspace.repo,
      base: workspace.base,
      heads: acceptedCommits(chain).map(({ step_id }) => step_id),
    };
  if (params) setValue(view, 'params', chain.text(params));
  if (args && sizeOfPieces(args) <= (maxMemoBytes ?? Number.POSITIVE_INFINITY))
    setValue(view, 'args', chain.text(args));
  return view;
}

/** The steps that hold the chain up, and not those that merely wait behind them. */
export function whyUnfinished({ steps }: Chain): string {
  const reasons = steps.flatMap(({ step_id, status, waiting }) => {
    if (waiting)
      return waiting.reason === 'dependencies' ? [] : `"${step_id}" waits (${waiting.reason}): ${waiting.detail}`;
    return status === 'claimed' || status === 'executing' ? `"${step_id}" is ${status}.` : [];
  });
  const more = reasons.length > REASONS_SHOWN ? [`And ${reasons.length - REASONS_SHOWN} more.`] : [];
  return [...reasons.slice(0, REASONS_SHOWN), ...more].join(' ');
}
