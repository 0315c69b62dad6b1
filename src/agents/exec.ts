import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import type { WorkHandler } from '../operations/engine.js';
import { readStepAnswer } from './answer.js';
import { checkingEdits } from './editing.js';
import { commandRunner } from './launcher.js';
import { promptOf } from './prompt.js';

export interface ExecOptions {
  /** The operator's shell command. It runs as given: a step reaches it only on stdin and in a file. */
  command: string;
  cwd?: string;
  /** Where the file of each running step is kept. */
  stepsFolder: string;
}

export function execHandler({ command, cwd, stepsFolder }: ExecOptions): WorkHandler {
  const runCommand = commandRunner();
  const handler: WorkHandler = async (step, { signal }) => {
    const stepFile = resolve(stepsFolder, `${randomUUID()}.json`);
    try {
      // Nothing is flushed, so these take less time than a trip to the thread pool would.
      mkdirSync(stepsFolder, { recursive: true, mode: 0o700 });
      writeFileSync(stepFile, JSON.stringify(step), { mode: 0o600 });
      const env = { SOCIETY_STEP_FILE: stepFile };
      const answer = await runCommand(command, { cwd, env, input: promptOf(step), signal });
      return readStepAnswer(answer, step);
    } finally {
      rmSync(stepFile, { force: true });
    }
  };
  return cwd === undefined ? handler : checkingEdits(handler, cwd);
}
