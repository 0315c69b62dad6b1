import { z } from 'zod';

/** The longest delay that a timer can hold. */
const MAX_TIMEOUT_MS = 2 ** 31 - 1;
export const MIN_INPUT_CHARS = 4_000;
export const DEFAULT_MAX_TURNS = 20;

const price = z.number().min(0);

/** How a model is asked, whether to plan or to do a step. */
export const modelSettingsSchema = z.strictObject({
  /** For one request. */
  timeoutMs: z.int().min(1).max(MAX_TIMEOUT_MS).default(600_000),
  maxInputChars: z.int().min(MIN_INPUT_CHARS, `must be at least ${MIN_INPUT_CHARS}`).default(200_000),
  /** For one answer. Unset, it is the provider's own limit. */
  maxOutputTokens: z.int().min(1).optional(),
  /** US dollars for a million tokens. Without them, cost is unknown. */
  prices: z.strictObject({ input: price, output: price }).optional(),
});
export type ModelSettings = z.input<typeof modelSettingsSchema>;
export type CheckedSettings = z.output<typeof modelSettingsSchema>;
