import { useLayoutEffect, useState } from 'preact/hooks';

/** Tells components that something outside them has changed. */
export class Changes {
  readonly #listeners = new Set<() => void>();

  readonly announce = (): void => {
    for (const listener of [...this.#listeners]) listener();
  };

  /** Returns how to stop listening. */
  listen(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

/** What `read` returns now. The component renders again when that is another value. */
export function useWatched<Value>(changes: Changes, read: () => Value): Value {
  const [, render] = useState({});
  const value = read();
  useLayoutEffect(() => {
    const check = (): void => {
      if (!Object.is(read(), value)) render({});
    };
    check();
    return changes.listen(check);
  });
  return value;
}
