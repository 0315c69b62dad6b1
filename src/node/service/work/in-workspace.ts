import type { WorkHandler } from '../../../operations/engine.js';
import { commitsBefore, commitsOf } from '../../../rules/flow/commits.js';
import { revisedResultOf, workSoFarOf } from '../../../views/held-step.js';
import type { Host } from '../../room-loop.js';
import type { AttemptHandle } from './attempt-handle.js';

/** The handler as it is, unless the attempt's plan has a workspace. */
export function inWorkspace(
  { repositories, self }: Host,
  { doc, node }: AttemptHandle,
  handler: WorkHandler,
): WorkHandler {
  const chain = doc.state;
  const { workspace } = chain.header;
  if (!workspace || !repositories) return handler;
  const sentBack = commitsOf(chain, node, revisedResultOf(chain, node));
  const job = {
    workspace,
    before: commitsBefore(chain, node),
    previous: commitsOf(chain, node, workSoFarOf(chain, node)) ?? sentBack,
    sentBack,
    mayEdit: node.spec.edits ?? node.spec.kind === 'merge',
    agent: { did: self.did, name: self.name },
  };
  return repositories.inWorktree(job, handler);
}
