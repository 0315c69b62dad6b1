/** Keeps what this agent is working on in a room in step with what the leaders' docs say that it holds. */
import { SocietyError } from '../../errors.js';
import type { Did } from '../../identity/did.js';
import type { Hash } from '../../protocol/codec.js';
import type { IntentOf } from '../../protocol/intents.js';
import { MIN_LEASE_MS } from '../../protocol/limits.js';
import type { GrantRef } from '../../protocol/messages.js';
import { type AttemptRecord, type ChainChange, grantKey, parseGrantKey } from '../../rules/chain/records.js';
import { RUN_ONLY } from '../../rules/swarm/commands.js';
import { missingCapabilities } from '../../rules/swarm/eligibility.js';
import { BEAT_INTERVAL_MS } from '../../rules/swarm/health.js';
import type { ChainDoc } from '../../state/doc.js';
import type { LedgerView } from '../log/ledger.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Workload } from '../shared/roster.js';
import type { Self } from '../shared/self.js';
import { RunningAttempt } from './attempt.js';
import type { Outbox } from './outbox.js';
import type { Slots } from './slots.js';

const BEATS_PER_LEASE = 4;

/** One step by its ID, or any but these. */
export type StepChoice = { step: string } | { except: string[] };

const keyOf = ([chain, step, grant]: GrantRef): string => `${chain} ${grantKey(step, grant)}`;
const beatIntervalOf = ({ state }: ChainDoc): number => Math.max(MIN_LEASE_MS, state.header.lease_ms) / BEATS_PER_LEASE;

export class AttemptTracker {
  /** Set while the node leaves the room, so that it is offered no more. */
  isLeaving = false;
  readonly #running = new Map<string, RunningAttempt>();
  /** Grants to look at, once the commits that came with them are all applied. */
  readonly #toCheck = new Map<string, GrantRef>();
  /** Claims by hand that have been granted, by the ID of their act. */
  readonly #granted = new Map<Hash, (attempt: RunningAttempt | undefined) => void>();
  readonly #due: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly self: Self,
    private readonly ledger: LedgerView,
    private readonly outbox: Outbox,
    private readonly slots: Slots,
  ) {
    this.#due = ready.timer();
  }

  get running(): RunningAttempt[] {
    for (const [key, { isEnded }] of this.#running) if (isEnded) this.#running.delete(key);
    return [...this.#running.values()];
  }

  /** A leader refills a slot without asking, so no more are offered than there are starts left. */
  get workload(): Workload {
    const { running, ledger } = this;
    const { startsLeft, takesStepsByHand, queued, cap } = this.slots;
    const { total, free } = this.isLeaving ? { total: 0, free: 0 } : this.slots;
    const slots = Math.min(total, startsLeft);
    // A result that is on its way keeps its lease alive too.
    const holding = [...running.map(({ ref }) => ref), ...this.outbox.answering('submit', 'review')];
    const chains = [...new Set(holding.map(([chain]) => chain))].flatMap((chain) => ledger.chain(chain) ?? []);
    const capabilities = this.slots.capabilitiesWith(this.self.settings.capabilities);
    const now = this.ready.time.monotonic();
    const wrote: Workload['wrote'] = [];
    for (const { ref, wroteAt } of running) if (wroteAt !== undefined) wrote.push([...ref, Math.floor(now - wroteAt)]);
    return {
      // A caller who works by hand is an agent, though the standing claims are for commands alone.
      capabilities: takesStepsByHand ? capabilities.filter((one) => one !== RUN_ONLY) : capabilities,
      isRunOnly: (takesStepsByHand && capabilities.includes(RUN_ONLY)) || undefined,
      slots,
      free: Math.max(0, free - (total - slots)),
      takesSteps: startsLeft > 0 && (total > 0 || takesStepsByHand || running.length > 0),
      cappedUntil: cap?.resumesAt,
      holding,
      queued: queued.flatMap((attempt) => (attempt.ledger === ledger ? [attempt.ref] : [])),
      wrote: wrote.length > 0 ? wrote : undefined,
      leaders: chains.flatMap(({ log }) => ledger.leaderOf(log) ?? []),
      nextBeatMs: Math.min(BEAT_INTERVAL_MS, ...chains.map(beatIntervalOf)),
    };
  }

  /** Claims one step for a caller who will answer it by hand. */
  claim(doc: ChainDoc, choice: StepChoice): Promise<RunningAttempt> {
    const { settings, boot } = this.self;
    const gone = 'The step was granted, and was gone again before this agent heard of it.';
    return new Promise((resolve, reject) => {
      const answer = (attempt: RunningAttempt | undefined): void =>
        attempt ? resolve(attempt) : reject(this.slots.refusal ?? new SocietyError('step_taken', gone));
      const intent = { type: 'claim', capabilities: settings.capabilities, boot, standing: false, ...choice } as const;
      const id = this.outbox.send(doc, intent, {
        resolve: () => {
          this.#granted.set(id, answer);
          this.#due.within(0);
        },
        reject,
      });
    });
  }

  edited(doc: ChainDoc, changes: readonly ChainChange[]): void {
    for (const change of changes)
      if (change.table === 'attempts' && change.value.agent === this.self.did) this.#note(doc, change.key);
    // A lost attempt stops counting when its step moves on, which leaves the attempt's own record as it was.
    for (const { doc: own, node, grant, isEnded } of this.#running.values()) {
      const key = grantKey(node.id, grant);
      if (!isEnded && own.id === doc.id && !doc.state.running.has(key)) this.#note(doc, key);
    }
  }

  /** Looks at every grant afresh. */
  reconsider(): void {
    for (const { doc, node, grant } of this.running) this.#note(doc, grantKey(node.id, grant));
    for (const doc of this.ledger.activeChains()) for (const key of doc.state.running) this.#note(doc, key);
  }

  /** Starts or hands back each new grant. Returns how soon a new lease needs a beat, if there is one. */
  tick(): number | undefined {
    if (!this.#due.fires()) return undefined;
    const noted = [...this.#toCheck];
    this.#toCheck.clear();
    for (const [key] of noted) {
      if (!this.#running.get(key)?.isEnded) this.#running.get(key)?.abortIfOver();
      if (this.#running.get(key)?.isEnded) this.#running.delete(key);
    }
    const answered = new Set(this.outbox.answering('submit', 'review', 'release').map(keyOf));
    const started = noted.flatMap(
      ([key, ref]) => (!this.#running.has(key) && !answered.has(key) && this.#takeOrReturn(ref)) || [],
    );
    for (const answer of this.#granted.values()) answer(undefined);
    this.#granted.clear();
    return started.length > 0 ? Math.min(...started.map(({ doc }) => beatIntervalOf(doc))) : undefined;
  }

  #note(doc: ChainDoc, key: string): void {
    const { step, grant } = parseGrantKey(key);
    const ref: GrantRef = [doc.id, step, grant];
    this.#toCheck.set(keyOf(ref), ref);
    this.#due.within(0);
  }

  #takeOrReturn([chain, step, grant]: GrantRef): RunningAttempt | undefined {
    const doc = this.ledger.chain(chain);
    const record = doc?.state.attempts.get(grantKey(step, grant));
    if (!doc || record?.outcome !== 'running' || record.agent !== this.self.did) return undefined;
    // Its leader may know nothing of the abandonment, and would wait for the lease to run out.
    if (doc.state.isAbandoned) this.outbox.send(doc, { type: 'release', step, grant, cause: 'unwanted' });
    if (doc.state.finished) return undefined;

    // An earlier run of this process may have started it, so running it again must count as a new attempt.
    const cause: IntentOf<'release'>['cause'] = record.boot === this.self.boot ? 'unwanted' : 'restarted';
    const attempt = new RunningAttempt(this.ledger, doc, step, grant, record, this.self);
    const start = cause === 'unwanted' && this.slots.startsLeft > 0 && this.#starterOf(attempt, record);
    if (!start) return void this.outbox.send(doc, { type: 'release', step, grant, cause });

    this.#running.set(keyOf(attempt.ref), attempt);
    this.slots.cap?.spend();
    // The start is counted on the disk before the work begins, so that no crash can win it back.
    if (this.slots.cap) this.ready.mustSync = true;
    this.ready.replies.push(start);
    return attempt;
  }

  /** What gives the attempt to a worker or to its caller, if either may have it. */
  #starterOf(attempt: RunningAttempt, { standing, claim }: AttemptRecord): (() => void) | undefined {
    const { self, ledger } = this;
    const { doc, node } = attempt;
    const leader = ledger.leaderOf(doc.log) as Did;
    const caller = this.#granted.get(claim);
    const isAble = missingCapabilities(node, this.slots.capabilitiesWith(self.settings.capabilities)).length === 0;
    if (standing ? this.isLeaving || !self.trusts(leader) || !isAble : !caller) return undefined;
    if (!attempt.hasPassedGate) {
      this.ready.notice('warning', `Not running "${node.id}" of ${doc.id}: it was granted without a valid approval.`);
      return undefined;
    }
    if (caller && !standing) {
      this.#granted.delete(claim);
      return () => caller(attempt);
    }
    const pool = this.slots.poolFor(ledger.room, leader);
    pool?.running.add(attempt);
    return pool && (() => pool.start(attempt));
  }
}
