/** The standing claims that workers have made to this leader. It keeps them in memory, and asks for those that it lacks. */
import { isDeepStrictEqual } from 'node:util';
import type { Did } from '../../identity/did.js';
import { type ClaimBody, openClaim, type StandingClaim } from '../../protocol/claim.js';
import type { Beat } from '../../protocol/messages.js';
import type { Signed } from '../../protocol/signed.js';
import type { Signer } from '../../protocol/signer.js';
import { workerCapabilitiesOf } from '../../rules/swarm/commands.js';
import type { Ready, Timer } from '../shared/ready.js';

/** For this long after a worker is first asked, a step that suits it best waits for its claim. */
const AWAITED_MS = 500;
/** After this long without its claim, no step waits for a worker on account of another's failures. */
const OVERDUE_MS = 5_000;
const ASK_AGAIN_MS = 1_000;

interface Worker {
  /** A claim is used only while it lists what the worker's latest beat does. */
  readonly capabilities: readonly string[];
  claim?: StandingClaim;
  asked?: { readonly firstAt: number; nextAt: number };
}

export class WorkerClaims {
  readonly #workers = new Map<Did, Worker>();
  readonly #askAgain: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly signer: Signer,
  ) {
    this.#askAgain = ready.timer();
  }

  heard(beat: Beat): void {
    const capabilities = workerCapabilitiesOf(beat);
    if (!isDeepStrictEqual(capabilities, this.#workers.get(beat.by)?.capabilities))
      this.#workers.set(beat.by, { capabilities });
  }

  left(agent: Did): void {
    this.#workers.delete(agent);
  }

  /** Returns whether it is a claim that this leader lacked. */
  receive(signed: Signed): boolean {
    const claim = openClaim(signed, this.signer.room);
    const worker = claim?.leader === this.signer.did ? this.#workers.get(claim.by) : undefined;
    if (!worker || worker.claim || !isDeepStrictEqual(claim?.capabilities, worker.capabilities)) return false;
    worker.claim = claim;
    worker.asked = undefined;
    return true;
  }

  /** An agent's claim. If there is none yet, the agent is asked for one. */
  obtain(agent: Did): StandingClaim | undefined {
    const worker = this.#workers.get(agent);
    if (!worker || worker.claim) return worker?.claim;
    const { did: leader, room } = this.signer;
    if (agent === leader) {
      const own: ClaimBody = { by: agent, room, leader, capabilities: [...worker.capabilities] };
      this.receive(this.signer.sign('claim', own));
      return worker.claim;
    }
    this.#ask(agent, worker);
    return undefined;
  }

  /** A request or its answer may be lost. Once a claim is overdue, it is asked for only when a step could use it. */
  tick(): void {
    if (!this.#askAgain.fires()) return;
    for (const [agent, worker] of this.#workers) if (worker.asked && !this.isOverdue(agent)) this.#ask(agent, worker);
  }

  isAwaited(agent: Did): boolean {
    return (this.#waitedMs(agent) ?? AWAITED_MS) < AWAITED_MS;
  }

  isOverdue(agent: Did): boolean {
    return (this.#waitedMs(agent) ?? 0) >= OVERDUE_MS;
  }

  #ask(agent: Did, worker: Worker): void {
    const now = this.ready.time.monotonic();
    worker.asked ??= { firstAt: now, nextAt: now };
    if (now >= worker.asked.nextAt) {
      worker.asked.nextAt = now + (this.isOverdue(agent) ? OVERDUE_MS : ASK_AGAIN_MS);
      this.ready.send(agent, { type: 'claimWanted', leader: this.signer.did });
    }
    this.#askAgain.within(worker.asked.nextAt - now);
  }

  #waitedMs(agent: Did): number | undefined {
    const asked = this.#workers.get(agent)?.asked;
    return asked && this.ready.time.monotonic() - asked.firstAt;
  }
}
