import { spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { onTestFinished } from 'vitest';

const ROOT = new URL('../..', import.meta.url);

/** Runs one of the package's scripts as npm would, but without the build before it, which other tests are using. */
export function startScript(name: string, args: string[], env?: NodeJS.ProcessEnv) {
  const { scripts } = JSON.parse(readFileSync(new URL('package.json', ROOT), 'utf8'));
  const [, ...words] = String(scripts[name]).split(' ');
  const child = spawn(process.execPath, [...words, ...args], { cwd: ROOT, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (chunk: string) => {
      output[stream] += chunk;
    });
  }
  const finished = new Promise<typeof output & { code: number | null }>((resolve) =>
    child.once('close', (code) => resolve({ code, ...output })),
  );
  onTestFinished(async () => {
    child.kill();
    await finished;
  });
  return { child, output, finished };
}

export function pidsIn(text: string): number[] {
  return [...text.matchAll(/\bpid (\d+)/g)].map(([, pid]) => Number(pid));
}
