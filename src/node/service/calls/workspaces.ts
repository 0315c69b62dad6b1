/** Fixes a plan's workspace to a commit, and puts a chain's accepted work on a branch. */

import { SocietyError } from '../../../errors.js';
import { didYouMean } from '../../../near-names.js';
import type { Warning } from '../../../operations/shapes.js';
import type { InputOf } from '../../../operations/table.js';
import type { Workspace } from '../../../protocol/workspace.js';
import type { PlanStep } from '../../../rules/chain/plan.js';
import { refuseTeamFeature } from '../../../rules/chain/team-template.js';
import { acceptedCommits } from '../../../rules/flow/commits.js';
import { allSteps } from '../../../rules/flow/forms.js';
import type { Holdings } from '../../../rules/flow/rerun.js';
import { repoFlagFor } from '../../../rules/swarm/commands.js';
import type { Repositories } from '../../ports/repositories.js';
import type { Room } from '../../room.js';
import { type Calls, requireChain, type Service } from '../service.js';
import { catchUp } from '../work/open-steps.js';

type Given = Pick<InputOf<'summon'>, 'workspace' | 'steps'>;

function holderOf({ repositories }: Service, repo: string): Repositories {
  if (repositories?.names.includes(repo)) return repositories;
  const hint = didYouMean(repo, repositories?.names ?? []);
  throw new SocietyError(
    'not_found',
    `This node has no repository "${repo}". Start it with ${repoFlagFor(repo)}.${hint}`,
  );
}

const untilClosed = ({ closing }: Service, signal: AbortSignal | undefined): AbortSignal =>
  AbortSignal.any(signal ? [closing, signal] : [closing]);

/** Steps that the caller did not write cannot name a repository, so those that edit work in the node's only one. */
function impliedBy({ repositories }: Service, given: Given, steps: readonly PlanStep[]): Given['workspace'] {
  const [repo, ...others] = repositories?.names ?? [];
  if (repo === undefined || given.steps || !allSteps(steps).some(({ edits }) => edits)) return undefined;
  if (others.length === 0) return { repo };
  const message = `This plan edits files, and the node has several repositories. Name one as workspace.repo, or with --workspace: ${[repo, ...others].join(', ')}.`;
  throw new SocietyError('invalid_input', message);
}

export async function workspaceFor(
  node: Service,
  room: Room,
  given: Given,
  steps: readonly PlanStep[],
  signal: AbortSignal | undefined,
): Promise<{ workspace?: Workspace; warnings: Warning[] }> {
  const wanted = given.workspace ?? impliedBy(node, given, steps);
  if (!wanted) {
    refuseTeamFeature(steps);
    return { warnings: [] };
  }
  const { repo } = wanted;
  const { base, warnings, ...uploads } = await holderOf(node, repo).pin(repo, wanted.base, untilClosed(node, signal));
  const workspace: Workspace = { repo, base };
  for (const field of ['history', 'snapshot'] as const) {
    const upload = uploads[field];
    const file = upload === undefined ? undefined : room.files.take([upload]).get(upload);
    if (file) workspace[field] = { cid: file.cid, size: file.size };
  }
  return { workspace, warnings };
}

/** A leader names only the files that it holds. */
export function heldPartOf({ repo, base, history, snapshot }: Workspace, blobs: Holdings): Workspace {
  const isHeld = (file: Workspace['history']) => file !== undefined && blobs.has(file);
  return { repo, base, ...(isHeld(history) && { history }), ...(isHeld(snapshot) && { snapshot }) };
}

export const workspaceCalls = {
  async checkoutChain(node, { chain_id, branch, step, force = false }, { signal }) {
    const known = await requireChain(node, chain_id);
    // From a copy that lags, the branch would lack the last steps, and only `force` could then move it.
    if (!known.doc.state.finished) await catchUp(node.clock, [known.room]);
    const { id, state: chain } = (await requireChain(node, chain_id)).doc;
    const { workspace } = chain.header;
    if (!workspace) throw new SocietyError('invalid_state', `${id} has no workspace, so its steps made no commits.`);
    const repositories = holderOf(node, workspace.repo);
    const last = step === undefined ? undefined : chain.graph.get(step);
    if (step !== undefined && !last)
      throw new SocietyError('not_found', `${id} has no step "${step}".${didYouMean(step, chain.graph.keys())}`);
    const work = acceptedCommits(chain, last);
    if (work.length === 0) throw new SocietyError('invalid_state', `${id} has no accepted commits to check out.`);

    const { status } = last ? chain.step(last) : chain.progress;
    const { merged, ...landed } = await repositories.land(
      { workspace, work, branch, force },
      untilClosed(node, signal),
    );
    const warnings: Warning[] = [];
    if (status !== 'completed') {
      const message = `The ${last ? 'step' : 'chain'} is ${status}, so the branch has only the work accepted so far.`;
      warnings.push({ code: 'unfinished', message, remedy: 'Check it out again once it has completed.' });
    }
    if (merged.length > 0) {
      const message = `No step has delivered the merge of ${merged.map((one) => `"${one}"`).join(', ')}, so it was made now.`;
      warnings.push({ code: 'merged_at_checkout', message, remedy: 'Test the branch, unless a last step did.' });
    }
    return { repo: workspace.repo, branch, base: workspace.base, ...landed, warnings };
  },
} satisfies Partial<Calls>;
