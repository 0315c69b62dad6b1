/** A run's repository, and the branch that it leaves there. */

import type { Clone } from '../../agents/workspaces/clone.js';
import { openClones } from '../../agents/workspaces/repositories.js';
import { messageOf, SocietyError } from '../../errors.js';
import { didYouMean } from '../../near-names.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Chain } from '../../operations/shapes.js';
import { ALL_TEMPLATES } from '../../research/templates.js';
import { planStepsSchema } from '../../rules/chain/plan.js';
import { allSteps } from '../../rules/flow/forms.js';
import { repoFlagFor } from '../../rules/swarm/commands.js';
import { templateNamed } from '../../rules/templates.js';
import { landedLine } from '../commands/checkout.js';
import type { Plan } from '../plan/plan-file.js';
import { tellWarnings } from '../progress/report.js';
import { type RepoFlags, reposOf } from '../repo-flags.js';
import { tell } from '../terminal/streams.js';

export interface BranchFlags extends RepoFlags {
  branch?: string;
  force?: boolean;
  resume?: boolean;
  key?: string;
}

function refuse(message: string): never {
  throw new SocietyError('invalid_input', message);
}

/** A goal with neither steps nor a template has yet to be planned. */
function mayCommit({ steps, template }: Plan): boolean {
  if (!steps && template === undefined) return true;
  const written = steps ?? planStepsSchema.parse(templateNamed(template as string, ALL_TEMPLATES).steps);
  return allSteps(written).some(({ edits, kind, expands, uses }) => (edits ?? kind === 'merge') || expands || uses);
}

/** Finds every fault that it can before any agent starts. A plan that names no workspace gets the only repository. */
export async function withWorkspace(plan: Plan, flags: BranchFlags): Promise<{ plan: Plan; clone?: Clone }> {
  const { branch, force = false } = flags;
  if (force && branch === undefined) refuse('--force applies to --branch, which was not given.');
  const clones = await openClones(reposOf(flags) ?? {});
  const names = [...clones.keys()];
  const repo = plan.workspace?.repo ?? names[0];
  if (repo === undefined)
    return branch === undefined ? { plan } : refuse('--branch needs a repository. Add --repo NAME=PATH.');
  if (!plan.workspace && names.length > 1)
    refuse('A run works in one repository. Give one --repo, or a plan with a workspace.');
  const { clone } =
    clones.get(repo) ??
    refuse(`The plan works in the repository "${repo}". Add ${repoFlagFor(repo)}.${didYouMean(repo, names)}`);
  if (branch !== undefined && !mayCommit(plan))
    refuse('No step of this plan has "edits: true", so there would be nothing to put on a branch.');
  await clone.resolve(plan.workspace?.base, new AbortController().signal);
  // The earlier run may have made the branch. The checkout still refuses one that holds other work.
  const mayBeOwn = flags.resume === true || flags.key !== undefined;
  if (branch !== undefined) await clone.requireFreeBranch(branch, force || mayBeOwn);
  return { plan: { ...plan, workspace: plan.workspace ?? { repo } }, clone };
}

/** The daemons stop with the run, so work that cannot go on the one branch goes on numbered ones, and is not lost. */
export async function leaveBranch(leader: SocietyClient, chain: Chain, { branch, force }: BranchFlags): Promise<void> {
  const { chain_id, status, workspace } = chain;
  const heads = workspace?.heads ?? [];
  if (status !== 'completed' || !workspace) return;
  if (branch === undefined)
    return heads.length > 0 ? tell('To put the commits on a branch, add --resume --branch NAME.') : undefined;
  try {
    const landed = await leader.checkoutChain(chain_id, { branch, force });
    tellWarnings(landed.warnings);
    tell(landedLine(landed));
  } catch (error) {
    if (heads.length < 2 || !(error instanceof SocietyError) || error.code !== 'invalid_state') throw error;
    for (const [at, step] of heads.entries())
      tell(await leader.checkoutChain(chain_id, { branch: `${branch}-${at + 1}`, step }).then(landedLine, messageOf));
    throw new SocietyError(
      error.code,
      `The branch ${branch} was not made. ${error.message.replace(/ Check out each.*/, '')}`,
    );
  }
}
