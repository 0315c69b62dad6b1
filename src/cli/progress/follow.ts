import { setTimeout as sleep } from 'node:timers/promises';
import { withHome } from '../../api/command-line.js';
import type { SocietyClient } from '../../operations/client.js';
import type { Chain } from '../../operations/shapes.js';
import { finalSteps } from '../../views/final-steps.js';
import { readChain, WITHOUT_LARGE_MEMOS } from '../large-chain.js';
import { canAsk } from '../terminal/approval-view.js';
import { agentNames } from '../terminal/status.js';
import { attendTo } from './attend.js';
import { ProgressDisplay } from './display.js';
import { changesOf, type StepChange } from './known-steps.js';
import { acrossRestarts } from './restarts.js';

const MIN_POLL_MS = 1_000;
/** Reading a large chain costs its node time, so the pause between polls is this many times as long as a poll took. */
const PAUSE_FACTOR = 20;
/** While steps are moving, poll less: the node's time matters more than explaining why other steps wait. */
const PAUSE_FACTOR_WHILE_MOVING = 200;

export interface FollowOptions {
  /** When it aborts, following rejects with its reason. The chain keeps running. */
  signal?: AbortSignal;
  /** Approves every action without asking, but no renewal of a budget. It answers no question. */
  approvesAll?: boolean;
  /** The daemon's home, for the commands that are suggested while a step waits. */
  home?: string;
  /** Called with the chain every second or so. If it throws, following ends with that error. */
  inspect?(chain: Chain): void;
  /** A stage whose steps' live output is shown as well. */
  echoes?: string;
}

/** Follows a chain to its end, and resolves to it with its final results whole. */
export async function followChain(client: SocietyClient, chainId: string, options: FollowOptions = {}): Promise<Chain> {
  const { status } = await showProgress(client, chainId, options);
  const shown = status === 'completed' ? finalSteps : () => [];
  return acrossRestarts(() => readChain(client, chainId, shown), options.signal);
}

/** Shows a chain's progress and asks for its approvals and answers. Resolves to the ended chain, without its large memos. */
export async function showProgress(
  client: SocietyClient,
  chainId: string,
  options: FollowOptions = {},
): Promise<Chain> {
  const { signal: outer, approvesAll } = options;
  const done = new AbortController();
  const signal = outer ? AbortSignal.any([outer, done.signal]) : done.signal;

  const early: StepChange[] = [];
  let onChange = (change: StepChange): void => void early.push(change);
  const unsubscribe = client.on('step', (event) => event.chain_id === chainId && onChange(event));
  // Steps may have moved while the daemon was out of reach.
  const stopCatchingUp = client.on('connection', async ({ status }) => {
    if (status !== 'restored') return;
    const chain = await client.getChain(chainId, { maxMemoBytes: 0, signal }).catch(() => undefined);
    if (chain) changesOf(chain).forEach(onChange);
  });
  let display: ProgressDisplay | undefined;
  try {
    const [first, nameOf] = await acrossRestarts(
      () => Promise.all([client.getChain(chainId, { ...WITHOUT_LARGE_MEMOS, signal }), agentNames(client)]),
      signal,
    );
    const shown = new ProgressDisplay(first, nameOf);
    display = shown;
    onChange = (change) => shown.update(change);
    early.forEach(onChange);
    for (const { stage, step_id } of options.echoes ? first.steps : []) {
      // The output is only for show, so the chain is still followed if it cannot be read.
      if (stage === options.echoes) echo(client, chainId, step_id, shown, signal).catch(() => {});
    }

    const chain = await Promise.race([
      client.waitForChain(chainId, { ...WITHOUT_LARGE_MEMOS, signal }),
      watchWaits(client, chainId, shown, signal, options),
      ...(approvesAll || canAsk() ? [attendTo(client, chainId, shown, signal, approvesAll)] : []),
    ]);
    changesOf(chain).forEach(onChange);
    return chain;
  } catch (error) {
    throw outer?.aborted ? outer.reason : error;
  } finally {
    done.abort();
    unsubscribe();
    stopCatchingUp();
    display?.close();
  }
}

async function echo(
  client: SocietyClient,
  chain_id: string,
  step: string,
  display: ProgressDisplay,
  signal: AbortSignal,
) {
  for await (const { text } of client.followStep(step, { chain_id, signal })) display.echo(step, text);
}

/** Polls, because why a step waits depends on which agents are reachable, and that raises no event. */
async function watchWaits(
  client: SocietyClient,
  chainId: string,
  display: ProgressDisplay,
  signal: AbortSignal,
  { inspect, home }: FollowOptions,
): Promise<never> {
  for (let polledAt = 0, pollMs = 0; ; ) {
    const changes = display.changes;
    await sleep(MIN_POLL_MS, undefined, { signal });
    const before = performance.now();
    if (before - polledAt < pollMs * (display.changes > changes ? PAUSE_FACTOR_WHILE_MOVING : PAUSE_FACTOR)) continue;
    const chain = await acrossRestarts(() => client.getChain(chainId, { ...WITHOUT_LARGE_MEMOS, signal }), signal);
    polledAt = performance.now();
    pollMs = polledAt - before;
    inspect?.(chain);
    for (const { waiting } of chain.steps) if (waiting && home) waiting.detail = withHome(waiting.detail, home);
    display.noteOutput(chain);
    display.explainWaits(chain);
  }
}
