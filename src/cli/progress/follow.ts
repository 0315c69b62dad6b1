import { setTimeout as sleep } from 'node:timers/promises';
import { SocietyError } from '../../errors.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Chain } from '../../operations/shapes.js';
import { askToApprove, canAsk } from '../terminal/approval-view.js';
import { agentNames } from '../terminal/status.js';
import { ProgressDisplay, type StepChange } from './display.js';

const MIN_LOOK_MS = 1_000;
/** Reading a large chain costs its node time, and so it gets at most one part in this many. */
const REST_PER_LOOK = 20;
/** While steps are moving, why others wait matters less and the node's time matters more. */
const REST_PER_LOOK_WHILE_MOVING = 200;

export interface FollowOptions {
  /** Rejects with its reason. The chain goes on. */
  signal?: AbortSignal;
  /** Approves every action without asking. */
  approvesAll?: boolean;
  /** Called with the chain every second or so. If it throws, following ends with that error. */
  inspect?(chain: Chain): void;
}

/** Shows a chain's progress and asks for its approvals, and resolves to the chain once it has ended. */
export async function followChain(client: SocietyClient, chainId: string, options: FollowOptions = {}): Promise<Chain> {
  const { signal: outer, approvesAll, inspect } = options;
  const done = new AbortController();
  const signal = outer ? AbortSignal.any([outer, done.signal]) : done.signal;

  const early: StepChange[] = [];
  let hear = (change: StepChange): void => void early.push(change);
  const stopHearing = client.on('step', (event) => event.chain_id === chainId && hear(event));
  let display: ProgressDisplay | undefined;
  try {
    const [first, nameOf] = await Promise.all([client.getChain(chainId), agentNames(client)]);
    const shown = new ProgressDisplay(first, nameOf);
    display = shown;
    hear = (change) => shown.update(change);
    early.forEach(hear);

    const chain = await Promise.race([
      client.waitForChain(chainId, { signal }),
      watchWaits(client, chainId, shown, signal, inspect),
      ...(approvesAll || canAsk() ? [answerApprovals(client, chainId, shown, signal, approvesAll)] : []),
    ]);
    chain.steps.forEach(hear);
    return chain;
  } catch (error) {
    throw outer?.aborted ? outer.reason : error;
  } finally {
    done.abort();
    stopHearing();
    display?.close();
  }
}

/** Why a step waits depends on who is in reach, and so no event tells of it. */
async function watchWaits(
  client: SocietyClient,
  chainId: string,
  display: ProgressDisplay,
  signal: AbortSignal,
  inspect: FollowOptions['inspect'],
): Promise<never> {
  for (let lookedAt = 0, lookMs = 0; ; ) {
    const changes = display.changes;
    await sleep(MIN_LOOK_MS, undefined, { signal });
    const before = performance.now();
    if (before - lookedAt < lookMs * (display.changes > changes ? REST_PER_LOOK_WHILE_MOVING : REST_PER_LOOK)) continue;
    const chain = await client.getChain(chainId, { signal });
    lookedAt = performance.now();
    lookMs = lookedAt - before;
    inspect?.(chain);
    display.explainWaits(chain);
  }
}

async function answerApprovals(
  client: SocietyClient,
  chainId: string,
  display: ProgressDisplay,
  signal: AbortSignal,
  approvesAll = false,
): Promise<never> {
  const answered = new Set<string>();
  async function answerOpenOnes(): Promise<void> {
    for (const approval of await client.listApprovals({ signal })) {
      const { id, chain_id, approvers } = approval;
      if (chain_id !== chainId || !approvers.includes(client.did) || answered.has(id)) continue;
      answered.add(id);
      const isApproved = approvesAll || (await display.paused(() => askToApprove(approval, signal)));
      await (isApproved ? client.approve(id) : client.deny(id, 'Denied at the terminal.')).catch((error: unknown) => {
        // It was withdrawn, or answered elsewhere, while the question was up.
        if (!(error instanceof SocietyError && ['not_found', 'invalid_state'].includes(error.code))) throw error;
      });
    }
  }

  const events = client.events({ signal });
  await answerOpenOnes();
  for await (const event of events) {
    if (event.type !== 'approval' || event.chain_id !== chainId) continue;
    if (event.status === 'open') await answerOpenOnes();
    else answered.delete(event.id);
  }
  // The events end when following does or the daemon has gone, and the wait for the chain reports either.
  return new Promise(() => {});
}
