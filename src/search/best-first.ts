const FIRST_BATCH = 64;

/**
 * The items by falling score. Ties go by `tie`, or else stay in the order given. Most callers take a few of thousands,
 * so the rest are sorted only once they are asked for.
 */
export function* bestFirst<Item>(
  items: readonly Item[],
  scoreOf: (item: Item) => number,
  tie: (a: Item, b: Item) => number = () => 0,
): Generator<Item> {
  const scores = items.map(scoreOf);
  const bar = new Float64Array(scores).sort().at(-FIRST_BATCH) ?? -Infinity;
  const sorted = (some: Item[]): Item[] => some.sort((a, b) => scoreOf(b) - scoreOf(a) || tie(a, b));
  const isFirst = (at: number): boolean => (scores[at] as number) >= bar;
  yield* sorted(items.filter((_, at) => isFirst(at)));
  yield* sorted(items.filter((_, at) => !isFirst(at)));
}
