/** What the four model APIs have in common, as far as a scripted model needs it. */

// biome-ignore lint/suspicious/noExplicitAny: each dialect reads a few fields of a request that a real program wrote.
export type Json = any;

/** What the model was told, in order: a user's text, or the result of a tool. Its own messages are left out. */
export type Heard = { user: string } | { result: string };

export type Answer = { id: string; model: string; tokens: typeof TOKENS } & (
  | { text: string }
  | { tool: string; input: object }
);

/** Every scripted answer reports this usage, so a test can work out the total from the number of requests. */
export const TOKENS = { input: 1000, output: 100, total: 1100 };

export interface Dialect {
  path: RegExp;
  heard(request: Json): Heard[];
  tools(request: Json): string[];
  /** The answer as one JSON document. */
  whole(answer: Answer): object;
  /** The answer as the data of server-sent events. */
  events(answer: Answer): (object | string)[];
}

export function textOf(content: Json): string {
  if (Array.isArray(content)) return content.map(textOf).join('\n');
  return typeof content === 'string' ? content : (content?.text ?? '');
}
