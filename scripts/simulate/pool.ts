/** Builds the node and the scenario into one temporary file, and runs seeds on it in several processes. */
import { fork } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';
import { inTemporaryFolder } from '../support/script.js';
import type { SeedRequest } from './job.js';
import { type Mutation, mutated } from './mutations.js';
import type { Outcome } from './recorder.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** A run makes much short-lived garbage, and the cores are better spent on other jobs than on helping to collect it. */
const NODE_FLAGS = ['--min-semi-space-size=64', '--max-semi-space-size=64', '--single-threaded-gc'];

/** A seed takes well under a second, so a job that is silent for this long is in an endless loop. */
const SEED_LIMIT_MS = 180_000;

export type Report = Outcome & { readonly cpuMs: number };

export interface Batch {
  readonly seeds: Iterable<number>;
  readonly jobs: number;
  readonly signal: AbortSignal;
  readonly isTraced?: boolean;
  readonly mutation?: Mutation;
  /** Returns whether to start more seeds. */
  onReport(report: Report): boolean;
}

async function applying(mutation: Mutation): Promise<Plugin> {
  const file = join(ROOT, mutation.file);
  const contents = mutated(await readFile(file, 'utf8'), mutation);
  return {
    name: 'mutation',
    setup: (builder) =>
      builder.onLoad({ filter: /\.ts$/ }, ({ path }) => (path === file ? { contents, loader: 'ts' } : undefined)),
  };
}

async function bundle(outfile: string, mutation: Mutation | undefined): Promise<void> {
  await build({
    entryPoints: [join(ROOT, 'scripts/simulate/job.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20',
    banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
    plugins: mutation ? [await applying(mutation)] : [],
  });
}

export function runSeeds({ seeds, jobs, signal, isTraced = false, mutation, onReport }: Batch): Promise<void> {
  const remaining = seeds[Symbol.iterator]();
  let isStopped = false;
  const nextSeed = (): number | undefined => (isStopped ? undefined : remaining.next().value);

  const runJob = (file: string) =>
    new Promise<void>((resolve, reject) => {
      let seed = nextSeed();
      if (seed === undefined) return resolve();
      const child = fork(file, { execArgv: NODE_FLAGS, signal });
      const watchdog = setTimeout(() => child.kill('SIGKILL'), SEED_LIMIT_MS).unref();
      child.on('message', (report: Report) => {
        watchdog.refresh();
        if (!onReport(report)) isStopped = true;
        seed = nextSeed();
        if (seed === undefined) child.disconnect();
        else child.send({ seed, isTraced } satisfies SeedRequest);
      });
      child.on('error', reject).on('exit', (code, killedBy) => {
        clearTimeout(watchdog);
        if (seed === undefined) return resolve();
        isStopped = true;
        reject(new Error(`A job ended with ${killedBy ?? code}. Replay it: npm run simulate -- --seed ${seed}`));
      });
      child.send({ seed, isTraced } satisfies SeedRequest);
    });

  return inTemporaryFolder(async (folder) => {
    const file = join(folder, 'job.mjs');
    await bundle(file, mutation);
    await Promise.all(Array.from({ length: jobs }, () => runJob(file)));
  });
}
