/** Test files share modules, so a helper cannot register a hook on being imported. `setup.ts` runs these for it. */
const tasks: (() => unknown)[] = [];

export function atEachFileEnd(task: () => unknown): void {
  tasks.push(task);
}

export async function endFile(): Promise<void> {
  for (const task of tasks.toReversed()) await task();
}
