/**
 * Notices that a server dropped part of a prompt. Ollama does so without a word when the prompt exceeds its context, and
 * the model then answers, or approves, what it has not read. The only trace is a count of prompt tokens that is too low.
 */
import type { LanguageModelUsage, ModelMessage } from 'ai';
import { CHARS_PER_TOKEN, cachedTokens, promptTokens } from './usage.js';

const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]`;
/** Tokenizers split text at least this finely: into words, groups of digits and runs of punctuation. */
const PIECE = new RegExp(
  String.raw`${UNSPACED}{1,2}|(?:(?!${UNSPACED})[\p{L}\p{M}]){1,16}|\p{N}{1,3}|[^\s\p{L}\p{M}\p{N}]{1,128}`,
  'gu',
);
/** Leaves room for tokens that span pieces, and is still above the half of a context that Ollama keeps. */
const MARGIN = 0.7;
/** No context is this small. Such a count is a placeholder, or leaves out what was cached. */
const SMALLEST_CONTEXT_TOKENS = 256;
/** Chat templates render the last turn a little differently from earlier ones. */
const TEMPLATE_TOKENS = 64;

/** A lower bound on the tokens in a text. Some gateways estimate their counts from its size, so it stays below that too. */
function fewestTokens(text: string): number {
  return MARGIN * Math.min(text.match(PIECE)?.length ?? 0, Buffer.byteLength(text) / CHARS_PER_TOKEN);
}

/** Leaves out what a server may rightly drop or count otherwise, such as earlier reasoning and images. */
function textsOf({ content }: ModelMessage): string[] {
  if (typeof content === 'string') return [content];
  return content.flatMap((part) => {
    if (part.type === 'tool-result') return part.output.type === 'text' ? part.output.value : [];
    return part.type === 'text' ? part.text : [];
  });
}

export interface PromptSize {
  fewest: number;
  counted: number;
  isOllama: boolean;
}

export function promptSize(messages: ModelMessage[], usage: LanguageModelUsage, isOllama: boolean): PromptSize {
  // The model's own messages may hold thinking in their text, which templates remove.
  const given = messages.filter(({ role }) => role !== 'assistant');
  // Ollama's count includes what it cached. Another server's may not.
  const counted = isOllama ? promptTokens(usage) : (usage.inputTokens ?? 0) + cachedTokens(usage);
  return { fewest: fewestTokens(given.flatMap(textsOf).join('\n')), counted, isOllama };
}

/**
 * What to tell the operator, if the prompt was cut. `before` is the prompt that this one extends by a call of tools.
 * Ollama drops the oldest messages first, the task among them, and then its count fails to grow with the conversation.
 */
export function truncationOf({ fewest, counted, isOllama }: PromptSize, before?: PromptSize): string | undefined {
  const grown = isOllama && before ? before.counted + fewest - before.fewest - TEMPLATE_TOKENS : 0;
  const expected = Math.floor(Math.max(fewest, grown));
  if (counted < SMALLEST_CONTEXT_TOKENS || counted >= expected) return undefined;
  const remedy = isOllama
    ? 'Restart Ollama with a larger OLLAMA_CONTEXT_LENGTH'
    : 'Give the server a longer context (in Ollama, OLLAMA_CONTEXT_LENGTH)';
  return (
    `read only part of its prompt: the server counted ${counted} tokens of more than ${expected}. ` +
    `${remedy}, or lower --max-input-chars.`
  );
}
