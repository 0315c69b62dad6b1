/** A leader's resolution of a fork: which branch goes on, and what is carried over from the other. */
import type { Did } from '../../identity/did.js';
import { type Hash, safeParse } from '../../protocol/codec.js';
import {
  type Branch,
  type Commit,
  type CommittedAct,
  compareLeaders,
  type Head,
  headOf,
  regranted,
} from '../../protocol/commit.js';
import { attachmentsOf } from '../../protocol/content.js';
import { docIdOf, kindOf, MAIN_DOC } from '../../protocol/ids.js';
import { attachmentsOfIntent, type Intent, intentSchema, reportIn } from '../../protocol/intents.js';
import { hasDeputies } from '../../protocol/succession.js';
import type { AgentChange, AgentState } from '../../rules/agent/state.js';
import { carryOver, type Delivery, mayHaveUsed, supersede } from '../../rules/chain/carry-over.js';
import type { ChainState } from '../../rules/chain/state.js';
import { type Holders, keepsOwnBranch, type Progress } from '../../rules/fork.js';
import { lacks, lastingRecordsIn } from '../../rules/knowledge/contributions.js';
import { AGENT_DOC, CHAIN_DOC, type ChainDoc, type Doc, MISSION_DOC, type MissionDoc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Batch } from './batch.js';
import type { ChainScheduler } from './chain-scheduler.js';

const OUTCOMES = ['submit', 'review', 'deny', 'skip', 'cancel'];
/** These belong to an attempt, and end with its branch. */
const NOT_CARRIED: readonly Intent['type'][] = ['claim', 'start', 'ask', 'question', 'release', 'transcript'];

/** One side of a fork, with the docs that it adds up to by their names. */
export interface Side {
  readonly commits: Branch;
  readonly docs: ReadonlyMap<string, Doc>;
  /** Whether a member other than the leader may hold it. */
  readonly isShared: boolean;
}

const actsOf = ({ commits }: Side): CommittedAct[] => commits.flatMap(({ acts }) => acts);

function progressOf(side: Side): Progress {
  const main = side.docs.get(MAIN_DOC);
  const course = main?.is(MISSION_DOC) ? main.state.course : undefined;
  return {
    hasEnded: main?.state.finished === true || course?.ending !== undefined,
    cycle: course?.cycle ?? 0,
    outcomes: actsOf(side).filter(({ intent, refused }) => !refused && OUTCOMES.includes(intent.type)).length,
  };
}

/** Whether any member that still belongs may hold the leader's own branch. */
function mayBeHeldByOthers(ledger: LedgerView, own: Branch, holders: Holders): boolean {
  const [{ log }] = own;
  const isMember = (did: Did): boolean => did !== ledger.leaderOf(log) && !ledger.cuts.isRemoved(did);
  // A member that worked on this branch may have left since. But one that returns sends its acts before it has synced.
  const suggestsHolder = ({ by, intent, refused }: CommittedAct): boolean =>
    isMember(by) && !holders.rival.includes(by) && !refused && intent.type !== 'claim';
  return (
    holders.own.some(isMember) ||
    hasDeputies(ledger.logs.voters(log)) ||
    own.some(({ resolves, acts }) => resolves !== undefined || acts.some(suggestsHolder))
  );
}

/** An agent's log has only sets, so either branch would do. */
function goesOnFromOwn(ledger: LedgerView, own: Side, rival: Side): boolean {
  const [{ log }] = own.commits;
  const later = compareLeaders(ledger.logs.tip(log) as Head, headOf(rival.commits.at(-1) as Commit));
  if (later !== 0 || kindOf(log) === 'agent') return later >= 0;
  return !rival.isShared || keepsOwnBranch(progressOf(own), progressOf(rival), own.isShared);
}

function sideOf(ledger: LedgerView, commits: Branch, isShared: boolean): Side | undefined {
  const docs = ledger.preview(commits);
  return docs && { commits, docs, isShared };
}

/** Which branch loses. Undefined if there is nothing left to resolve, or `leader` is not the one to do it. */
export function chooseBranch(
  ledger: LedgerView,
  leader: Did,
  branch: Branch,
  holders: Holders,
): { keepsOwn: boolean; lost: Side } | undefined {
  const [{ log, seq }] = branch;
  const last = branch.at(-1) as Commit;
  if (ledger.hasSuperseded(last)) return undefined;
  const [first, ...rest] = ledger.logs.commitsFrom(log, seq);
  const own = first && sideOf(ledger, [first, ...rest], mayBeHeldByOthers(ledger, [first, ...rest], holders));
  const rival = sideOf(ledger, branch, holders.rival.length > 0);
  if (!own || !rival) return undefined;
  const keepsOwn = goesOnFromOwn(ledger, own, rival);
  const isLeader = (keepsOwn ? ledger.leaderOf(log) : headOf(last).leader) === leader;
  return isLeader ? { keepsOwn, lost: keepsOwn ? rival : own } : undefined;
}

function lackedBy(present: AgentState, lost: AgentState): AgentChange[] {
  const queued = [...lost.queue].filter(([key]) => !present.queue.has(key));
  return [
    ...[...lastingRecordsIn(lost)].filter((record) => lacks(present, record)),
    ...queued.map(([key, value]) => ({ table: 'queue', key, value }) as const),
  ];
}

const isSpender = (doc: Doc): doc is ChainDoc | MissionDoc => doc.is(CHAIN_DOC) || doc.is(MISSION_DOC);

export class Resolution {
  constructor(
    private readonly ledger: LedgerView,
    private readonly chains: Pick<ChainScheduler, 'apply' | 'decideDue' | 'momentOf'>,
    private readonly batch: Batch,
    /** Decides an act as if it had just come. */
    private readonly decide: (act: CommittedAct) => void,
  ) {}

  /** The log must be on the branch that goes on. */
  write(lost: Side): void {
    const { ledger, batch } = this;
    batch.supersede(lost.commits);
    const [present, other] = [ledger.doc(lost.commits[0].log), lost.docs.get(MAIN_DOC)];
    if (present?.is(AGENT_DOC) && other?.is(AGENT_DOC)) batch.record(present, lackedBy(present.draft, other.state));
    for (const act of actsOf(lost)) {
      const here = ledger.logs.act(act.log, act.id);
      // What a removed key got past a leader that had forgotten the removal stands only if members have seen it.
      if (!lost.isShared && ledger.cuts.isRemoved(act.by)) continue;
      if (act.refused || (here && !here.refused)) continue;
      this.#carry(act, lost.docs.get(act.doc));
      if (present && isSpender(present)) this.#keepUsage(present, act);
    }
    if (present && other && isSpender(present) && isSpender(other)) {
      const lacked = [...other.state.late.superseded].filter(([id]) => !this.#isCounted(present, id));
      batch.record(
        present as Doc,
        lacked.map(([key, value]) => ({ table: 'superseded_usage', key, value })),
      );
    }
    batch.resolve(lost.commits);
  }

  #isCounted({ log, draft }: ChainDoc | MissionDoc, id: Hash): boolean {
    const stored = this.ledger.logs.act(log, id);
    return draft.late.superseded.has(id) || this.batch.hasAccepted(id) || (stored !== undefined && !stored.refused);
  }

  /** The money was spent, even if this branch has no place for the result. */
  #keepUsage(main: ChainDoc | MissionDoc, act: CommittedAct): void {
    const report = reportIn(act.intent);
    if (!report || this.#isCounted(main, act.id)) return;
    const { step, cost, tokens } = report;
    const ofCycle = act.doc === MAIN_DOC ? undefined : Number(act.doc);
    const value = { cycle: report.type === 'usage' ? report.cycle : ofCycle, step, cost, tokens };
    this.batch.record(main as Doc, [{ table: 'superseded_usage', key: act.id, value }]);
  }

  #carry(act: CommittedAct, lostDoc: Doc | undefined): void {
    const intent = safeParse(intentSchema, act.intent).data;
    const lost = lostDoc?.is(CHAIN_DOC) ? lostDoc.state : undefined;
    if (!intent || NOT_CARRIED.includes(intent.type)) return;
    if (intent.type === 'approve' && lost && mayHaveUsed(lost, intent.approval)) return;
    if (intent.type !== 'submit' && intent.type !== 'review') return void this.decide(act);

    const doc = this.ledger.chain(docIdOf(act.log, act.doc));
    // Nothing is written to a cycle once its checkpoint is saved.
    const isOpen = doc && (doc.name === MAIN_DOC || this.ledger.mission(act.log)?.draft.runningChain === doc.id);
    const hasFailed = intent.type === 'submit' && intent.status === 'failed';
    if (isOpen && lost && !hasFailed) this.#deliver(doc, lost, act, { id: act.id, by: act.by, intent });
  }

  #deliver(doc: ChainDoc, lost: ChainState, act: CommittedAct, delivery: Delivery): void {
    const { batch, chains } = this;
    // The result may be of a step that this branch has yet to add.
    chains.decideDue(batch, doc, true);
    const carried = carryOver(doc.draft, lost, delivery, chains.momentOf(batch, doc));
    if (!carried) return void batch.record(doc, [supersede(delivery, batch.now)]);
    const citations = carried.changes.map((change) =>
      change.table === 'results' ? change.value.citations : undefined,
    );
    const blobs = [...attachmentsOfIntent(delivery.intent), ...attachmentsOf(...citations)];
    chains.apply(batch, doc, carried.changes, { act: regranted(act, carried.grant), blobs });
  }
}
