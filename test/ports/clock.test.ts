import { afterEach, expect, test, vi } from 'vitest';
import { systemClock } from '../../src/node/adapters/clock.js';
import { systemEntropy } from '../../src/node/adapters/entropy.js';

const LONG_MS = 3 * 2 ** 31;

afterEach(() => void vi.useRealTimers());

test('a delay above 2³¹ ms fires on time, and can be cancelled half way', () => {
  vi.useFakeTimers();
  const [kept, cancelled] = [vi.fn(), vi.fn()];
  systemClock.after(LONG_MS, kept);
  const cancel = systemClock.after(LONG_MS, cancelled);
  vi.advanceTimersByTime(LONG_MS - 1);
  cancel();
  expect(kept).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect([kept.mock.calls.length, cancelled.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0, 0]);
});

test('short delays are never early', async () => {
  for (let round = 0; round < 50; round++) {
    const startMs = systemClock.monotonic();
    await new Promise<void>((resolve) => systemClock.after(1.5, resolve));
    expect(systemClock.monotonic() - startMs).toBeGreaterThanOrEqual(1.5);
  }
});

test('a delay of 0 comes after promise jobs, and waits for no timer', async () => {
  const order: string[] = [];
  systemClock.after(0, () => order.push('cancelled'))();
  systemClock.after(0, () => order.push('task'));
  queueMicrotask(() => order.push('job'));
  await new Promise(setImmediate);
  expect(order).toEqual(['job', 'task']);
});

test('entropy never repeats or changes what it has given, across refills of its pool', () => {
  const draws = Array.from({ length: 1_000 }, () => systemEntropy.bytes(24));
  expect(new Set(draws.map((draw) => draw.join())).size).toBe(draws.length);
  expect(systemEntropy.bytes(100_000).subarray(-32).some(Boolean)).toBe(true);
});
