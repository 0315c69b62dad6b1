/** What one request used, from counts that servers give in different ways. */
import type { LanguageModelUsage } from 'ai';

export const CHARS_PER_TOKEN = 4;

export interface Tokens {
  input: number;
  output: number;
}

const count = (value: unknown): number =>
  typeof value === 'number' && Number.isFinite(value) ? Math.max(value, 0) : 0;

/** A gateway to Anthropic may pass these on under Anthropic's names. */
export function cachedTokens({ inputTokenDetails: details, raw }: LanguageModelUsage): number {
  return Math.max(
    count(details.cacheReadTokens) + count(details.cacheWriteTokens),
    count(raw?.cache_read_input_tokens) + count(raw?.cache_creation_input_tokens),
  );
}

/** If a total is smaller than one of its parts, the server left that part out, so it is added. */
const including = (whole: number, part: number): number => (part > whole ? whole + part : whole);

/** With cached tokens. It is 0 if the server gave no count. */
export const promptTokens = (usage: LanguageModelUsage): number =>
  including(count(usage.inputTokens), cachedTokens(usage));

/** Counts that the server omits are estimated, or its model would escape every budget. */
export function tokensOf(usage: LanguageModelUsage, sent: unknown, received: unknown): Tokens {
  const estimate = (content: unknown): number => JSON.stringify(content).length / CHARS_PER_TOKEN;
  const total = count(usage.raw?.total_tokens ?? usage.raw?.totalTokens);
  const completion = including(count(usage.outputTokens), count(usage.outputTokenDetails.reasoningTokens));
  const input = promptTokens(usage) || Math.max(total - completion, 0) || estimate(sent);
  // Gemini and Grok count reasoning in the total only.
  const output = Math.max(completion, total - input);
  return { input, output: output > 0 || total > 0 ? output : estimate(received) };
}
