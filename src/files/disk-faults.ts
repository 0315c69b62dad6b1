/** Gives undefined if a system call fails. Any other error is a bug, and is thrown. */
export function unlessDiskFails<Value>(act: () => Value): Value | undefined {
  try {
    return act();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === undefined) throw error;
    return undefined;
  }
}
