/** What a chain shows of its steps' output. */
import type { Chain, Step } from '../operations/shapes.js';
import { sizeOfContent } from '../protocol/content.js';
import type { Beat } from '../protocol/messages.js';
import { grantKey } from '../rules/chain/records.js';
import type { ChainState } from '../rules/chain/state.js';

export function transcriptView(chain: ChainState, key: string): Step['history'][number]['transcript'] {
  const transcript = chain.transcripts.get(key);
  if (!transcript) return undefined;
  const { text, memo_at, cut } = transcript;
  const memo = memo_at === undefined ? '' : (chain.results.get(key)?.memo ?? '');
  const size = cut?.written ?? sizeOfContent(text) + sizeOfContent(memo);
  return { size, cid: typeof text === 'string' ? undefined : text.cid };
}

/** Beats give ages, so the times are by this node's clock whatever the holder's says. */
export function addLastOutput(
  { steps }: Chain,
  chain: ChainState,
  heard: readonly { beat: Beat; silentMs: number }[],
  now: number,
): void {
  const times = new Map<string, number>();
  for (const { beat, silentMs } of heard) {
    for (const [id, step, grant, agoMs] of beat.wrote ?? []) {
      const key = grantKey(step, grant);
      if (id === chain.id && chain.running.has(key) && chain.attempts.get(key)?.agent === beat.by)
        times.set(step, Math.max(0, Math.round(now - silentMs - agoMs)));
    }
  }
  if (times.size > 0) for (const step of steps) step.last_output_at = times.get(step.step_id);
}
