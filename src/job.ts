/** Long work that pauses between small pieces, so that whoever drives it can do other things meanwhile. */
export type Job<Result> = Generator<void, Result, void>;

export function atOnce<Result>(job: Job<Result>): Result {
  for (;;) {
    const { done, value } = job.next();
    if (done) return value;
  }
}

export function* mapping<Item, Result>(items: Iterable<Item>, change: (item: Item) => Result): Job<Result[]> {
  const results: Result[] = [];
  for (const item of items) {
    results.push(change(item));
    yield;
  }
  return results;
}
