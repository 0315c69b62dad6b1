/** Callers who ask for a task that is already under way, by its key, share its result. */
export class SharedTasks<Result> {
  readonly running = new Map<string, Promise<Result>>();

  run(key: string, start: () => Promise<Result>): Promise<Result> {
    const task = this.running.get(key) ?? start().finally(() => this.running.delete(key));
    this.running.set(key, task);
    return task;
  }
}
