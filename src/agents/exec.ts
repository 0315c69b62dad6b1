import { randomUUID } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { WorkHandler } from '../operations/engine.js';
import { readAnswer } from './answer.js';
import { promptOf } from './prompt.js';
import { runCommand } from './run-command.js';

export interface ExecOptions {
  /** The operator's shell command. It runs as given: a step reaches it only on stdin and in a file. */
  command: string;
  cwd?: string;
  /** Where the file of each running step is kept. */
  stepsFolder: string;
}

export function execHandler({ command, cwd, stepsFolder }: ExecOptions): WorkHandler {
  return async (step, { signal }) => {
    const stepFile = resolve(stepsFolder, `${randomUUID()}.json`);
    try {
      await mkdir(stepsFolder, { recursive: true, mode: 0o700 });
      await writeFile(stepFile, JSON.stringify(step), { mode: 0o600 });
      const env = { ...process.env, SOCIETY_STEP_FILE: stepFile };
      return readAnswer(await runCommand(command, { cwd, env, input: promptOf(step), signal }), step.kind);
    } finally {
      await rm(stepFile, { force: true });
    }
  };
}
