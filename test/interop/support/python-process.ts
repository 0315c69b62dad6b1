import { spawn } from 'node:child_process';
import { onTestFinished } from 'vitest';
import type { Venv } from '../../support/python.js';

/** Runs Python until the test ends. */
export function startPython({ python }: Venv, args: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(python, ['-B', ...args], { env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (chunk: string) => {
      output[stream] += chunk;
    });
  }
  const exited = new Promise<number | null>((resolve) => child.once('close', resolve));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });

  /** Fails at once, with the traceback, if Python exits before `steps` is done. */
  const during = <Value>(steps: () => Promise<Value>): Promise<Value> =>
    Promise.race([
      steps(),
      exited.then((code) => Promise.reject(new Error(`Python exited with ${code}.\n${output.stderr}`))),
    ]);
  return { child, output, exited, during };
}
