/** Decides all that this node writes to the logs that it leads. Each act is answered with a commit, or a signed refusal. */
import { SocietyError } from '../../errors.js';
import { type Did, shortDid } from '../../identity/did.js';
import type { Act, Refusal } from '../../protocol/act.js';
import { compiled, safeParse } from '../../protocol/codec.js';
import type { Charter, Head } from '../../protocol/commit.js';
import { type Attachment, attachmentsOf } from '../../protocol/content.js';
import { type DocId, docIdOf, type LogId } from '../../protocol/ids.js';
import { attachmentsOfIntent, type Intent, type IntentOf, intentSchema, mayRevive } from '../../protocol/intents.js';
import { BOUNDS, LIMITS } from '../../protocol/limits.js';
import type { Beat } from '../../protocol/messages.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import type { Replacement } from '../../protocol/statements.js';
import { consentSchema } from '../../protocol/succession.js';
import { decide, type Proposal } from '../../rules/chain/decide.js';
import { withCitations } from '../../rules/chain/records.js';
import { objectionToSteering } from '../../rules/mission/decide.js';
import type { Reflection } from '../../rules/mission/reflection.js';
import type { Change } from '../../rules/tables.js';
import { AGENT_DOC, agentEdit, type ChainDoc, type Doc, type MissionDoc } from '../../state/doc.js';
import type { ParkedChain } from '../../state/parked-record.js';
import type { Applied, LedgerView } from '../log/ledger.js';
import type { Entropy } from '../ports/index.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import { AgentLog } from './agent-log.js';
import { Batch, type Staged } from './batch.js';
import { ChainScheduler } from './chain-scheduler.js';
import { Inbox } from './inbox.js';
import { lingerMs } from './linger.js';
import { MissionScheduler } from './mission-scheduler.js';
import { Refusals } from './refusals.js';
import { Resolution, type Side } from './resolution.js';
import { type Checked, needsCheck, objectionToData, objectionToRechecks } from './result-check.js';

/** Decisions and grants that one batch had no time for wait this long, so that frames and timers are served in between. */
const YIELD_MS = 1;
/** Acts that need no role of their signer's, because its claim was checked when the step was granted. */
const RESTING_ON_A_GRANT: readonly string[] = [
  'start',
  'submit',
  'review',
  'release',
  'ask',
  'question',
  'usage',
  'transcript',
] satisfies Intent['type'][];

/** Slow work that the leader waits for. The loop has it done, and brings the outcome to `resume` or `reflected`. */
export type LeaderTask =
  | { readonly type: 'fetch'; readonly act: Act; readonly blobs: readonly Attachment[] }
  | { readonly type: 'check'; readonly act: Act; readonly doc: ChainDoc; readonly submit: IntentOf<'submit'> }
  | { readonly type: 'reflect'; readonly mission: MissionDoc };

export interface Decided {
  /** Signed, and in order. */
  readonly staged: Staged[];
  readonly tasks: LeaderTask[];
  /** Agents whose leases ran out. */
  readonly silent: Did[];
}

export class Leader {
  readonly agentLog: AgentLog;
  readonly refusals: Refusals;
  /** Logs that an act has come for, but that lack a majority. Raft stops for a finished log, and must start again. */
  readonly wanted = new Set<LogId>();
  readonly #inbox = new Inbox();
  readonly #chains: ChainScheduler;
  readonly #missions: MissionScheduler;
  /** What this node writes of its own accord, and not in answer to an act. */
  readonly #writes: ((batch: Batch) => void)[] = [];
  readonly #due: Timer;
  readonly #actsOnOneStep: RateLimiter;

  constructor(
    private readonly ready: Ready,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    entropy: Entropy,
  ) {
    this.#due = ready.timer();
    this.agentLog = new AgentLog(ready, signer.did, ledger);
    this.refusals = new Refusals(ready, signer, ledger);
    this.#chains = new ChainScheduler(ready, signer, ledger, roster, entropy);
    this.#missions = new MissionScheduler(ready, ledger, this.#chains, roster);
    this.#actsOnOneStep = new RateLimiter(ready.time, BOUNDS.actsOnOneStep);
  }

  receive(act: Act): void {
    const state = this.ledger.stateOf(act.log);
    if (state === 'pruned' && this.ledger.leaderOf(act.log) === this.signer.did) {
      const message = `${act.log} has ended, and its leader, ${shortDid(this.signer.did)}, has pruned it. It can no longer change.`;
      this.refusals.add(act, { code: 'not_found', message });
    }
    const isLeaderless =
      state === 'following' && mayRevive(act.intent) && !this.roster.isLive(this.ledger.leaderOf(act.log));
    const needsElection = state === 'candidate' || state === 'recovering' || isLeaderless;
    if (needsElection && !this.ledger.logs.hasAct(act.log, act.id) && !this.refusals.earlier(act.id)) {
      this.wanted.add(act.log);
      this.#wake();
    }
    // An act that has been applied takes no place, or replaying an agent's acts would crowd out its new ones.
    if ((state !== 'leading' && state !== 'recovering') || this.ledger.logs.hasAct(act.log, act.id)) return;
    if (this.#inbox.add(act) && state === 'leading') this.#wake();
  }

  /** With no `checked`, the task came to nothing: the act is dropped, and its sender tries again. */
  resume(act: Act, checked: Checked | undefined): void {
    this.#inbox.resume(act, checked);
    this.#wake();
  }

  /** Starts a log with one doc, and resolves to that once it is on the disk. */
  create(charter: Charter, records: Change[], blobs: Attachment[]): Promise<Doc> {
    return this.#write((batch) => batch.create(charter, records, blobs));
  }

  openTerm(log: LogId, term: number, votes: Signed[]): void {
    // A later leader's commits may have been stored since the votes were counted.
    void this.#write((batch) => (this.ledger.logs.tip(log)?.term ?? term) < term && batch.openTerm(log, term, votes));
  }

  handOver(log: LogId, consent: Signed): Promise<void> {
    const { ledger } = this;
    const refuse = (why: string) => new SocietyError('unavailable', `${why} Nothing has changed.`);
    return this.#write((batch) => {
      if (ledger.stateOf(log) !== 'leading') return refuse(`This node is not leading ${log} just now.`);
      // No member could open a commit whose consent is for another handover, and the log would end there.
      const { handover } = this.signer.open(consentSchema, 'consent', consent) ?? {};
      if (handover !== (ledger.logs.tip(log) as Head).handovers + 1)
        return refuse(`The successor agreed to another handover of ${log}.`);
      return batch.handOver(log, consent);
    });
  }

  reflected(log: LogId, cycle: number, reflection: Reflection): void {
    void this.#write((batch) => this.#missions.reflected(batch, log, cycle, reflection));
  }

  /** A beat renews leases and offers slots. */
  heard(beat: Beat): void {
    this.#chains.heard(beat);
    this.#wakeIfDue();
  }

  left(agent: Did): void {
    this.#chains.grants.left(agent);
  }

  receiveClaim(signed: Signed): void {
    this.#chains.grants.receiveClaim(signed);
    this.#wakeIfDue();
  }

  receiveFollowing(agent: Did, logs: readonly LogId[]): void {
    this.#chains.grants.receiveFollowing(agent, logs);
    this.#wakeIfDue();
  }

  membersChanged(): void {
    this.#chains.grants.reconsider();
    this.#wakeIfDue();
  }

  /** Works out afresh what follows from one log, or from all, after a change of state or of history. */
  reconsider(log?: LogId): void {
    if (log) this.#chains.resign(log);
    for (const doc of this.ledger.liveDocs()) {
      if (doc.is(AGENT_DOC)) this.#receiveQueued(doc.state.queue.values());
      else if (log === undefined || doc.log === log) this.#adopt(doc.log, doc.id);
    }
    const { parked } = this.ledger;
    for (const chain of log ? [parked.get(log)] : parked.all()) if (chain) this.adoptParked(chain);
    this.#wake();
  }

  adoptParked(chain: ParkedChain): void {
    if (this.ledger.stateOf(chain.head.log) !== 'leading') return;
    this.#chains.adoptParked(chain);
    this.#wake();
  }

  applied({ commit, edits, isOwn }: Applied): void {
    // It was restored, and has got back a commit of its own, which may hold a grant that it had denied.
    if (!isOwn && commit.by === this.signer.did) this.refusals.forget();
    if (this.#missions.applied(commit.log)) this.#wake();
    if (this.#chains.grants.applied(commit.log)) this.#wake();
    for (const edit of edits) {
      const changes = agentEdit(edit)?.changes;
      if (changes) this.#receiveQueued(changes.flatMap(({ table, value }) => (table === 'queue' && value) || []));
      else if (!isOwn || edit.changes.some(({ table }) => table === 'header')) this.#adopt(commit.log, edit.doc.id);
    }
  }

  /** Decides a batch, if one is due. */
  tick(): Decided | undefined {
    if (this.#chains.tick()) this.#wake();
    if (this.#missions.tick()) this.#wake();
    if (!this.#due.fires() && !this.agentLog.isDue) return undefined;

    const batch = new Batch(this.signer, this.ledger, Math.floor(this.ready.time.now()));
    const tasks: LeaderTask[] = [];
    for (const write of this.#writes.splice(0)) write(batch);
    this.agentLog.decide(batch);
    this.#chains.beforeActs(batch);
    for (const { act, checked } of this.#inbox.take(({ log }) => this.ledger.stateOf(log) !== 'recovering')) {
      if (this.ledger.stateOf(act.log) !== 'leading' || this.ledger.hasStored(act.log, act.id)) continue;
      const outcome = this.refusals.earlier(act.id) ?? this.#decide(batch, act, checked);
      if (outcome && 'code' in outcome) this.refusals.add(act, outcome);
      else if (outcome) {
        this.#inbox.defer(act);
        tasks.push(outcome);
      }
    }
    // Missions move before the grants, which they may hold back, and after them, which may have spent a budget.
    const toReflect = this.#missions.advance(batch);
    const silent = this.#chains.afterActs(batch);
    for (const mission of [...toReflect, ...this.#missions.advance(batch)]) tasks.push({ type: 'reflect', mission });
    if (this.#chains.isDue) this.#due.within(YIELD_MS);
    return { staged: batch.seal(), tasks, silent };
  }

  /** The commits that resolve a fork, to be stored with no other between them. */
  resolve(lost: Side): Staged[] {
    const batch = new Batch(this.signer, this.ledger, Math.floor(this.ready.time.now()));
    new Resolution(this.ledger, this.#chains, batch, (act) => this.#decide(batch, act)).write(lost);
    this.refusals.forget();
    return batch.seal();
  }

  #wakeIfDue(): void {
    if (this.#chains.isDue) this.#wake();
  }

  #wake(): void {
    this.#due.within(lingerMs(this.#chains.attemptsRunning, this.#inbox.size, this.roster.size));
  }

  #write<Result>(write: (batch: Batch) => Result | SocietyError): Promise<Result> {
    this.#due.within(0);
    return new Promise((resolve, reject) =>
      this.#writes.push((batch) => {
        const result = write(batch);
        this.ready.replies.push(() => (result instanceof SocietyError ? reject(result) : resolve(result)));
      }),
    );
  }

  #receiveQueued(signed: Iterable<Signed>): void {
    for (const act of this.signer.openActs(signed)) this.receive(act);
  }

  #adopt(log: LogId, doc: DocId): void {
    if (this.ledger.stateOf(log) !== 'leading') return;
    if (this.ledger.mission(log)) this.#missions.adopt(log);
    this.#chains.adopt(doc);
    this.#wake();
  }

  /** Returns a refusal that no commit carries, or what must be done before the act can be decided. */
  #decide(batch: Batch, act: Act, checked?: Checked): Refusal | LeaderTask | undefined {
    if (this.roster.standing.isOut(act.by) && act.by !== this.signer.did)
      return { code: 'not_authorized', message: `${shortDid(act.by)} has been removed from the room.` };
    const intent = safeParse(compiled(intentSchema), act.intent).data;
    if (!intent)
      return { code: 'invalid_input', message: 'The leader cannot read this act. It may run an older release.' };
    const proposal = { id: act.id, by: act.by, intent };
    // Or a result that was queued meanwhile could complete what the room already shows as cancelled.
    const abandonment = this.ledger.abandonments.of(act.log);
    if (abandonment && !['cancel', 'complete', 'usage'].includes(intent.type))
      return shortened({ code: 'invalid_state', message: `${act.log} was ${abandonment.reason}` });

    const id = docIdOf(act.log, act.doc);
    const mission = this.ledger.mission(act.log);
    if (mission?.id === id) return this.#decideOnMission(batch, mission, act, proposal, checked);
    const chain = this.ledger.chain(id);
    if (!chain) return { code: 'not_found', message: `There is no chain ${id}.` };
    return this.#decideOnChain(batch, chain, act, proposal, checked);
  }

  #decideOnMission(
    batch: Batch,
    doc: MissionDoc,
    act: Act,
    proposal: Proposal,
    checked: Checked | undefined,
  ): Refusal | LeaderTask | undefined {
    const roles = { leader: this.signer.did, approvers: this.roster.standing.holdersOf(doc.draft.charter.approvers) };
    const blobs = attachmentsOfIntent(proposal.intent);
    if (!blobs.every((blob) => this.ledger.blobs.has(blob))) {
      const objection = checked?.refusal ?? objectionToSteering(doc.draft, proposal, roles);
      return objection ? shortened(objection) : { type: 'fetch', act, blobs };
    }
    const cause = { act, blobs, replacements: this.#replacementsFor(act, doc) };
    const refusal = this.#missions.decide(batch, doc, proposal, roles, cause);
    return refusal && shortened(refusal);
  }

  #decideOnChain(
    batch: Batch,
    doc: ChainDoc,
    act: Act,
    proposal: Proposal,
    checked: Checked | undefined,
  ): Refusal | LeaderTask | undefined {
    const { ledger } = this;
    const swarm = this.#chains.grants.swarmOf(doc);
    const decision = decide(doc.draft, proposal, swarm, this.#chains.momentOf(batch, doc));
    const refused = decision.refusal && shortened(decision.refusal);
    if (refused && decision.changes.length === 0) return refused;
    // Nothing is written to a cycle once its checkpoint is saved, not even the trace of a late result.
    const mission = ledger.mission(doc.log)?.draft;
    if (mission && mission.runningChain !== doc.id) {
      return (
        refused ?? { code: 'invalid_state', message: `${doc.id} is a cycle that has ended, and cycles never overlap.` }
      );
    }

    // Blobs are fetched and results checked only for an act that would be accepted, which is then decided afresh.
    const { intent } = proposal;
    const blobs = refused ? [] : attachmentsOfIntent(intent);
    if (checked?.refusal) return shortened(checked.refusal);
    if (!blobs.every((blob) => ledger.blobs.has(blob))) return { type: 'fetch', act, blobs };
    const misfit = refused
      ? undefined
      : (objectionToData(doc.draft, intent) ?? objectionToRechecks(ledger, doc, intent));
    if (misfit) return shortened({ code: 'invalid_input', message: misfit });
    if (intent.type === 'submit' && !refused && !checked?.isChecked && needsCheck(ledger, doc, intent))
      return { type: 'check', act, doc, submit: intent };
    const { citations } = checked ?? {};

    if (!this.#mayRepeat(act.by, doc, intent)) return undefined;
    const changes = withCitations(decision.changes, citations);
    const replacements = this.#replacementsFor(act, doc);
    this.#chains.apply(batch, doc, changes, {
      act,
      refused,
      replacements,
      blobs: [...blobs, ...attachmentsOf(citations)],
    });
    return undefined;
  }

  /** An act that rests on a replacement is committed with the proof of that, so that the log can be checked alone. */
  #replacementsFor({ by, intent }: Act, { draft }: ChainDoc | MissionDoc): Replacement[] {
    if (RESTING_ON_A_GRANT.includes(intent.type)) return [];
    const roles = [draft.charter.approvers, draft.team ?? []];
    return roles.flatMap((dids) => this.roster.standing.replacementsFor(by, dids));
  }

  /** The rules accept these any number of times. Only one that is about to be committed is charged, so a replay is free. */
  #mayRepeat(agent: Did, { id }: ChainDoc, intent: Intent): boolean {
    const isRepeatable =
      intent.type === 'start' || intent.type === 'release' || intent.type === 'ask' || intent.type === 'question';
    return !isRepeatable || this.#actsOnOneStep.take(`${agent}${id} ${intent.step}`);
  }
}

function shortened({ code, message }: Refusal): Refusal {
  return { code, message: message.slice(0, LIMITS.reasonChars).toWellFormed() };
}
