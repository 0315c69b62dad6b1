/** The node's repositories, on real git. All that it makes is in the folder for running steps, and is removed after use. */
import { randomUUID } from 'node:crypto';
import { mkdir, mkdtemp, readdir, realpath } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { messageOf, SocietyError } from '../../errors.js';
import type { Files } from '../../files/streams.js';
import type { BranchJob, Landed, PinnedBase, Repositories, WorktreeJob } from '../../node/ports/repositories.js';
import { Turns } from '../../node/shared/turns.js';
import type { WorkHandler, WorkOutcome } from '../../operations/engine.js';
import { parseInput } from '../../operations/parse.js';
import type { ContainmentPlan } from '../commands/containment.js';
import { removeFolder } from '../commands/remove-folder.js';
import { attemptIn } from './attempt.js';
import { bundleBase } from './base.js';
import { objectsIn, packOf } from './bundles.js';
import { Clone } from './clone.js';
import { linesOf } from './git.js';
import { describeConflict, History } from './history.js';
import { Scratch } from './scratch.js';
import { type Repos, reposSchema } from './settings.js';

/** How long a handler that ignores its signal keeps its worktree. */
const ABORT_GRACE_MS = 4_000;
const OWN_FOLDER = /^(git|worktree)-/;

export interface RepositoriesPlan {
  readonly repos: Repos;
  /** For the set-up commands, given the folder to hide. */
  containmentAt(home: string): ContainmentPlan;
}

type Repository = Omit<z.output<typeof reposSchema>[string], 'path'> & { clone: Clone };

/** Settles when `work` does, or a while after `signal` aborts. */
async function untilGivenUp(work: Promise<unknown>, signal: AbortSignal): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  let onAbort = (): void => {};
  await new Promise((resolve) => {
    onAbort = () => {
      timer = setTimeout(resolve, ABORT_GRACE_MS);
    };
    if (signal.aborted) onAbort();
    else signal.addEventListener('abort', onAbort);
    work.then(resolve, resolve);
  });
  clearTimeout(timer);
  signal.removeEventListener('abort', onAbort);
}

export async function openClones(repos: Repos): Promise<Map<string, Repository>> {
  const opened = new Map<string, Repository>();
  for (const [name, { path, ...settings }] of Object.entries(
    parseInput(z.object({ repos: reposSchema }), { repos }).repos,
  )) {
    try {
      const clone = await Clone.open(path);
      for (const copied of settings.copy) await clone.requireUntracked(copied);
      opened.set(name, { ...settings, clone });
    } catch (cause) {
      throw new SocietyError('invalid_input', `The repository "${name}": ${messageOf(cause)}`, { cause });
    }
  }
  return opened;
}

export class GitRepositories implements Repositories {
  readonly names: readonly string[];
  /** An attempt waits for the one before it at the same step, since they have the same folder. */
  readonly #turns = new Turns();
  readonly #running = new Set<Promise<unknown>>();
  #temporary: Promise<string> | undefined;

  private constructor(
    private readonly repositories: ReadonlyMap<string, Repository>,
    private readonly containmentAt: RepositoriesPlan['containmentAt'],
    private readonly home: string | undefined,
    private readonly files: () => Files,
  ) {
    this.names = [...repositories.keys()];
  }

  /** It writes nothing. `files` is asked for late, since the node has yet to start. */
  static async open({ repos, containmentAt }: RepositoriesPlan, home: string | undefined, files: () => Files) {
    return new GitRepositories(await openClones(repos), containmentAt, home, files);
  }

  /** Removes what a killed node left. Call it once this node holds its home, and before it works. */
  async removeLeftovers(): Promise<void> {
    if (this.home === undefined) return;
    const folder = join(this.home, 'steps');
    for (const name of await readdir(folder).catch(() => []))
      if (OWN_FOLDER.test(name)) await removeFolder(join(folder, name));
  }

  pin(repo: string, revision: string | undefined, signal: AbortSignal): Promise<PinnedBase> {
    return this.#withScratch(repo, signal, async (scratch) => {
      const { clone } = scratch;
      const pinned = await bundleBase(scratch, this.files(), await clone.resolve(revision, signal));
      if (revision === undefined && (await clone.hasUncommittedChanges(signal))) {
        const message = `The uncommitted changes in ${clone.path} are left out. The steps start from commit ${pinned.base.slice(0, 12)}.`;
        pinned.warnings.push({
          code: 'uncommitted_changes',
          message,
          remedy: 'Commit them first if the steps need them.',
        });
      }
      return pinned;
    });
  }

  inWorktree(job: WorktreeJob, handler: WorkHandler): WorkHandler {
    const { repo } = job.workspace;
    return async (step, context) => {
      const { signal } = context;
      let outcome: Promise<WorkOutcome> | undefined;
      const run = async (scratch: Scratch): Promise<void> => {
        const { setup, copy } = this.repositories.get(repo) as Repository;
        const [stepsFolder, files] = [await this.#folder(), this.files()];
        const path = join(stepsFolder, `worktree-${step.idempotency_key}`);
        const provisions = { setup, copy, stepsFolder, containment: this.containmentAt(dirname(stepsFolder)) };
        const history = await History.open(scratch, files, job.workspace);
        // A handler that was given up on may have written there since.
        await removeFolder(path);
        outcome = attemptIn({ job, history, files, path, provisions }, handler, step, context);
        await untilGivenUp(outcome, signal);
        await removeFolder(path);
      };
      await this.#turns.take(step.idempotency_key, () => this.#withScratch(repo, signal, run));
      return outcome as Promise<WorkOutcome>;
    };
  }

  land({ workspace, work, branch, force }: BranchJob, signal: AbortSignal): Promise<Landed> {
    return this.#withScratch(workspace.repo, signal, async (scratch) => {
      const { clone, git } = scratch;
      const history = await History.open(scratch, this.files(), workspace);
      if (!history.reachesClone) {
        const message = `${clone.path} lacks the history before the base commit ${workspace.base}. Fetch that with git first.`;
        throw new SocietyError('invalid_state', message);
      }
      await history.add(work);
      const merge = await history.merge(work);
      if (merge.conflicts.length > 0) {
        const remedy = 'No step merged it. Check out each on a branch of its own with --step, and merge those.';
        throw new SocietyError('invalid_state', `${describeConflict(merge)} ${remedy}`);
      }
      const { commit, sides } = merge;
      const present = await clone.requireFreeBranch(branch, force, commit, signal);
      if (present !== commit) {
        const hasBase = await clone.git(signal).commitOf(workspace.base);
        const had = hasBase ? [hasBase] : linesOf(await clone.git(signal).run(['rev-parse', '--all']));
        const pack = packOf(git, await objectsIn(git, [commit, ...had.map((id) => `^${id}`)]));
        await clone.setBranch(branch, commit, present, pack, signal);
      }
      return { commit, path: clone.path, merged: sides.length > 1 ? sides.map(({ step_id }) => step_id) : [] };
    });
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#running);
    const temporary = this.#temporary;
    this.#temporary = undefined;
    if (temporary) await temporary.then(removeFolder, () => {});
  }

  async #folder(): Promise<string> {
    if (this.home === undefined) this.#temporary ??= mkdtemp(join(tmpdir(), 'society-node-'));
    const folder = join(this.home ?? ((await this.#temporary) as string), 'steps');
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return realpath(folder);
  }

  async #withScratch<Result>(repo: string, signal: AbortSignal, task: (scratch: Scratch) => Promise<Result>) {
    const run = async (): Promise<Result> => {
      signal.throwIfAborted();
      const gitDir = join(await this.#folder(), `git-${randomUUID()}`);
      try {
        return await task(await Scratch.create(gitDir, (this.repositories.get(repo) as Repository).clone, signal));
      } finally {
        await removeFolder(gitDir);
      }
    };
    const running = run();
    this.#running.add(running);
    try {
      return await running;
    } catch (cause) {
      if (cause instanceof SocietyError) throw cause;
      if (signal.aborted) throw new SocietyError('aborted', 'The call was aborted.', { cause });
      throw new SocietyError('unavailable', `The repository "${repo}" cannot be used: ${messageOf(cause)}`, { cause });
    } finally {
      this.#running.delete(running);
    }
  }
}
