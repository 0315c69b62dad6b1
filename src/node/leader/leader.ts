/** Answers the acts that are addressed to logs this node leads: each with a commit, or with a signed refusal. */

import QuickLRU from 'quick-lru';
import type { Did } from '../../identity/did.js';
import type { Act, Refusal } from '../../protocol/act.js';
import { compiled, encode, type Hash, safeParse } from '../../protocol/codec.js';
import type { Head } from '../../protocol/commit.js';
import { attachmentsOf } from '../../protocol/content.js';
import { type DocId, docIdOf, kindOf, type LogId } from '../../protocol/ids.js';
import { attachmentsOfIntent, type Intent, intentSchema } from '../../protocol/intents.js';
import { BOUNDS, LIMITS } from '../../protocol/limits.js';
import { inFrames, signAll } from '../../protocol/signed.js';
import { decide, type Proposal } from '../../rules/chain/decide.js';
import { decideOnMission } from '../../rules/mission/decide.js';
import { teamOf } from '../../rules/swarm/team.js';
import type { ChainDoc, MissionDoc } from '../../state/doc.js';
import type { Context } from '../context.js';
import type { Ledger } from '../log/ledger.js';
import type { Channel } from '../membership/channel.js';
import type { Presence } from '../membership/presence.js';
import type { BlobFetcher } from '../replication/blob-fetcher.js';
import { ByteBudget } from '../shared/byte-budget.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Batch } from './batch.js';
import { ChainScheduler } from './chain-scheduler.js';
import type { CommitWriter } from './commit-writer.js';
import { MissionScheduler } from './mission-scheduler.js';
import { Reflector } from './reflection.js';
import { FindingsCheck } from './result-check.js';

/** While several steps run, a batch waits this long for more results, since each commit costs every member. */
const LINGER_MS = 3;
/** It waits no longer once so many acts are in. */
const WORTH_A_TURN = 8;

export interface LeaderParts {
  readonly ledger: Ledger;
  readonly writer: CommitWriter;
  readonly presence: Presence;
  readonly exchange: BlobFetcher;
  readonly channel: Pick<Channel, 'send'>;
  leads(log: LogId): boolean;
  /** A refusal of one of this node's own acts. */
  refusedOwn(act: Hash, refusal: Refusal): void;
}

type Answer = { readonly act: Act; readonly refusal: Refusal };

const weightOf = ({ signed }: Act): number => Math.max(BOUNDS.minActBytes, signed.body.length);

export class Leader {
  readonly chains: ChainScheduler;
  readonly #missions: MissionScheduler;
  readonly #inbox = new Map<Hash, Act>();
  /** Counts the inbox and the deferred acts. What does not fit is dropped, and its sender tries again. */
  readonly #waiting = new ByteBudget(BOUNDS.waitingActBytesPerAgent, BOUNDS.waitingActBytes);
  readonly #standingClaims: RateLimiter;
  readonly #actsOnOneStep: RateLimiter;
  readonly #findingsCheck: FindingsCheck;
  /** Acts whose blobs are being fetched, or whose findings checked. */
  readonly #deferred = new Set<Hash>();
  /** So that resending an act gets its first answer. Refusals are not stored, or anyone could fill the disk. */
  readonly #refusals = new QuickLRU<Hash, Refusal>({ maxSize: 4096 });
  /** Refusals that rest on commits which a majority has yet to store, each with the last of those. */
  #unconfirmed: { answer: Answer; basis: Head }[] = [];
  #isStarted = false;
  #hasTurnComing = false;

  constructor(
    private readonly node: Context,
    private readonly parts: LeaderParts,
  ) {
    this.chains = new ChainScheduler(node, parts.ledger, parts.presence, parts.leads, () => this.#wake());
    this.#standingClaims = new RateLimiter(node.clock, BOUNDS.standingClaims);
    this.#actsOnOneStep = new RateLimiter(node.clock, BOUNDS.actsOnOneStep);
    this.#findingsCheck = new FindingsCheck(node, parts.ledger);
    this.#missions = new MissionScheduler(
      node,
      parts.ledger,
      parts.leads,
      this.chains,
      new Reflector(node, parts),
      () => this.#wake(),
    );
  }

  /** For a doc that is new, or that changed other than in a batch. What follows from it is worked out afresh. */
  adopt(log: LogId, doc: DocId): void {
    if (!this.parts.leads(log) || kindOf(log) === 'agent') return;
    if (kindOf(log) === 'mission') this.#missions.adopt(log);
    this.chains.adopt(doc);
  }

  /** Until this is called, acts pile up and nothing is decided. */
  start(): void {
    this.#isStarted = true;
    this.#wake();
  }

  receive(act: Act): void {
    if (!this.parts.leads(act.log) || this.#deferred.has(act.id) || this.#inbox.has(act.id)) return;
    // An act that has been applied takes no place, or replaying an agent's acts would crowd out its new ones.
    if (this.parts.ledger.logs.hasAct(act.log, act.id) || !this.#waiting.hold(act.by, weightOf(act))) return;
    this.#inbox.set(act.id, act);
    this.#wake();
    if (this.#inbox.size === WORTH_A_TURN) this.parts.writer.stopLingering();
  }

  /** Call when a commit is published. A refusal that rested on a commit which was replaced is dropped. */
  confirmRefusals(): void {
    if (this.#unconfirmed.length === 0) return;
    const { logs } = this.parts.ledger;
    const isSettled = ({ basis }: { basis: Head }): boolean => (logs.head(basis.log)?.seq ?? -1) >= basis.seq;
    const confirmed = this.#unconfirmed.filter(({ basis }) => logs.hashAt(basis.log, basis.seq) === basis.hash);
    this.#unconfirmed = this.#unconfirmed.filter((refusal) => !isSettled(refusal));
    this.#sendRefusals(confirmed.map(({ answer }) => answer));
  }

  #refuse(answers: readonly Answer[]): void {
    for (const answer of answers)
      this.#unconfirmed.push({ answer, basis: this.parts.ledger.logs.tip(answer.act.log) as Head });
    this.confirmRefusals();
    this.#unconfirmed.splice(BOUNDS.unconfirmedRefusals);
  }

  #wake(): void {
    if (!this.#isStarted || this.#hasTurnComing) return;
    this.#hasTurnComing = true;
    this.parts.writer
      .write((batch) => this.#takeTurn(batch), this.chains.attemptsRunning > 2 ? LINGER_MS : 0)
      .then((answers) => this.#refuse(answers))
      .catch(this.node.events.report);
  }

  #takeTurn(batch: Batch): Answer[] {
    this.#hasTurnComing = false;
    const acts = [...this.#inbox.values()];
    this.#inbox.clear();
    for (const act of acts) this.#waiting.release(act.by, weightOf(act));

    this.chains.open(batch);
    const answers = acts.flatMap((act) => {
      if (!this.parts.leads(act.log) || this.parts.ledger.hasStored(act.log, act.id)) return [];
      const refusal = this.#refusals.get(act.id) ?? this.#decide(batch, act);
      return refusal ? { act, refusal } : [];
    });
    // Missions move before the grants, which they may hold back, and after them, which may have spent a budget.
    this.#missions.advance(batch);
    this.chains.close(batch);
    this.#missions.advance(batch);
    return answers;
  }

  /** Returns the refusal, if there is one and no commit carries it. */
  #decide(batch: Batch, act: Act): Refusal | undefined {
    const { ledger } = this.parts;
    const intent = safeParse(compiled(intentSchema), act.intent).data;
    if (!intent)
      return { code: 'invalid_input', message: 'The leader cannot read this act. It may run an older release.' };
    const proposal = { id: act.id, by: act.by, intent };

    const id = docIdOf(act.log, act.doc);
    const mission = ledger.mission(act.log);
    if (mission?.id === id) return this.#decideOnMission(batch, mission, act, proposal);
    const chain = ledger.chain(id);
    if (!chain) return { code: 'not_found', message: `There is no chain ${id}.` };
    return this.#decideOnChain(batch, chain, act, proposal);
  }

  #decideOnMission(batch: Batch, doc: MissionDoc, act: Act, proposal: Proposal): Refusal | undefined {
    const { intent } = proposal;
    const id = intent.type === 'usage' ? doc.draft.chainOf(intent.cycle) : doc.draft.runningChain;
    const cycle = id && this.parts.ledger.chain(id);
    const { changes, refusal } = decideOnMission(doc.draft, cycle?.draft, proposal, this.node.identity.did);
    if (!refusal) batch.record(doc, changes, { act });
    return refusal;
  }

  #decideOnChain(batch: Batch, doc: ChainDoc, act: Act, proposal: Proposal): Refusal | undefined {
    const { ledger, presence, exchange } = this.parts;
    const swarm = presence.swarmOf(this.node.identity.did, teamOf(doc.draft.header, this.node.identity.did));
    const decision = decide(doc.draft, proposal, swarm, this.chains.momentOf(batch, doc));
    const refused = decision.refusal && {
      ...decision.refusal,
      message: decision.refusal.message.slice(0, LIMITS.reasonChars),
    };
    if (refused && decision.changes.length === 0) return refused;
    // Nothing is written to a cycle once its checkpoint is saved, not even the trace of a late result.
    const mission = ledger.mission(doc.log)?.draft;
    if (mission && mission.runningChain !== doc.id) {
      return (
        refused ?? { code: 'invalid_state', message: `${doc.id} is a cycle that has ended, and cycles never overlap.` }
      );
    }

    // Blobs are fetched and findings checked only for an act that would be accepted, which is then decided afresh.
    const { intent } = proposal;
    const blobs = refused ? [] : attachmentsOfIntent(intent);
    if (!exchange.hasAll(blobs)) return this.#decideAfter(act, exchange.fetchAll(blobs, [act.by]));
    const checked = intent.type === 'submit' && !refused ? this.#findingsCheck.outcomeOf(doc, act.id, intent) : {};
    if (checked instanceof Promise)
      return this.#decideAfter(
        act,
        checked.then(() => true),
      );
    const { refusal, citations } = checked;
    if (refusal) return { ...refusal, message: refusal.message.slice(0, LIMITS.reasonChars).toWellFormed() };

    if (!this.#mayRepeat(act.by, doc, intent)) return undefined;
    const changes = decision.changes.map((change) =>
      citations && change.table === 'results' ? { ...change, value: { ...change.value, citations } } : change,
    );
    this.chains.apply(batch, doc, changes, { act, refused, blobs: [...blobs, ...attachmentsOf(citations)] });
    return undefined;
  }

  /** The rules accept these any number of times. Only one that is about to be committed is charged, so a replay is free. */
  #mayRepeat(agent: Did, { id }: ChainDoc, intent: Intent): boolean {
    if (intent.type === 'claim' && intent.standing) return this.#standingClaims.take(agent + id);
    const isRepeatable = intent.type === 'start' || intent.type === 'release' || intent.type === 'ask';
    return !isRepeatable || this.#actsOnOneStep.take(`${agent}${id} ${intent.step}`);
  }

  /** If `work` comes to nothing the act is dropped, and its sender tries again. */
  #decideAfter(act: Act, work: Promise<boolean>): undefined {
    const isHeld = this.#waiting.hold(act.by, weightOf(act));
    this.#deferred.add(act.id);
    work
      .finally(() => {
        this.#deferred.delete(act.id);
        if (isHeld) this.#waiting.release(act.by, weightOf(act));
      })
      .then((isDone) => isDone && this.receive(act), this.node.events.report);
  }

  #sendRefusals(answers: readonly Answer[]): void {
    const { identity } = this.node;
    const notes = new Map<Did, Uint8Array[]>();
    for (const { act, refusal } of answers) {
      // An act that was sent again while its refusal waited may have been accepted since.
      if (this.parts.ledger.hasStored(act.log, act.id)) continue;
      this.#refusals.set(act.id, refusal);
      if (act.by === identity.did) this.parts.refusedOwn(act.id, refusal);
      else notes.set(act.by, [...(notes.get(act.by) ?? []), encode({ ...refusal, by: identity.did, act: act.id })]);
    }
    for (const [agent, bodies] of notes) {
      for (const refusals of inFrames(signAll(identity, 'refusal', this.parts.ledger.room, bodies))) {
        this.parts.channel.send(agent, { type: 'refusals', refusals });
      }
    }
  }
}
