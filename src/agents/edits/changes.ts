/** Separates one step's changes from all others in a folder, across all of the step's attempts and daemons. */
import { randomUUID } from 'node:crypto';
import { lstatSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Launch } from './git.js';
import { type Snapshot, WorkTree } from './work-tree.js';
import type { Workspace } from './workspace.js';

/**
 * The records, where KEY is a step's idempotency key:
 * - `KEY` names the tree that the step's changes are measured from, while an attempt is under way.
 * - `KEY.patch` holds the step's changes, between attempts.
 * - `last` holds the key of the step that ran last, which may have been killed before it could write its patch.
 */
class Records {
  constructor(private readonly workspace: Workspace) {}

  pathOf(name: string): string {
    return join(this.workspace.records, this.workspace.prefix + name);
  }

  /** A command can write to this folder, so what is found there is checked before it goes on a command line. */
  readHash(name: string): string | undefined {
    return /^[0-9a-f]+$/.exec(this.read(name) ?? '')?.[0];
  }

  read(name: string): string | undefined {
    const isFile = lstatSync(this.pathOf(name), { throwIfNoEntry: false })?.isFile();
    return isFile ? readFileSync(this.pathOf(name), 'utf8') : undefined;
  }

  /** It replaces a symbolic link of that name, and never writes through one. */
  write(name: string, text: string): void {
    const draft = this.pathOf(`${randomUUID()}.tmp`);
    writeFileSync(draft, text, { flag: 'wx', flush: true });
    renameSync(draft, this.pathOf(name));
  }

  remove(name: string): void {
    rmSync(this.pathOf(name), { force: true });
  }

  /** Ends the attempt that is under way. */
  settle(key: string, patch: string): void {
    this.write(`${key}.patch`, patch);
    this.remove(key);
  }
}

/** Tracks the changes of one attempt. Hold the workspace's exclusive lock from `begin` to `end`. */
export class Changes {
  private constructor(
    private readonly tree: WorkTree,
    private readonly records: Records,
    private readonly key: string,
    private readonly start: { found: Snapshot; baseline: string; earlier: string },
  ) {}

  /** `delivered` is the diff of the step's last result, for when this folder has no record of it. */
  static async begin(workspace: Workspace, launch: Launch, key: string, delivered = ''): Promise<Changes> {
    const [tree, records] = [await WorkTree.open(workspace, launch), new Records(workspace)];
    const found = await tree.snapshot();
    for (const killed of new Set([records.readHash('last') ?? key, key])) {
      const baseline = records.readHash(killed);
      // The baseline is gone if somebody has deleted the snapshots.
      if (baseline) records.settle(killed, await tree.diff(baseline, found.tree).catch(() => ''));
    }
    const earlier = records.read(`${key}.patch`) ?? delivered;
    const baseline = await tree.without(earlier, found.tree);
    records.write('last', key);
    records.write(key, baseline);
    return new Changes(tree, records, key, { found, baseline, earlier });
  }

  /**
   * `patch` holds the changes of all the step's attempts. `unchanged` is the earlier patch, if this attempt added
   * nothing.
   */
  async end(): Promise<{ patch: string; unchanged?: string }> {
    const { found, baseline, earlier } = this.start;
    const now = await this.tree.snapshot(found);
    const patch = await this.tree.diff(baseline, now.tree);
    this.records.settle(this.key, patch);
    const added = baseline === found.tree ? patch : await this.tree.diff(found.tree, now.tree);
    return { patch, unchanged: added === '' ? earlier : undefined };
  }

  /** Takes the step's changes out of the files. Resolves to the path of a copy, in case they were a person's. */
  async undo(patch: string): Promise<string> {
    const copy = `undone-${randomUUID()}.patch`;
    this.records.write(copy, patch);
    await this.tree.undo(patch);
    this.records.remove(`${this.key}.patch`);
    return this.records.pathOf(copy);
  }
}
