import QuickLRU from 'quick-lru';
import type { Rate } from '../../protocol/limits.js';
import type { Clock } from '../ports/index.js';

const ACCOUNTS_KEPT = 8_192;

/** A token bucket for each account. One that has been forgotten starts full again. */
export class RateLimiter {
  readonly #accounts = new QuickLRU<string, { left: number; at: number }>({ maxSize: ACCOUNTS_KEPT });

  constructor(
    private readonly clock: Pick<Clock, 'monotonic'>,
    private readonly rate: Rate,
  ) {}

  /** Returns whether there was enough. If not, nothing is taken. */
  take(account: string, cost = 1): boolean {
    const balance = this.#balanceOf(account);
    if (balance.left < cost) return false;
    balance.left -= cost;
    return true;
  }

  /** For a cost that is known only afterwards. It may leave a debt. */
  charge(account: string, cost: number): void {
    this.#balanceOf(account).left -= cost;
  }

  isInDebt(account: string): boolean {
    return this.#balanceOf(account).left < 0;
  }

  #balanceOf(account: string): { left: number } {
    const { burst, perSecond } = this.rate;
    const now = this.clock.monotonic();
    let balance = this.#accounts.get(account);
    if (!balance) {
      balance = { left: burst, at: now };
      this.#accounts.set(account, balance);
    }
    balance.left = Math.min(burst, balance.left + ((now - balance.at) * perSecond) / 1_000);
    balance.at = now;
    return balance;
  }
}
