import { useState } from 'preact/hooks';

export interface Action<Args extends unknown[]> {
  run(...args: Args): Promise<void>;
  isBusy: boolean;
  error?: Error;
}

/** An action that the user starts, with the busy and error state that its button shows. */
export function useAction<Args extends unknown[]>(task: (...args: Args) => Promise<unknown>): Action<Args> {
  const [state, setState] = useState<Omit<Action<Args>, 'run'>>({ isBusy: false });
  async function run(...args: Args): Promise<void> {
    setState({ isBusy: true });
    try {
      await task(...args);
      setState({ isBusy: false });
    } catch (error) {
      setState({ isBusy: false, error: error as Error });
    }
  }
  return { ...state, run };
}
