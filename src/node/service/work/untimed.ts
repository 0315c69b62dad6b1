/** Lets the built-in handlers wait for their turn at a shared folder without using up the attempt's timeout. */

/** Keyed by the attempt's abort signal, the only part of an attempt that a handler can reach. */
const listeners = new WeakMap<AbortSignal, (isWaiting: boolean) => void>();

export function onUntimedWait(signal: AbortSignal, listener: (isWaiting: boolean) => void): void {
  listeners.set(signal, listener);
}

export async function untimed<Result>(signal: AbortSignal, wait: Promise<Result>): Promise<Result> {
  listeners.get(signal)?.(true);
  try {
    return await wait;
  } finally {
    listeners.get(signal)?.(false);
  }
}
