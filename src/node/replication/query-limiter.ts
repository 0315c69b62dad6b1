import type { Did } from '../../identity/did.js';
import { BOUNDS, type QueryBounds } from '../../protocol/limits.js';
import type { Query } from '../../protocol/messages.js';
import type { Clock } from '../ports/index.js';
import { ByteBudget } from '../shared/byte-budget.js';
import { RateLimiter } from '../shared/rate-limiter.js';

/** These read a whole bucket or log. */
const COSTLY: readonly Query['type'][] = ['heads', 'hold'];

/** Decides which queries are answered, by how many an account has asked, has open, and has been sent. */
export class QueryLimiter {
  readonly #queries: RateLimiter;
  readonly #answerBytes: RateLimiter;
  readonly #open = new ByteBudget(BOUNDS.openQueries);
  readonly #openCostly = new ByteBudget(BOUNDS.openCostlyQueries);

  constructor(clock: Pick<Clock, 'monotonic'>, bounds: QueryBounds) {
    this.#queries = new RateLimiter(clock, bounds.queries);
    this.#answerBytes = new RateLimiter(clock, bounds.answerBytes);
  }

  /** Runs `answer` if the account can afford it. That resolves to the number of bytes sent. */
  async admit(account: Did | 'relayed', { type }: Query, answer: () => Promise<number>): Promise<void> {
    const open = COSTLY.includes(type) ? this.#openCostly : this.#open;
    if (this.#answerBytes.isInDebt(account) || !this.#queries.take(account) || !open.hold(account, 1)) return;
    try {
      this.#answerBytes.charge(account, await answer());
    } finally {
      open.release(account, 1);
    }
  }
}
