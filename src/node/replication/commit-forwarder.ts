/** Passes a large room's commits on to the members that their leader's route puts below this one. */
import type { Commit } from '../../protocol/commit.js';
import { BOUNDS } from '../../protocol/limits.js';
import type { Route } from '../../protocol/route.js';
import { type Signed, sizeOf } from '../../protocol/signed.js';
import type { LedgerView } from '../log/ledger.js';
import { RateLimiter } from '../shared/rate-limiter.js';
import type { Ready, Timer } from '../shared/ready.js';
import type { Roster } from '../shared/roster.js';
import { branchesOf } from './routes.js';

/** Commits that this node cannot take, as for its quota, are passed on all the same after this long. */
const WAIT_MS = 2_000;
const MAX_WAITING = 256;

export class CommitForwarder {
  #waiting: { commits: readonly Commit[]; route: Route; until: number }[] = [];
  readonly #bytes: RateLimiter;
  readonly #due: Timer;

  constructor(
    private readonly ready: Ready,
    private readonly ledger: LedgerView,
    private readonly roster: Roster,
  ) {
    this.#bytes = new RateLimiter(ready.time, BOUNDS.forwardedBytes);
    this.#due = ready.timer();
  }

  /** They go on once this node holds them, so that those below it can get blobs and earlier commits from it. */
  add(commits: readonly Commit[], route: Route): void {
    const bytes = commits.reduce((sum, { signed }) => sum + sizeOf(signed), 0);
    if (commits.length > 0 && this.#bytes.take('all', Math.max(bytes, BOUNDS.minForwardedBytes)))
      this.#waiting.push({ commits, route, until: this.ready.time.monotonic() + WAIT_MS });
  }

  send(commits: Signed[], route: Route): void {
    for (const [neighbour, below] of branchesOf(route, this.roster.neighbours))
      this.ready.sendDirect([neighbour], { type: 'commits', commits, route: below.length > 0 ? below : undefined });
  }

  tick(): void {
    if (this.#waiting.length === 0) return;
    this.#due.clear();
    const now = this.ready.time.monotonic();
    const isHeld = ({ log, seq }: Commit): boolean => seq <= (this.ledger.logs.lastKnown(log)?.seq ?? -1);
    const excess = this.#waiting.length - MAX_WAITING;
    this.#waiting = this.#waiting.filter(({ commits, route, until }, at) => {
      const waits = at >= excess && now < until && !commits.every(isHeld);
      if (waits) this.#due.within(until - now);
      else
        this.send(
          commits.map(({ signed }) => signed),
          route,
        );
      return waits;
    });
  }
}
