/** Whatever a benchmark starts is stopped, last first, on success, on failure and on Ctrl-C. */

export interface Scope {
  readonly signal: AbortSignal;
  defer(stop: () => unknown): void;
}

export async function inScope<Value>(signal: AbortSignal, use: (scope: Scope) => Promise<Value>): Promise<Value> {
  const stops: (() => unknown)[] = [];
  const stopAll = async (): Promise<void> => {
    const stop = stops.pop();
    if (!stop) return;
    try {
      await stop();
    } finally {
      await stopAll();
    }
  };
  try {
    return await use({ signal, defer: (stop) => stops.push(stop) });
  } finally {
    await stopAll();
  }
}
