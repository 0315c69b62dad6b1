/** The two ways of learning how a chain's steps stand. */
import type { SocietyClient } from '../../operations/client.js';
import type { Chain, EventOf } from '../../operations/shapes.js';
import { isHeld } from '../../rules/chain/records.js';
import { isFinished, type TrackedStep } from './state.js';
import type { Sighting } from './tracker.js';
import type { Venue } from './venue.js';

/** The whole chain, with the large artifacts of new results filled in: a saved mission must outlast the node. */
export async function readChain(
  client: SocietyClient,
  chainId: string,
  steps: ReadonlyMap<string, TrackedStep>,
): Promise<Chain> {
  const chain = await client.getChain(chainId);
  for (const { step_id, result } of chain.steps) {
    const step = steps.get(step_id);
    if (!step || isFinished(step)) continue;
    for (const artifact of result?.artifacts ?? []) {
      const kept = step.progress.result?.artifacts.find(({ cid }) => cid === artifact.cid);
      artifact.content ??= kept?.content ?? (await client.getArtifact(artifact.cid)).content;
    }
  }
  return chain;
}

/** For a first attempt that goes well the event is enough. Reading the chain after every step would be quadratic. */
export function glance(venue: Venue, { step_id, status, attempts }: EventOf<'step'>): Sighting | undefined {
  if (attempts !== 1 || !venue.deliveredBy) return undefined;
  if (isHeld(status)) return { step_id, status, history: [{ outcome: 'running' }] };
  const result = status === 'completed' ? venue.deliveredBy(step_id) : undefined;
  return result && { step_id, status, result, history: [{ outcome: 'accepted' }] };
}
