import type { WorkHandler } from '../../operations/engine.js';
import type { Warning } from '../../operations/shapes.js';
import type { Workspace } from '../../protocol/workspace.js';
import type { Commits } from '../../rules/flow/commits.js';

export interface PinnedBase {
  readonly base: string;
  /** The uploads that hold the bundles of a `Workspace`. */
  readonly history?: string;
  readonly snapshot?: string;
  readonly warnings: Warning[];
}

export interface WorktreeJob {
  readonly workspace: Workspace;
  readonly before: readonly Commits[];
  /** The step's own earlier commits, which were sent back or came with a question. */
  readonly previous?: Commits;
  /** Those that a review last sent back. `previous` holds them. */
  readonly sentBack?: Commits;
  /** Whether changes are delivered even if the step need make none. */
  readonly mayEdit: boolean;
  readonly agent: { readonly did: string; readonly name: string };
}

export interface BranchJob {
  readonly workspace: Workspace;
  readonly work: readonly Commits[];
  readonly branch: string;
  readonly force: boolean;
}

export interface Landed {
  readonly commit: string;
  readonly path: string;
  /** The steps whose work was merged only now. */
  readonly merged: string[];
}

/** The git repositories that the operator has named. Its promises reject only with `SocietyError`. */
export interface Repositories {
  readonly names: readonly string[];
  /** `revision` is as git writes them. Without one it is HEAD. */
  pin(repo: string, revision: string | undefined, signal: AbortSignal): Promise<PinnedBase>;
  /** Runs the handler in a new worktree, and adds the commits to its result. */
  inWorktree(job: WorktreeJob, handler: WorkHandler): WorkHandler;
  land(job: BranchJob, signal: AbortSignal): Promise<Landed>;
  /** Call it once every signal has aborted. It resolves when no worktree is left. */
  close(): Promise<void>;
}
