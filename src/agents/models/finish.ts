/** Decides whether a model finished its answer. Servers invent stop reasons, so only known ones count as finished. */
import type { FinishReason } from 'ai';
import { cut } from '../cutting.js';

interface Finish {
  finishReason: FinishReason;
  rawFinishReason: string | undefined;
}

/** What Together, Hugging Face's server and gateways say in place of `stop` and `tool_calls`. */
const WHOLE = /^(stop|eos|eos_token|end_turn|stop_sequence|tool_calls|tool_use)$/i;
const OUT_OF_TOKENS = /^(max_tokens|model_length)$/i;
const REASON_CHARS = 200;

/** The model will go on if it is sent what it has said so far. The AI SDK calls this `stop`. */
export const isPaused = ({ rawFinishReason }: Finish): boolean => rawFinishReason === 'pause_turn';

/** Why the answer is incomplete, if it is. */
export function flawOf(finish: Finish): string | undefined {
  const { finishReason, rawFinishReason } = finish;
  const raw = rawFinishReason ?? '';
  if (finishReason === 'length' || OUT_OF_TOKENS.test(raw)) {
    return `The answer was cut off at the limit on tokens (${raw || finishReason}). Give a shorter one.`;
  }
  if (finishReason === 'content-filter') return "The model's provider withheld the answer.";
  if (finishReason === 'stop' || finishReason === 'tool-calls' || isPaused(finish)) return undefined;
  if (finishReason === 'other' && WHOLE.test(raw)) return undefined;
  const reason = finishReason === 'error' ? raw || finishReason : raw;
  const how = reason ? `with the reason ${JSON.stringify(cut(reason, REASON_CHARS))}` : 'and its server gave no reason';
  return `The model stopped ${how}, so its answer may be incomplete.`;
}
