/** Such as `1 step` or `2,000 steps`. This file imports nothing, so the dashboard can use it too. */
export function counted(count: number, noun: string): string {
  // The first use of a locale takes 10 ms, and changes nothing below a thousand.
  const figure = count < 1_000 && Number.isInteger(count) ? count : count.toLocaleString('en');
  return `${figure} ${noun}${count === 1 ? '' : 's'}`;
}
