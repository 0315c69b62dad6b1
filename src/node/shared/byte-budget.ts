/** How much each account has waiting or under way. */
export class ByteBudget {
  readonly #held = new Map<string, number>();
  #total = 0;

  constructor(
    private readonly maxEach: number,
    private readonly maxInAll = Number.POSITIVE_INFINITY,
  ) {}

  /** Returns whether there was room. An account that holds nothing has room for one item of any size. */
  hold(account: string, amount: number): boolean {
    const held = this.#held.get(account) ?? 0;
    if (held > 0 && (held + amount > this.maxEach || this.#total + amount > this.maxInAll)) return false;
    this.force(account, amount);
    return true;
  }

  /** Whether or not there is room. */
  force(account: string, amount: number): void {
    this.#held.set(account, (this.#held.get(account) ?? 0) + amount);
    this.#total += amount;
  }

  release(account: string, amount: number): void {
    const left = (this.#held.get(account) ?? 0) - amount;
    if (left > 0) this.#held.set(account, left);
    else this.#held.delete(account);
    this.#total -= amount;
  }
}
