/** The dashboard of a mesh that exists for one command. */
import { once } from 'node:events';
import { dashboardLink } from '../../api/dashboard/link.js';
import { tell } from '../terminal/streams.js';
import type { LocalMesh, MeshAgent } from './local-mesh.js';

export async function offerDashboard({ home }: MeshAgent): Promise<void> {
  tell(`Dashboard: ${await dashboardLink(home)}`);
}

/**
 * Prints a new link, since the first may have expired. Ctrl-C is the normal way to end this, so it is not a failure.
 */
export async function stayForDashboard(
  mesh: Pick<LocalMesh, 'crashed'>,
  leader: MeshAgent,
  interrupted: AbortSignal,
): Promise<void> {
  const ending = AbortSignal.any([interrupted, mesh.crashed]);
  if (!ending.aborted) tell(`The daemons stay up until Ctrl-C. Dashboard: ${await dashboardLink(leader.home)}`);
  if (!ending.aborted) await once(ending, 'abort');
  mesh.crashed.throwIfAborted();
}
