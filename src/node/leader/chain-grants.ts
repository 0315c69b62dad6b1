/**
 * Shares the workers' slots among the chains that this node leads. Chains take turns, and during its turn a chain keeps
 * the slots that its results free. One that can grant nothing is not looked at again until what it waits for happens.
 */
import TinyQueue from 'tinyqueue';
import type { Did } from '../../identity/did.js';
import type { DocId, LogId } from '../../protocol/ids.js';
import type { Beat } from '../../protocol/messages.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { grantUnder } from '../../rules/chain/attempts.js';
import type { Draft } from '../../rules/chain/draft.js';
import { costsNothing, type StepNode } from '../../rules/chain/graph.js';
import { areHoursStale } from '../../rules/mission/advance.js';
import { assignments, type Swarm } from '../../rules/swarm/assignment.js';
import { workerCapabilitiesOf } from '../../rules/swarm/commands.js';
import { type Demand, meets } from '../../rules/swarm/demand.js';
import { hasStepForAgents, takersOf } from '../../rules/swarm/takers.js';
import { swarmFor } from '../../rules/swarm/team.js';
import type { ChainDoc } from '../../state/doc.js';
import type { ParkedChain } from '../../state/parked-record.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import type { AgentSlots } from './agent-slots.js';
import type { Batch, Cause } from './batch.js';
import { DoubtedWorkers } from './doubted-workers.js';
import { GrantQueue } from './grant-queue.js';
import { ParkedWork } from './parked-work.js';
import { WorkerClaims } from './worker-claims.js';

/** A chain's turn ends after this many grants into the slots that it has freed, or after this long. */
const TURN = { grants: 16, ms: 2_000 };
/** The rest wait for the next batch, so that frames and timers are served in between. */
const CHAINS_PER_BATCH = 256;
/** How often, and how many at a time, chains are offered again to the free agents that the rules passed over. */
const RETRY = { everyMs: 500, chains: 64 };

interface LedChains {
  led(id: DocId): ChainDoc | undefined;
  decide(batch: Batch, doc: ChainDoc, rule: (draft: Draft) => void, cause: Pick<Cause, 'replacements'>): void;
  isHeldBack(doc: ChainDoc, now: number, isFree: boolean): boolean;
}

/** All in a beat that decides which steps its agent may take. */
const termsOf = ({ capabilities, isRunOnly, features, trust, takesSteps }: Beat): string =>
  JSON.stringify([capabilities, isRunOnly, features, trust, takesSteps]);

export class ChainGrants {
  readonly #claims: WorkerClaims;
  readonly #doubted: DoubtedWorkers;
  readonly #queue = new GrantQueue();
  readonly #parked: ParkedWork;
  /** Chains whose place in the queue must be worked out again. */
  readonly #changed = new Set<DocId>();
  /** By chain: the agent of each result that this batch has taken. */
  readonly #freed = new Map<DocId, Did[]>();
  readonly #turns = new WeakMap<ChainDoc, { grantsLeft: number; readonly until: number }>();
  readonly #terms = new Map<Did, string>();
  /** The cycles that their missions hold back. */
  readonly #held = new Map<LogId, DocId>();
  /** Chains that passed over a free agent for a reason that can change unannounced, such as its reputation. */
  readonly #toRetry = new Set<DocId>();
  readonly #retryTimer: Timer;
  /** By the monotonic clock. */
  readonly #backoffs = new TinyQueue<{ endsAt: number; chain: DocId }>([], (a, b) => a.endsAt - b.endsAt);
  readonly #backoffTimer: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly signer: Signer,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
    private readonly slots: AgentSlots,
    private readonly chains: LedChains,
  ) {
    this.#claims = new WorkerClaims(ready, signer);
    this.#doubted = new DoubtedWorkers(ready, signer.did, ledger);
    this.#parked = new ParkedWork(ready, (demand) => this.#hasFreeTaker(demand));
    this.#retryTimer = ready.timer();
    this.#backoffTimer = ready.timer();
  }

  /** Whether a batch might grant something. */
  get isDue(): boolean {
    if (this.#changed.size > 0 || this.#parked.isDue) return true;
    return !this.#queue.isEmpty && this.#queue.next(this.#freeAgents()) !== undefined;
  }

  /** No step waits for a worker that does not give its claim, or does not confirm that it follows the log. */
  swarmOf({ draft, log }: ChainDoc): Swarm {
    const swarm = swarmFor(this.roster, draft, this.signer.did);
    const members = swarm.members.map((member) =>
      this.#doubted.isOverdue(member.did, log) ? { ...member, takesSteps: false } : member,
    );
    return { ...swarm, members, isLate: (agent) => swarm.isLate(agent) || this.#claims.isOverdue(agent) };
  }

  changed(chain: DocId): void {
    this.#changed.add(chain);
  }

  adoptParked(chain: ParkedChain): void {
    for (const kept of [this.#queue, this.#changed, this.#toRetry]) kept.delete(chain.head.log);
    this.#parked.adopt(chain);
  }

  resign(log: LogId): void {
    this.#parked.drop(log);
  }

  delivered(chain: DocId, agent: Did): void {
    const agents = this.#freed.get(chain);
    if (agents) agents.push(agent);
    else this.#freed.set(chain, [agent]);
  }

  /** Returns whether a cycle was waiting for a commit to this log. */
  applied(log: LogId): boolean {
    const cycle = this.#held.get(log);
    if (cycle) this.changed(cycle);
    return this.#held.delete(log);
  }

  heard(beat: Beat): void {
    const terms = termsOf(beat);
    if (terms === this.#terms.get(beat.by)) return;
    this.#terms.set(beat.by, terms);
    this.#claims.heard(beat);
    this.#queue.reopen();
  }

  left(agent: Did): void {
    this.#terms.delete(agent);
    this.#claims.left(agent);
    this.#doubted.left(agent);
    if (this.#toRetry.size > 0) this.#retryTimer.within(0);
  }

  receiveClaim(signed: Signed): void {
    if (this.#claims.receive(signed)) this.#queue.reopen();
  }

  missedGrant(agent: Did, log: LogId): void {
    if (agent !== this.signer.did && this.roster.isLive(agent)) this.#doubted.missedGrant(agent, log);
  }

  receiveFollowing(agent: Did, logs: readonly LogId[]): void {
    if (this.#doubted.confirm(agent, logs)) this.#queue.reopen();
  }

  /** For when a removal or a replacement may have changed who is trusted, or on a team. */
  reconsider(): void {
    this.#queue.reopen();
  }

  /** Returns whether it is time to look at some chain again. */
  tick(): boolean {
    const before = this.#changed.size;
    this.#claims.tick();
    this.#doubted.tick();
    if (this.#retryTimer.fires()) this.#retrySome();
    if (this.#backoffTimer.fires()) this.#endBackoffs();
    return this.#parked.tick() || this.#changed.size > before;
  }

  grant(batch: Batch): void {
    for (const [id, agents] of this.#freed) this.#refill(batch, id, agents);
    this.#freed.clear();
    for (const id of this.#changed) {
      const parked = this.ledger.parked.get(id);
      if (parked) {
        this.adoptParked(parked);
        continue;
      }
      this.#parked.drop(id);
      const doc = this.chains.led(id);
      if (doc && hasStepForAgents(doc.draft)) this.#queue.add(id);
      else this.#queue.delete(id);
    }
    this.#changed.clear();
    let visits = 0;
    // The parked chains have waited longest.
    for (const id of this.#parked.take()) {
      this.#visit(batch, id, undefined);
      if (++visits === CHAINS_PER_BATCH) return;
    }
    for (; visits < CHAINS_PER_BATCH && !this.#queue.isEmpty; visits++) {
      const next = this.#queue.next(this.#freeAgents());
      if (!next) return;
      this.#visit(batch, next.chain, next.agents);
    }
  }

  #freeAgents(): Set<Did> {
    const free = new Set<Did>();
    for (const beat of this.roster.members()) if (this.slots.hasRoom(beat)) free.add(beat.by);
    return free;
  }

  /** An agent that would suit is asked for its claim, and counts only once that is here. */
  #hasFreeTaker(demand: Demand): boolean {
    const swarm = swarmFor(this.roster, demand.admission, this.signer.did);
    const suits = (beat: Beat): boolean =>
      meets(demand, { did: beat.by, capabilities: workerCapabilitiesOf(beat) }, swarm);
    return this.#beatsOf(swarm).some((beat) => this.slots.hasRoom(beat) && suits(beat) && this.#claims.obtain(beat.by));
  }

  /** Grants a step for each result, so that the chain goes on in the commit that takes them. */
  #refill(batch: Batch, id: DocId, agents: Did[]): void {
    const doc = this.chains.led(id);
    const turn = doc && this.#turns.get(doc);
    if (!doc || !turn || turn.grantsLeft === 0 || this.ready.time.monotonic() >= turn.until) return;
    for (const agent of this.#grantSteps(batch, doc, agents)) {
      agents.splice(Math.max(0, agents.indexOf(agent)), 1);
      if (--turn.grantsLeft === 0 || agents.length === 0) return;
    }
  }

  /** Starts a chain's turn, in which it takes all the free slots that it can use. It then goes to the back of the queue. */
  #visit(batch: Batch, id: DocId, waitedFor: readonly Did[] | undefined): void {
    const doc = this.chains.led(id);
    const hasGranted = doc && [...this.#grantSteps(batch, doc, [])].length > 0;
    const hasMore = doc && hasStepForAgents(doc.draft);
    this.#changed.delete(id);
    if (hasGranted) this.#turns.set(doc, { grantsLeft: TURN.grants, until: this.ready.time.monotonic() + TURN.ms });
    if (hasGranted || !hasMore) this.#queue.delete(id);
    if (!hasMore) return;
    const free = this.#freeAgents();
    if (free.size === 0) this.#queue.add(id);
    else this.#defer(batch, doc, (agent) => !free.has(agent) && (hasGranted || (waitedFor?.includes(agent) ?? true)));
  }

  /** For a chain that has left slots free: arranges for it to be looked at when that could end differently. */
  #defer(batch: Batch, doc: ChainDoc, isUntried: (agent: Did) => boolean): void {
    const members = this.#beatsOf(this.swarmOf(doc)).map((beat) => ({
      did: beat.by,
      capabilities: workerCapabilitiesOf(beat),
    }));
    const { agents, backoffMs, isHeldBack } = takersOf(doc.draft, members, batch.now, this.#holdsOn(doc, batch.now));
    const untried = [...agents].filter(isUntried);
    this.#queue.add(doc.id, untried);
    if (Number.isFinite(backoffMs)) {
      this.#backoffs.push({ endsAt: this.ready.time.monotonic() + backoffMs, chain: doc.id });
      this.#backoffTimer.within(backoffMs);
    }
    const mission = isHeldBack ? this.ledger.mission(doc.log)?.draft : undefined;
    if (mission) this.#held.set(doc.log, doc.id);
    // A clock that jumps and comes back lifts a hold with no commit.
    if (untried.length < agents.size || (mission && areHoursStale(mission.course.hours, batch.now))) {
      this.#toRetry.add(doc.id);
      this.#retryTimer.within(RETRY.everyMs);
    }
  }

  /** Makes one grant each time that it is resumed, and yields its agent. `continuing` have just delivered in this chain. */
  *#grantSteps(batch: Batch, doc: ChainDoc, continuing: readonly Did[]): Generator<Did> {
    const chain = doc.draft;
    if (chain.finished || chain.ready.size === 0) return;
    const swarm = this.swarmOf(doc);
    const beats = this.#beatsOf(swarm);
    const candidates = () =>
      beats.flatMap((beat) => {
        const { by: did, boot } = beat;
        if (!this.slots.hasRoom(beat) || !this.#doubted.admits(did, doc.log)) return [];
        const claim = this.#claims.obtain(did);
        if (!claim && !this.#claims.isAwaited(did)) return [];
        const [capabilities, load] = [workerCapabilitiesOf(beat), this.slots.loadOf(beat)];
        return { did, boot, claim, capabilities, load, isContinuing: continuing.includes(did) };
      });

    for (const { node, agent, claim } of assignments(
      chain,
      candidates,
      swarm,
      batch.now,
      this.#holdsOn(doc, batch.now),
    )) {
      // A key that is on the team as a replacement is granted with the proof of that, so that the log can be checked alone.
      const replacements = chain.team && this.roster.standing.replacementsFor(agent.did, chain.team);
      this.chains.decide(batch, doc, (draft) => grantUnder(draft, node, claim, agent.boot), { replacements });
      yield agent.did;
    }
  }

  #beatsOf({ members }: Swarm): Beat[] {
    const admitted = new Set(members.map(({ did }) => did));
    return [...this.roster.members()].filter(({ by }) => admitted.has(by));
  }

  #holdsOn(doc: ChainDoc, now: number): (node: StepNode) => boolean {
    return (node) => this.chains.isHeldBack(doc, now, costsNothing(node));
  }

  #retrySome(): void {
    let left = RETRY.chains;
    for (const id of this.#toRetry) {
      if (left-- === 0) return void this.#retryTimer.within(RETRY.everyMs);
      this.#toRetry.delete(id);
      this.changed(id);
    }
  }

  #endBackoffs(): void {
    const now = this.ready.time.monotonic();
    for (let next = this.#backoffs.peek(); next; next = this.#backoffs.peek()) {
      if (next.endsAt > now) return void this.#backoffTimer.within(next.endsAt - now);
      this.#backoffs.pop();
      this.changed(next.chain);
    }
  }
}
