/** The commits of a chain, from its base on: it takes in other steps' work, and merges it. */
import QuickLRU from 'quick-lru';
import { messageOf, SocietyError } from '../../errors.js';
import type { Files } from '../../files/streams.js';
import type { Workspace } from '../../protocol/workspace.js';
import type { Commits } from '../../rules/flow/commits.js';
import { entriesOf, type Raw } from '../edits/git.js';
import { obtainBase } from './base.js';
import { addBundle, objectsIn } from './bundles.js';
import { linesOf, textOf } from './git.js';
import type { Scratch } from './scratch.js';
import { type Listing, listTree, requireSoundTree } from './trees.js';

const MAX_COMMITS = 10_000;
const NAMES_SHOWN = 10;
const MERGER = 'society-node';

/** Each bundle holds every commit since the base, so most of its commits have been checked for an earlier step. */
const soundCommits = new QuickLRU<string, true>({ maxSize: MAX_COMMITS });

export interface Merge {
  /** If there are conflicts, its files have markers, and it is never delivered. */
  readonly commit: string;
  /** The work that no other holds already. Its commits are the parents, if there are several. */
  readonly sides: readonly Commits[];
  readonly conflicts: readonly Raw[];
  /** What the markers call the sides. */
  readonly labels: readonly string[];
}

export function quoted(names: readonly string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).map((name) => JSON.stringify(name));
  return shown.join(', ') + (names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : '');
}

export const describeConflict = ({ sides, conflicts }: Merge): string =>
  `The work of ${quoted(sides.map(({ step_id }) => step_id))} conflicts in ${quoted(conflicts.map(textOf))}.`;

export const trailersOf = ({ step_id, agent }: Pick<Commits, 'step_id' | 'agent'>): string =>
  `Society-Step: ${step_id}\nSociety-Agent: ${agent}\n`;

export class History {
  private constructor(
    readonly scratch: Scratch,
    private readonly files: Files,
    readonly base: string,
    readonly baseFiles: Listing,
    /** False if the base came from the room without the commits before it. */
    readonly reachesClone: boolean,
  ) {}

  static async open(scratch: Scratch, files: Files, workspace: Workspace): Promise<History> {
    const reachesClone = await obtainBase(scratch, files, workspace);
    const baseFiles = await listTree(scratch.git, workspace.base).catch((error) => {
      throw new SocietyError('invalid_input', `The base commit cannot be used. ${messageOf(error)}`);
    });
    return new History(scratch, files, workspace.base, baseFiles, reachesClone);
  }

  async requireSound(commit: string): Promise<void> {
    const key = `${this.base} ${commit}`;
    if (!soundCommits.has(key)) await requireSoundTree(this.scratch.git, commit, this.baseFiles);
    soundCommits.set(key, true);
  }

  async add(work: readonly Commits[]): Promise<void> {
    for (const commits of work) {
      await this.#add(commits).catch((error: unknown) => {
        this.scratch.git.signal.throwIfAborted();
        const code = error instanceof SocietyError ? error.code : 'invalid_input';
        throw new SocietyError(code, `The commits of step "${commits.step_id}" cannot be used. ${messageOf(error)}`);
      });
    }
  }

  /** The result depends on the commits and their order alone, so every member gets the same commit. */
  async merge(work: readonly Commits[]): Promise<Merge> {
    const { scratch } = this;
    const sides = await this.#latest(work);
    const [first, ...others] = sides;
    if (!first || others.length === 0) return { commit: first?.head ?? this.base, sides, conflicts: [], labels: [] };

    const heads = sides.map(({ head }) => head);
    const times = linesOf(await scratch.git.run(['rev-list', '--no-walk', '--timestamp', ...heads]));
    const seconds = Math.max(...times.map((line) => Number.parseInt(line, 10)));
    const [conflicts, labels] = [new Set<Raw>(), [...heads]];
    let commit = first.head;
    for (const [at, { head }] of others.entries()) {
      const args = ['merge-tree', '--write-tree', '--name-only', '--no-messages', '-z', commit, head];
      const [tree = '', ...paths] = entriesOf(await scratch.git.run(args, { mayDecline: true }));
      for (const path of paths) conflicts.add(path);
      const merged = sides.slice(0, at + 2);
      const message = `Merge ${quoted(merged.map(({ step_id }) => step_id))}\n\n${merged.map(trailersOf).join('')}`;
      commit = await scratch.commit(tree, heads.slice(0, at + 2), message, MERGER, seconds);
      labels.push(commit);
      // A merge adds up the sides' sizes, and can move a link with its folder.
      await this.requireSound(commit).catch((error) => {
        throw new SocietyError('invalid_input', `The merge of the earlier work cannot be used. ${messageOf(error)}`);
      });
    }
    return { commit, sides, conflicts: [...conflicts], labels };
  }

  async #latest(work: readonly Commits[]): Promise<Commits[]> {
    if (work.length < 2) return [...work];
    const heads = new Set(
      linesOf(await this.scratch.git.run(['merge-base', '--independent', ...work.map(({ head }) => head)])),
    );
    return work.filter(({ head }) => heads.delete(head));
  }

  async #add({ head, cid }: Commits): Promise<void> {
    const { scratch, base } = this;
    const { git } = scratch;
    const refuse = (why: string): never => {
      throw new SocietyError('invalid_input', why);
    };
    const isAdded = await addBundle(scratch, this.files, cid);
    if (!isAdded || (await git.commitOf(head)) !== head) refuse('Its bundle does not hold them.');
    const listed = linesOf(
      await git.run(['rev-list', '--parents', `--max-count=${MAX_COMMITS + 1}`, head, `^${base}`]),
    );
    if (listed.length > MAX_COMMITS) refuse(`There are more than ${MAX_COMMITS}.`);
    const commits = listed.map((line) => line.split(' '));
    const known = new Set([base, ...commits.map(([commit]) => commit)]);
    if (!known.has(head) || commits.some((ids) => ids.length < 2 || ids.some((id) => !known.has(id))))
      refuse("They do not start from the plan's base.");
    await objectsIn(git, [head, `^${base}`]);
    for (const [commit = ''] of commits) await this.requireSound(commit);
  }
}
