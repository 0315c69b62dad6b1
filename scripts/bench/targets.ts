export type Target = { atMost: number } | { atLeast: number } | { below: number };

export function meets(value: number, target: Target): boolean {
  if ('atMost' in target) return value <= target.atMost;
  return 'atLeast' in target ? value >= target.atLeast : value < target.below;
}

export function describeTarget(target: Target): string {
  if ('atMost' in target) return `at most ${target.atMost}`;
  return 'atLeast' in target ? `at least ${target.atLeast}` : `below ${target.below}`;
}
