/** Turns what an agent has left in its worktree into commits, and those into a result's artifacts. */
import { messageOf, SocietyError } from '../../errors.js';
import type { Files } from '../../files/streams.js';
import { knownSecrets } from '../../node/adapters/known-secrets.js';
import type { WorktreeJob } from '../../node/ports/repositories.js';
import type { SubmittedArtifact } from '../../operations/artifacts.js';
import { DIFF } from '../../operations/diffs.js';
import type { HeldStep } from '../../operations/shapes.js';
import { BUNDLE, bundleName } from '../../protocol/workspace.js';
import { cut } from '../cutting.js';
import { objectsIn, requireNoSecret, uploadBundle } from './bundles.js';
import { TooMuchOutput, textOf } from './git.js';
import { type History, type Merge, quoted, trailersOf } from './history.js';
import { unresolvedIn } from './markers.js';
import type { Worktree } from './worktree.js';

const OWN_COMMITS_KEPT = 100;
const SUBJECT_CHARS = 72;
const MESSAGE_CHARS = 10_000;
const DIFF_BYTES = 16 * 2 ** 20;
/** Lines like the node's own trailers, and those after which git stops looking for trailers. */
const MISTAKEN_FOR_TRAILERS = /^(society-\w+[ \t]*:|---(?!\S)|\S+ -+ >8 -)/gim;

export interface Attempt {
  readonly step: HeldStep;
  readonly agent: WorktreeJob['agent'];
  readonly history: History;
  readonly worktree: Worktree;
  readonly start: Merge;
}

/** Git refuses a name that is all punctuation. */
export const authorOf = ({ name }: WorktreeJob['agent']): string => `${name} (society-node)`;

/** The steps of a fan-out share a description, and differ in their items. */
function messageFor({ step_id, description, goal, item }: HeldStep, memo: string): string {
  const title = typeof item === 'object' && item !== null && 'title' in item ? item.title : item;
  const topic = knownSecrets().mask((typeof title === 'string' && title.trim()) || description || goal);
  const subject = [...`${step_id}: ${topic.split(/\.?(?:\r?\n|$)|\. /, 1)[0]}`];
  const fitted = subject.length > SUBJECT_CHARS ? [...subject.slice(0, SUBJECT_CHARS - 1), '…'] : subject;
  return `${fitted.join('')}\n\n${memo}`.trim();
}

/** Throws, with the reason, if the commit may not leave this node. */
async function commitChecked({ step, agent, history, start }: Attempt, tree: string, parents: string[], text: string) {
  const { scratch } = history;
  const trailers = `${trailersOf({ step_id: step.step_id, agent: agent.did })}Society-Chain: ${step.chain_id}\n`;
  const said = cut(knownSecrets().mask(text.replaceAll('\0', '')), MESSAGE_CHARS);
  const message = `${said.replace(MISTAKEN_FOR_TRAILERS, '> $&')}\n\n${trailers}`;
  const commit = await scratch.commit(tree, parents, message, authorOf(agent));
  await history.requireSound(commit);
  const unresolved = await unresolvedIn(scratch.git, tree, start);
  if (unresolved.length > 0)
    throw new SocietyError('invalid_input', `Conflict markers are left in ${quoted(unresolved.map(textOf))}.`);
  await requireNoSecret(scratch.git, await objectsIn(scratch.git, [commit, ...parents.map((id) => `^${id}`)]));
  return commit;
}

/**
 * Resolves to the last commit, which has `tree`. The agent's own commits are made again, so that they name it and hold
 * no ignored file. One that may not leave, such as with a secret that a later one took out, is joined to the next.
 */
export async function commitWork(attempt: Attempt, tree: string, memo: string): Promise<string> {
  const { step, history, worktree, start } = attempt;
  const hasConflicts = start.conflicts.length > 0;
  let parents = hasConflicts ? start.sides.map(({ head }) => head) : [start.commit];
  let lastTree = hasConflicts ? undefined : await history.scratch.treeOf(start.commit);
  let messages: string[] = [];
  const own = await worktree.ownCommits();
  for (const [at, commit] of own.entries()) {
    messages.push(commit.message);
    if (at < own.length - OWN_COMMITS_KEPT) continue;
    try {
      const kept = await worktree.withoutIgnored(commit.tree);
      parents = [await commitChecked(attempt, kept, parents, messages.join('\n\n') || messageFor(step, ''))];
      [lastTree, messages] = [kept, []];
    } catch (error) {
      if (!(error instanceof SocietyError) || history.scratch.git.signal.aborted) throw error;
    }
  }
  if (tree === lastTree) return parents[0] as string;
  return commitChecked(attempt, tree, parents, [...messages, messageFor(step, memo)].join('\n\n')).catch((error) => {
    throw new SocietyError('invalid_input', `The change cannot be delivered. ${messageOf(error)}`);
  });
}

/** The bundle holds every commit since the base, and the diff shows what has changed since the commit `from`. */
export async function artifactsFor({ scratch, base }: History, files: Files, from: string, head: string) {
  const { git } = scratch;
  const diffAs = (form: string) =>
    git.run(['diff-tree', '-r', '--find-renames', form, from, head], { maxBytes: DIFF_BYTES });
  const diff = await diffAs('--patch').catch((error) =>
    error instanceof TooMuchOutput ? diffAs('--stat') : Promise.reject(error),
  );
  const upload = await uploadBundle(scratch, files, head, await objectsIn(git, [head, `^${base}`]));
  const bundle = { artifact_type: BUNDLE, name: bundleName(base, head), upload };
  return [...(diff ? [{ artifact_type: DIFF, content: textOf(diff) }] : []), bundle] satisfies SubmittedArtifact[];
}
